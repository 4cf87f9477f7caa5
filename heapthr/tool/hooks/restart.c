/* When a call fails with EINTR, the core has not yet said whether a signal is the cause. So the
 * thread is set back to its system call at once, and set forward again if a handler comes first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/restart.h"

#include "tool/compat.h"
#include "tool/heap/pages.h"
#include "tool/host/client_memory.h"
#include "tool/host/clock.h"

#include "pub_tool_guest.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"

#define REGISTER(name) offsetof(VexGuestArchState, guest_##name)
#if defined(VGA_amd64)
enum { IP = REGISTER(RIP), RESULT = REGISTER(RAX), SYSCALL_szB = 2, RESULT_HELD_NUMBER = True };
static const Int arg_registers[] = {[2] = REGISTER(RDX), REGISTER(R10), REGISTER(R8)};
#elif defined(VGA_x86)
enum { IP = REGISTER(EIP), RESULT = REGISTER(EAX), SYSCALL_szB = 2, RESULT_HELD_NUMBER = True };
static const Int arg_registers[] = {[2] = REGISTER(EDX), REGISTER(ESI), REGISTER(EDI)};
#elif defined(VGA_arm64)
enum { IP = REGISTER(PC), RESULT = REGISTER(X0), SYSCALL_szB = 4, RESULT_HELD_NUMBER = False };
static const Int arg_registers[] = {[2] = REGISTER(X2), REGISTER(X3), REGISTER(X4)};
#else
#error "The registers of a system call on this platform are not known."
#endif

typedef enum {
   NOT_BROKEN, /* the kernel resumes it */
   UNLIMITED,
   MILLISECONDS,
   TIMESPEC,
   SOCKET_OPTION
} LimitKind;

typedef struct {
   LimitKind kind;
   UInt where; /* the argument, counted from 0, or the socket option */
} Limit;

/* The calls that signal(7) lists as interrupted by stop signals, and their time limits. */
static Limit limit_of(UInt number)
{
   enum { RECEIVE_TIMEOUT = 20, SEND_TIMEOUT = 21 }; /* SO_RCVTIMEO and SO_SNDTIMEO */
   switch (number) {
#ifdef __NR_epoll_wait
   case __NR_epoll_wait:
#endif
   case __NR_epoll_pwait:
      return (Limit){MILLISECONDS, 3};
   case __NR_rt_sigtimedwait:
      return (Limit){TIMESPEC, 2};
   case __NR_io_getevents:
      return (Limit){TIMESPEC, 4};
#if VG_WORDSIZE == 8
#ifdef __NR_epoll_pwait2
   case __NR_epoll_pwait2:
#endif
   case __NR_semtimedop:
      return (Limit){TIMESPEC, 3};
   case __NR_semop:
      return (Limit){UNLIMITED, 0};
   case __NR_accept:
#endif
   case __NR_accept4:
   case __NR_read:
   case __NR_readv:
   case __NR_recvfrom:
   case __NR_recvmsg:
   case __NR_recvmmsg:
      return (Limit){SOCKET_OPTION, RECEIVE_TIMEOUT};
   case __NR_write:
   case __NR_writev:
   case __NR_sendto:
   case __NR_sendmsg:
   case __NR_sendmmsg:
      return (Limit){SOCKET_OPTION, SEND_TIMEOUT};
   default:
      return (Limit){NOT_BROKEN, 0};
   }
}

#define NEVER (~0ULL)

typedef struct {
   enum { FIRST_TRY, SET_BACK, TRYING_AGAIN } phase;
   ULong deadline_us;
   Int changed_register; /* holds the time that is left; 0 if none does */
   UWord own_value;      /* what the program had put there */
} Call;

static Call* calls; /* by ThreadId */

static void set_register(ThreadId tid, Int offset, UWord value)
{
   VG_(set_shadow_regs_area)(tid, 0, offset, sizeof value, (const UChar*)&value);
}

static ULong deadline_after(Long seconds, Long us)
{
   enum { TEN_YEARS_S = 315360000 };
   return seconds < 0 || seconds > TEN_YEARS_S ? NEVER : ht_clock_now_us() + seconds * 1000000 + us;
}

