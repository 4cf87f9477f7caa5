/* One table gives each call that can wait the kind of thing that it waits for. The arguments are
 * the program's own and not yet checked, so each pointer is checked here.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/blocking_syscalls.h"

#include "engine/base/descriptors.h"
#include "tool/compat.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"

typedef enum {
   NEVER,
   ALWAYS,
   INPUT, /* on the descriptor in the first argument */
   ACCEPT,
   OUTPUT,   /* the third argument is a size */
   TRANSFER, /* of an unknown size */
   CONTROL,
   OPENING,
   CREATING, /* opens, and has no plain argument for its flags */
   CLOSING,
   LOCK,
   POLL,
   EPOLL,
   SELECT,
   SLEEP,
   FUTEX,
   CHILD,
   STOP
} Kind;

typedef struct {
   UChar kind;
   UChar
      argument; /* its flags, timeout, path or signal; 0 if it has none, except to open and sleep */
} Call;

/* Newer than some of the cores. These have the same number everywhere. */
enum {
   IO_URING_ENTER = 426,
   OPENAT2 = 437,
   EPOLL_PWAIT2 = 441,
   FUTEX_WAITV = 449,
   FUTEX_WAIT = 455,
   N_CALLS
};
enum { DONT_WAIT = 0x40, WAIT_FOR_ALL = 0x100, ATOMIC_WRITE_szB = 4096 };
enum { OPEN_PATH_ONLY = 010000000 }; /* O_PATH */
enum { FUTEX_OPERATION = 0x7F, FUTEX_LOCK_PI2 = 13 };

static const Call calls[N_CALLS] = {
   [__NR_read] = {INPUT, 0},
   [__NR_readv] = {INPUT, 0},
   [__NR_pread64] = {INPUT, 0},
   [__NR_preadv] = {INPUT, 0},
   [__NR_preadv2] = {INPUT, 0},
   [__NR_recvfrom] = {INPUT, 3},
   [__NR_recvmsg] = {INPUT, 2},
   [__NR_accept4] = {ACCEPT, 0},
   [__NR_write] = {OUTPUT, 0},
   [__NR_sendto] = {OUTPUT, 3},
   [__NR_writev] = {TRANSFER, 0},
   [__NR_pwritev2] = {TRANSFER, 0},
   [__NR_sendmsg] = {TRANSFER, 2},
   [__NR_sendmmsg] = {TRANSFER, 3},
   [__NR_recvmmsg] = {TRANSFER, 3},
   [__NR_sendfile] = {TRANSFER, 0},
   [__NR_connect] = {TRANSFER, 0},
   [__NR_ioctl] = {CONTROL, 1},
   [__NR_openat] = {OPENING, 1},
   [OPENAT2] = {CREATING, 1},
   [__NR_close] = {CLOSING, 0},
   [__NR_fcntl] = {LOCK, 1},
   [__NR_ppoll] = {POLL, 2},
   [__NR_epoll_pwait] = {EPOLL, 3},
   [EPOLL_PWAIT2] = {ALWAYS, 0},
   [__NR_pselect6] = {SELECT, 4},
   [__NR_nanosleep] = {SLEEP, 0},
   [__NR_clock_nanosleep] = {SLEEP, 2},
   [__NR_futex] = {FUTEX, 0},
   [FUTEX_WAITV] = {ALWAYS, 0},
   [FUTEX_WAIT] = {ALWAYS, 0},
   [__NR_wait4] = {CHILD, 2},
   [__NR_waitid] = {CHILD, 3},
   [__NR_kill] = {STOP, 1},
   [__NR_tkill] = {STOP, 1},
   [__NR_tgkill] = {STOP, 2},
   [__NR_flock] = {ALWAYS, 0},
   [__NR_splice] = {ALWAYS, 0},
   [__NR_tee] = {ALWAYS, 0},
   [__NR_vmsplice] = {ALWAYS, 0},
   [__NR_rt_sigsuspend] = {ALWAYS, 0},
   [__NR_rt_sigtimedwait] = {ALWAYS, 0},
   [__NR_mq_timedsend] = {ALWAYS, 0},
   [__NR_mq_timedreceive] = {ALWAYS, 0},
   [__NR_io_getevents] = {ALWAYS, 0},
   [IO_URING_ENTER] = {ALWAYS, 0},
#ifdef __NR_io_pgetevents
   [__NR_io_pgetevents] = {ALWAYS, 0},
#endif
#ifdef __NR_accept
   [__NR_accept] = {ACCEPT, 0},
#endif
#ifdef __NR_semop
   [__NR_semop] = {ALWAYS, 0},
   [__NR_semtimedop] = {ALWAYS, 0},
   [__NR_msgsnd] = {ALWAYS, 0},
   [__NR_msgrcv] = {ALWAYS, 0},
#endif
#ifndef VGA_arm64
   [__NR_open] = {OPENING, 0},
   [__NR_creat] = {CREATING, 0},
   [__NR_poll] = {POLL, 2},
   [__NR_epoll_wait] = {EPOLL, 3},
   [__NR_pause] = {ALWAYS, 0},
#endif
#ifdef VGA_amd64
   [__NR_select] = {SELECT, 4},
#endif
#ifdef VGA_x86
   [__NR__newselect] = {SELECT, 4},
   [__NR_fcntl64] = {LOCK, 1},
   [__NR_sendfile64] = {TRANSFER, 0},
   [__NR_waitpid] = {CHILD, 2},
   [__NR_futex_time64] = {FUTEX, 0},
   [__NR_select] = {ALWAYS, 0},
   [__NR_socketcall] = {ALWAYS, 0},
   [__NR_ipc] = {ALWAYS, 0},
   [__NR_sigsuspend] = {ALWAYS, 0},
   [__NR_clock_nanosleep_time64] = {ALWAYS, 0},
   [__NR_pselect6_time64] = {ALWAYS, 0},
   [__NR_ppoll_time64] = {ALWAYS, 0},
   [__NR_recvmmsg_time64] = {ALWAYS, 0},
   [__NR_mq_timedsend_time64] = {ALWAYS, 0},
   [__NR_mq_timedreceive_time64] = {ALWAYS, 0},
   [__NR_semtimedop_time64] = {ALWAYS, 0},
   [__NR_rt_sigtimedwait_time64] = {ALWAYS, 0},
#endif
};

