/* Both cures leave the thread in a call whose result is HT_RESTART_UNLESS_HANDLED. So the kernel
 * decides as the thread goes on, and a real signal still has its effect.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/interrupted.h"
#include "native/attach/stubs.h"
#include "native/collector/maps.h"
#include "native/collector/proc.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#if defined(__x86_64__)

typedef struct user_regs_struct Registers;

bool ht_interrupted_will_restart(const Registers* registers)
{
   const long error = -(long)registers->rax;
   return (long)registers->orig_rax >= 0 && error >= HT_RESTART_IF_ASKED &&
          error <= HT_RESTART_FROM_BLOCK;
}

/* Calls that have done nothing when they fail with EINTR. close is not one. */
static bool can_repeat(long call)
{
   enum { IO_URING_ENTER = 426, EPOLL_PWAIT2 = 441 };
   static const long calls[] = {
      SYS_epoll_wait, SYS_epoll_pwait,  EPOLL_PWAIT2,   SYS_rt_sigtimedwait, SYS_semop,
      SYS_semtimedop, SYS_io_getevents, IO_URING_ENTER, SYS_accept,          SYS_accept4,
      SYS_connect,    SYS_read,         SYS_readv,      SYS_recvfrom,        SYS_recvmsg,
      SYS_recvmmsg,   SYS_write,        SYS_writev,     SYS_sendto,          SYS_sendmsg,
      SYS_sendmmsg,   SYS_sendfile,     SYS_splice};
   for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
      if (calls[i] == call)
         return true;
   return false;
}

/*--- Which short transfers are our doing ---*/

typedef enum { OTHER, PIPE_OR_DEVICE, STREAM_SOCKET } FileKind;

/* OTHER for a file that doesn't block, where a short count is the program's to expect. */
static FileKind blocking_kind(int pid, int fd)
{
   char path[64], text[256] = "";
   struct stat file;
   snprintf(path, sizeof path, "fdinfo/%d", fd);
   const char* flags = ht_lwp_file(pid, path, text, sizeof text) ? strstr(text, "flags:") : NULL;
   snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
   if (!flags || strtol(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK || stat(path, &file) != 0)
      return OTHER;
   if (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode))
      return PIPE_OR_DEVICE;
   char protocol[32] = "";
   getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
   return strstr(protocol, "TCP") || strstr(protocol, "STREAM") ? STREAM_SOCKET : OTHER;
}

/* Whether the call returns only when it has transferred all that was asked. */
static bool waits_for_all(int pid, const Registers* registers)
{
   const long call = (long)registers->orig_rax;
   const int fd = (int)registers->rdi;
   const uint64_t flags =
      call == SYS_sendmsg || call == SYS_recvmsg ? registers->rdx : registers->r10;
   switch (call) {
   case SYS_write:
   case SYS_writev:
      return blocking_kind(pid, fd) != OTHER;
   case SYS_sendfile:
      return blocking_kind(pid, fd) == STREAM_SOCKET;
   case SYS_sendto:
   case SYS_sendmsg:
      return !(flags & MSG_DONTWAIT) && blocking_kind(pid, fd) != OTHER;
   case SYS_recvfrom:
   case SYS_recvmsg:
      return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
             blocking_kind(pid, fd) == STREAM_SOCKET;
   default:
      return call == SYS_getrandom;
   }
}

/*--- The rest of a transfer ---*/

/* What goes on the thread's stack. */
typedef struct {
   HtCompletion completion;
   struct msghdr message;
   struct iovec parts[IOV_MAX];
} Frame;

static bool skip_in_buffer(unsigned long long* start, unsigned long long* szB, uint64_t done_szB)
{
   if (done_szB >= *szB)
      return false;
   if (start)
      *start += done_szB;
   *szB -= done_szB;
   return true;
}

/* Copies the parts that are left into the frame, and returns their number. */
static size_t skip_in_parts(HtTracee* tracee, uintptr_t address, size_t n, Frame* frame)
{
   struct iovec* parts = frame->parts;
   if (n > IOV_MAX || !ht_tracee_read(tracee, address, parts, n * sizeof *parts))
      return 0;
   uint64_t done_szB = frame->completion.done_szB;
   size_t first = 0;
   while (first < n && done_szB >= parts[first].iov_len)
      done_szB -= parts[first++].iov_len;
   memmove(parts, parts + first, (n - first) * sizeof *parts);
   parts->iov_base = (void*)((uintptr_t)parts->iov_base + done_szB);
   parts->iov_len -= done_szB;
   return n - first;
}

static bool stack_has_room(HtTracee* tracee, uintptr_t sp, uintptr_t lowest)
{
   HtMaps regions = ht_maps_read(tracee->pid);
   const HtKernelRegion* stack = ht_maps_at(&regions, sp);
   const bool has_room = stack && (stack->start <= lowest || strcmp(stack->name, "[stack]") == 0);
   ht_maps_free(&regions);
   return has_room;
}

static bool complete(HtTracee* tracee, Registers* registers)
{
   Registers rest = *registers;
   Frame frame = {.completion = {rest.rax, rest.rdi, rest.rsi, rest.rdx, rest.r10, rest.eflags,
                                 rest.rip, rest.rsp}};
   const long call = (long)rest.orig_rax;
   const bool has_message = call == SYS_sendmsg || call == SYS_recvmsg;
   size_t n_parts = 0;
   bool has_rest;
   if (has_message)
      has_rest = ht_tracee_read(tracee, rest.rsi, &frame.message, sizeof frame.message) &&
                 (n_parts = skip_in_parts(tracee, (uintptr_t)frame.message.msg_iov,
                                          frame.message.msg_iovlen, &frame));
   else if (call == SYS_writev)
      has_rest = (n_parts = skip_in_parts(tracee, rest.rsi, rest.rdx, &frame)) > 0;
   else if (call == SYS_sendfile)
      has_rest = skip_in_buffer(NULL, &rest.r10, rest.rax);
   else if (call == SYS_getrandom)
      has_rest = skip_in_buffer(&rest.rdi, &rest.rsi, rest.rax);
   else
      has_rest = skip_in_buffer(&rest.rsi, &rest.rdx, rest.rax);

   const size_t szB = offsetof(Frame, parts) + n_parts * sizeof *frame.parts;
   rest.rsp = (rest.rsp - HT_RED_ZONE_szB - szB) & -16;
   const uintptr_t parts = rest.rsp + offsetof(Frame, parts);
   if (has_message) {
      frame.message = (struct msghdr){.msg_iov = (struct iovec*)parts, .msg_iovlen = n_parts};
      rest.rsi = rest.rsp + offsetof(Frame, message);
   } else if (call == SYS_writev) {
      rest.rsi = parts;
      rest.rdx = n_parts;
   }
   if (!has_rest || !stack_has_room(tracee, registers->rsp, rest.rsp) ||
       !(rest.rip = ht_stub_in(tracee, ht_stub_completed)) ||
       !ht_tracee_write(tracee, rest.rsp, &frame, szB))
      return false;
   *registers = rest;
   return true;
}

bool ht_interrupted_mend(HtTracee* tracee, Registers* registers)
{
   const long call = (long)registers->orig_rax, result = (long)registers->rax;
   const bool restarts = result == -EINTR ? can_repeat(call)
                                          : result > 0 && waits_for_all(tracee->pid, registers) &&
                                               complete(tracee, registers);
   if (restarts)
      registers->rax = (uint64_t)-HT_RESTART_UNLESS_HANDLED;
   return restarts;
}

#else

bool ht_interrupted_mend(HtTracee* tracee, struct user_regs_struct* registers)
{
   return false;
}

#endif