static ULong deadline_in_arguments(Limit limit, const UWord* args)
{
   struct vki_timespec time;
   if (limit.kind == MILLISECONDS && (Int)args[limit.where] > 0)
      return deadline_after(0, (Long)(Int)args[limit.where] * 1000);
   if (limit.kind == TIMESPEC && ht_memory_read(&time, args[limit.where], sizeof time))
      return deadline_after(time.tv_sec, (time.tv_nsec + 999) / 1000);
   return NEVER;
}

/* A timespec in the program's memory, where the core wants it. 0 if there is no room. */
static Addr timespec_for(ThreadId tid, ULong us)
{
   static struct vki_timespec* times;
   if (times == NULL)
      times = (struct vki_timespec*)ht_map(VG_PGROUNDUP(VG_N_THREADS * sizeof *times));
   if (times == NULL)
      return 0;
   times[tid] = (struct vki_timespec){us / 1000000, us % 1000000 * 1000};
   return (Addr)&times[tid];
}

static void shorten_limit(ThreadId tid, Call* call, Limit limit, UWord own_value)
{
   const ULong now_us = ht_clock_now_us();
   const ULong left_us = call->deadline_us > now_us ? call->deadline_us - now_us : 0;
   const UWord value = limit.kind == MILLISECONDS ? (left_us + 999) / 1000
                                                  : timespec_for(tid, left_us) ?: own_value;
   call->changed_register = arg_registers[limit.where];
   call->own_value = own_value;
   set_register(tid, call->changed_register, value);
}

static void restore_limit(ThreadId tid, Call* call)
{
   if (call->changed_register != 0)
      set_register(tid, call->changed_register, call->own_value);
   call->changed_register = 0;
}

/* A socket's limit is not ours to change, and starts anew with each try. So that frequent stops
 * can't put it off for ever, it is also counted from the first stop, and checked at the others. */
static Bool socket_goes_on(ThreadId tid, Call* call, UWord fd, UInt option)
{
   struct vki_timeval time = {0};
   UInt szB = sizeof time;
   if (ht_call(__NR_getsockopt, fd, VKI_SOL_SOCKET, option, &time, &szB) < 0 ||
       (time.tv_sec == 0 && time.tv_usec == 0))
      return False;
   if (call->deadline_us == NEVER)
      call->deadline_us = deadline_after(time.tv_sec, time.tv_usec);
   if (ht_clock_now_us() < call->deadline_us)
      return True;
   set_register(tid, RESULT, -VKI_EAGAIN);
   return False;
}

void ht_restart_before_syscall(ThreadId tid, UInt number, const UWord* args)
{
   if (calls == NULL)
      calls = ht_alloc("ht.restart", VG_N_THREADS * sizeof *calls);
   Call* call = &calls[tid];
   if (call->phase == SET_BACK)
      call->phase = TRYING_AGAIN;
   else
      *call = (Call){FIRST_TRY, .deadline_us = deadline_in_arguments(limit_of(number), args)};
}

void ht_restart_after_syscall(ThreadId tid, UInt number, const UWord* args, SysRes result)
{
   Call* call = &calls[tid];
   const Limit limit = limit_of(number);
   const Bool shortened = call->changed_register != 0;
   restore_limit(tid, call);
   call->phase = FIRST_TRY;
   if (!sr_isError(result) || sr_Err(result) != VKI_EINTR || limit.kind == NOT_BROKEN)
      return;
   if (limit.kind == SOCKET_OPTION) {
      if (!socket_goes_on(tid, call, args[0], limit.where))
         return;
   } else if (call->deadline_us != NEVER) {
      shorten_limit(tid, call, limit, shortened ? call->own_value : args[limit.where]);
   }
   set_register(tid, RESULT, RESULT_HELD_NUMBER ? number : args[0]);
   set_register(tid, IP, VG_(get_IP)(tid) - SYSCALL_szB);
   call->phase = SET_BACK;
}

void ht_restart_before_signal(ThreadId tid)
{
   if (calls == NULL)
      return;
   Call* call = &calls[tid];
   restore_limit(tid, call);
   if (call->phase == SET_BACK) {
      set_register(tid, RESULT, -VKI_EINTR);
      set_register(tid, IP, VG_(get_IP)(tid) + SYSCALL_szB);
   }
   call->phase = FIRST_TRY;
}

void ht_restart_forked(void)
{
   VG_(memset)(calls, 0, VG_N_THREADS * sizeof *calls);
}