static Bool futex_locks(const UWord* args)
{
   const UWord operation = args[1] & FUTEX_OPERATION;
   return operation == VKI_FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2;
}

Bool ht_futex_sleeps(const UWord* args)
{
   const UWord operation = args[1] & FUTEX_OPERATION;
   return operation == VKI_FUTEX_WAIT || operation == VKI_FUTEX_WAIT_BITSET ||
          operation == VKI_FUTEX_WAIT_REQUEUE_PI;
}

Bool ht_call_may_wait(UInt number)
{
   return number < N_CALLS && calls[number].kind != NEVER;
}

Bool ht_call_only_wakes(UInt number, const UWord* args)
{
   return number < N_CALLS && calls[number].kind == FUTEX && !ht_futex_sleeps(args) &&
          !futex_locks(args);
}

Bool ht_call_sleeps_on_futex(UInt number, const UWord* args)
{
   return number == FUTEX_WAITV || number == FUTEX_WAIT ||
          (number < N_CALLS && calls[number].kind == FUTEX && ht_futex_sleeps(args));
}

Bool ht_call_wakes_own_threads(UInt number, const UWord* args)
{
   const UWord operation = args[1] & FUTEX_OPERATION;
   return ht_call_only_wakes(number, args) && (args[1] & VKI_FUTEX_PRIVATE_FLAG) &&
          (operation == VKI_FUTEX_WAKE || operation == VKI_FUTEX_WAKE_BITSET);
}

static Bool is_readable(UWord address, SizeT szB)
{
   return VG_(am_is_valid_for_client)(address, szB, VKI_PROT_READ);
}

static uint64_t forever_if(Bool waits)
{
   return waits ? HT_FOREVER : 0;
}

static uint64_t from_ms(UWord argument)
{
   return (Int)argument < 0 ? HT_FOREVER : (uint64_t)(Int)argument * 1000;
}

/* A timespec or a timeval. */
static uint64_t from_pointer(UWord address, UWord fractions_per_us)
{
   const UWord* time = (const UWord*)address;
   if (!address || !is_readable(address, 2 * sizeof *time) || time[0] > 0)
      return HT_FOREVER;
   return (time[1] + fractions_per_us - 1) / fractions_per_us;
}

/* Device 1 is /dev/null, /dev/zero and their kin. */
static Bool can_wait_on(Int fd, HtFileStatus* status)
{
   return ht_fstat(fd, status) == 0 && !VKI_S_ISREG(status->mode) && !VKI_S_ISDIR(status->mode) &&
          !(VKI_S_ISCHR(status->mode) && status->rdev >> 8 == 1) &&
          !(ht_call(__NR_fcntl, fd, VKI_F_GETFL) & VKI_O_NONBLOCK);
}

/* Some kinds of socket are ready for poll with fewer bytes than a read then waits for. */
static Bool has_low_water_mark(Int fd)
{
   enum { LOW_WATER_OPTION = 18 }; /* SO_RCVLOWAT */
   Int least = 1;
   UInt szB = sizeof least;
   ht_call(__NR_getsockopt, fd, VKI_SOL_SOCKET, LOW_WATER_OPTION, &least, &szB);
   return least > 1;
}

static uint64_t transfer_wait_us(Kind kind, const UWord* args, UWord flags)
{
   const Int fd = (Int)args[0];
   HtFileStatus status;
   if ((flags & DONT_WAIT) || !can_wait_on(fd, &status))
      return 0;
   if (kind == OUTPUT ? args[2] > ATOMIC_WRITE_szB || !ht_await_output(fd, 0)
                      : kind == TRANSFER || (flags & WAIT_FOR_ALL) || !ht_await_input(fd, 0))
      return HT_FOREVER;
   /* A terminal is ready with room for one byte, and another process may take a connection. */
   const Bool in_doubt = kind == ACCEPT || VKI_S_ISCHR(status.mode) ||
                         (kind == INPUT && VKI_S_ISSOCK(status.mode) && has_low_water_mark(fd));
   return in_doubt ? HT_PERHAPS : 0;
}

/* Of a terminal's requests, such as isatty's, only these wait: for its output to drain. */
static uint64_t control_wait_us(Int fd, UWord request)
{
   HtFileStatus status;
   if ((request >> 8 & 0xFF) != 'T')
      return forever_if(can_wait_on(fd, &status));
   return request == VKI_TCSBRK || request == VKI_TCSETSW || request == VKI_TCSETSF ? HT_PERHAPS
                                                                                    : 0;
}

static Bool opening_waits(Int folder, UWord path, UWord flags)
{
   /* The kernel checks the pointer, and such an open has no effect. */
   Int fd = flags & VKI_O_NONBLOCK ? -1 : ht_open(folder, (const HChar*)path, OPEN_PATH_ONLY, 0);
   HtFileStatus status;
   const Bool is_pipe = fd >= 0 && ht_fstat(fd, &status) == 0 && VKI_S_ISFIFO(status.mode);
   ht_close(&fd);
   return is_pipe;
}

static Bool lingers(Int fd)
{
   enum { LINGER_OPTION = 13 };
   struct {
      Int on, seconds;
   } linger = {0, 0};
   UInt szB = sizeof linger;
   ht_call(__NR_getsockopt, fd, VKI_SOL_SOCKET, LINGER_OPTION, &linger, &szB);
   return linger.on && linger.seconds > 0;
}

static Bool any_is_ready(UWord address, UWord n)
{
   struct vki_pollfd copy[64];
   if (n == 0 || n > HT_COUNT_OF(copy) || !is_readable(address, n * sizeof *copy))
      return False;
   VG_(memcpy)(copy, (const void*)address, n * sizeof *copy);
   return ht_call(__NR_ppoll, copy, n, &(struct vki_timespec){0}) > 0;
}

static Bool any_is_selected(const UWord* args)
{
   vki_fd_set sets[3] = {0};
   const UInt n = (UInt)args[0], szB = (n + 7) / 8;
   if (n > 8 * sizeof *sets)
      return False;
   for (UInt i = 0; i < 3; i++)
      if (args[1 + i] && is_readable(args[1 + i], szB))
         VG_(memcpy)(&sets[i], (const void*)args[1 + i], szB);
   struct vki_timespec at_once = {0};
   return ht_call(__NR_pselect6, n, &sets[0], &sets[1], &sets[2], &at_once, NULL) > 0;
}

uint64_t ht_call_wait_us(UInt number, const UWord* args)
{
   const Call call = calls[number];
   const UWord argument = args[call.argument];
   switch (call.kind) {
   case INPUT:
   case ACCEPT:
   case OUTPUT:
   case TRANSFER:
      return transfer_wait_us(call.kind, args, call.argument ? argument : 0);
   case CONTROL:
      return control_wait_us((Int)args[0], argument);
   case OPENING:
   case CREATING:
      return forever_if(opening_waits(call.argument ? (Int)args[0] : VKI_AT_FDCWD, argument,
                                      call.kind == OPENING ? args[call.argument + 1] : 0));
   case CLOSING:
      return forever_if(lingers((Int)args[0]));
   case LOCK: /* 14 is F_SETLKW64. */
      return forever_if(argument == VKI_F_SETLKW || argument == VKI_F_OFD_SETLKW || argument == 14);
   case POLL:
      if (any_is_ready(args[0], args[1]))
         return 0;
      return number == __NR_ppoll ? from_pointer(argument, 1000) : from_ms(argument);
   case EPOLL:
      return ht_await_input((Int)args[0], 0) ? 0 : from_ms(argument);
   case SELECT:
      return any_is_selected(args) ? 0 : from_pointer(argument, number == __NR_pselect6 ? 1000 : 1);
   case SLEEP: /* A point in time has seconds, and so counts as far off. */
      return from_pointer(argument, 1000);
   case FUTEX:
      return forever_if(futex_locks(args) || (is_readable(args[0], sizeof(UInt)) &&
                                              *(const UInt*)args[0] == (UInt)args[2]));
   case CHILD:
      return forever_if(!(argument & VKI_WNOHANG));
   case STOP:
      return forever_if(argument == VKI_SIGSTOP || argument == VKI_SIGTSTP ||
                        argument == VKI_SIGTTIN || argument == VKI_SIGTTOU ||
                        argument == VKI_SIGKILL);
   default:
      return HT_FOREVER;
   }
}

/* The core's lock is a pipe among its own descriptors, or a futex in its own memory. */
static Bool is_wait_for_turn(const HChar* call)
{
   HChar* rest;
   const Long number = VG_(strtoll10)(call, &rest);
   const UWord first = VG_(strtoull16)(rest, NULL);
   if (number == __NR_read)
      return rest > call && first >= (UWord)VG_(fd_hard_limit);
   return number == __NR_futex && !is_readable(first, sizeof(UInt));
}

Bool ht_lwp_has_woken(UInt lwp, uint64_t* patience_us)
{
   enum { BETWEEN_LOOKS_US = 200 };
   HChar path[48], call[48];
   VG_(sprintf)(path, "/proc/self/task/%u/syscall", lwp);
   for (;; *patience_us -= BETWEEN_LOOKS_US) {
      Int fd = ht_open(VKI_AT_FDCWD, path, VKI_O_RDONLY, 0);
      const Int szB = fd < 0 ? 0 : ht_call(__NR_read, fd, call, sizeof call - 1);
      ht_close(&fd);
      if (szB <= 0)
         return False;
      call[szB] = '\0';
      /* A running thread is on its way into its call, or out of it. */
      if (VG_(strncmp)(call, "running", 7) != 0)
         return is_wait_for_turn(call);
      if (*patience_us < BETWEEN_LOOKS_US)
         return False;
      ht_call(__NR_nanosleep, &(struct vki_timespec){.tv_nsec = BETWEEN_LOOKS_US * 1000}, NULL);
   }
}
