/* Generated code has no tables for unwinding, so some stacks can't be read to their end. Such a
 * thread is taken only after a search for a better one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/safe_place.h"
#include "native/attach/interrupted.h"
#include "native/attach/routine.h"
#include "native/attach/walk.h"
#include "native/collector/maps.h"
#include "native/collector/proc.h"
#include "native/shared.h"
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)

enum { PERIOD_US = 500000, NAP_US = 200, MOST_NAPS = 100 };

/* A wait in which a thread was stopped in vain. Each stop may restart its timeout. */
typedef struct {
   uint64_t hash;
   bool is_for_good; /* or else until the next survey */
} Rejected;

typedef struct {
   HtTracee* tracee;
   const HtTraceeObject* libc;
   HT_VECTOR(const HtTraceeObject*) unsafe;
   HtMaps regions;
   bool accepts_partial;
   bool is_surely_unsafe; /* the latest thread: no later survey would judge it otherwise */
   HT_VECTOR(Rejected) rejected;
} Search;

/*--- System calls ---*/

typedef enum { RESTARTS_EXACTLY, RESTARTS_ANEW, RUNNING, UNSUITABLE } Rank;

static Rank rank_of_call(long call)
{
   enum { IO_URING_ENTER = 426, EPOLL_PWAIT2 = 441 };
   static const long exact[] = {SYS_read,          SYS_readv,           SYS_poll,  SYS_ppoll,
                                SYS_select,        SYS_pselect6,        SYS_futex, SYS_pause,
                                SYS_nanosleep,     SYS_clock_nanosleep, SYS_wait4, SYS_waitid,
                                SYS_rt_sigsuspend, SYS_restart_syscall, SYS_flock, SYS_msgrcv};
   static const long anew[] = {
      SYS_epoll_wait, SYS_epoll_pwait,  EPOLL_PWAIT2,   SYS_rt_sigtimedwait, SYS_accept,
      SYS_accept4,    SYS_recvfrom,     SYS_recvmsg,    SYS_recvmmsg,        SYS_semop,
      SYS_semtimedop, SYS_io_getevents, IO_URING_ENTER, SYS_write,           SYS_writev,
      SYS_sendto,     SYS_sendmsg,      SYS_sendfile,   SYS_connect,         SYS_mq_timedreceive};
   for (size_t i = 0; i < HT_COUNT_OF(exact); i++)
      if (exact[i] == call)
         return RESTARTS_EXACTLY;
   for (size_t i = 0; i < HT_COUNT_OF(anew); i++)
      if (anew[i] == call)
         return RESTARTS_ANEW;
   return UNSUITABLE;
}

static bool is_in(const HtTraceeObject* object, uintptr_t code, const char* function)
{
   const ElfW(Sym) symbol = ht_dynamic_find(&object->dynamic, function).symbol;
   return code - object->dynamic.bias - symbol.st_value < symbol.st_size;
}

/* `n` frames are libc's. malloc reads a file now and then, but never waits for one. It does wait
 * for its locks, by a plain FUTEX_WAIT, which conditions and semaphores don't use. */
static bool is_harmless_call(const Search* search, const HtHold* hold, const HtWalk* walk, size_t n)
{
   const long call = (long)hold->registers.orig_rax;
   if (call == SYS_futex && (hold->registers.rsi & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET)
      return is_in(search->libc, walk->code[n - 1], "syscall") ||
             is_in(search->libc, walk->code[n - 1], "pthread_mutex_lock");
   return rank_of_call(call) != UNSUITABLE &&
          (n == 1 || ht_interrupted_will_restart(&hold->resumes));
}

/*--- Judging a thread ---*/

/* A coroutine's stack may end anywhere in its mapping. A thread's own has its descriptor on top. */
static bool has_stack_room(const Search* search, const HtHold* hold)
{
   const uintptr_t sp = hold->resumes.rsp;
   const HtKernelRegion* stack = ht_maps_at(&search->regions, sp);
   return stack && (strcmp(stack->name, "[stack]") == 0 ||
                    (stack == ht_maps_at(&search->regions, hold->registers.fs_base) &&
                     sp - stack->start >= HT_ROUTINE_STACK_szB));
}

static bool has_safe_frames(const Search* search, const HtHold* hold, const HtWalk* walk)
{
   enum { START_UP_FRAMES = 3 };
   size_t n_in_libc = 0; /* at the top */
   for (size_t i = 0; i < walk->n; i++) {
      for (size_t j = 0; j < search->unsafe.n; j++)
         if (ht_object_segment_at(search->unsafe.at[j], walk->code[i]))
            return false;
      if (!ht_object_segment_at(search->libc, walk->code[i]))
         continue;
      if (n_in_libc == i)
         n_in_libc++;
      else if (!walk->is_whole || i + START_UP_FRAMES < walk->n)
         return false;
   }
   return !walk->is_in_handler &&
          (n_in_libc == 0 || is_harmless_call(search, hold, walk, n_in_libc));
}

static bool is_safe(Search* search, const HtHold* hold)
{
   static HtWalk walk;
   if (hold->signal || hold->is_job_stopped || !has_stack_room(search, hold))
      return false;
   ht_walk(hold, &walk);
   const bool is_fit = walk.n > 0 && has_safe_frames(search, hold, &walk);
   search->is_surely_unsafe = !is_fit && walk.is_whole;
   return is_fit && (walk.is_whole || search->accepts_partial);
}

/*--- The search ---*/

static bool survey(Search* search)
{
   HtTracee* tracee = search->tracee;
   ht_tracee_list_objects(tracee);
   ht_walk_prepare(tracee);
   search->libc = ht_tracee_object_named(tracee, HT_LIBC);
   const HtTraceeObject* loader = ht_tracee_object_named(tracee, HT_LOADER);
   size_t n_kept = 0;
   for (size_t i = 0; i < search->rejected.n; i++)
      if (search->rejected.at[i].is_for_good)
         search->rejected.at[n_kept++] = search->rejected.at[i];
   search->rejected.n = n_kept;
   search->unsafe.n = 0;
   for (const HtTraceeObject* each = tracee->objects.at;
        each < tracee->objects.at + tracee->objects.n; each++)
      if (each == loader || (each != search->libc && ht_dynamic_address(&each->dynamic, "malloc")))
         *ht_push(search->unsafe) = each;
   ht_maps_free(&search->regions);
   search->regions = ht_maps_read(tracee->pid);
   return search->libc && loader;
}

/* Without stopping the thread. `wait` gets a hash of its call, or 0 if it is in none. */
static Rank rank_of(const Search* search, int lwp, uint64_t* wait)
{
   char call[256];
   *wait = 0;
   if (!ht_lwp_file(lwp, "syscall", call, sizeof call) || call[0] == 'r' || call[0] == '-')
      return RUNNING;
   for (const char* c = call; *c; c++)
      *wait = *wait * 31 + (unsigned char)*c;
   for (size_t i = 0; i < search->rejected.n; i++)
      if (search->rejected.at[i].hash == *wait)
         return UNSUITABLE;
   return *ht_lwp_status(lwp, "State:") == 'S' ? rank_of_call(atol(call)) : UNSUITABLE;
}

static int try_thread(Search* search, HtHold* hold, int lwp, uint64_t deadline_us)
{
   const int error = ht_hold_ask(hold, search->tracee, lwp);
   /* ptrace also says EPERM of a thread that is just ending. */
   if (error)
      return error == EPERM && lwp == search->tracee->pid ? EPERM : EAGAIN;
   if (ht_hold_wait(hold, deadline_us) && is_safe(search, hold))
      return 0;
   return ht_hold_release(hold) ? EAGAIN : ETIMEDOUT;
}

/* A thread that was just let go looks as if it ran, and would be stopped again in the same wait. */
static void let_return_to_wait(int lwp)
{
   for (int naps = 0; naps < MOST_NAPS && *ht_lwp_status(lwp, "State:") == 'R'; naps++)
      usleep(NAP_US);
}

static int try_all(Search* search, HtHold* hold, uint64_t deadline_us)
{
   HtLwps lwps = ht_lwps_of(search->tracee->pid);
   int error = lwps.n ? EAGAIN : ESRCH;
   for (Rank rank = 0; rank < UNSUITABLE; rank++) {
      for (size_t i = 0; i < lwps.n && error == EAGAIN; i++) {
         uint64_t wait;
         if (rank_of(search, lwps.at[i], &wait) != rank)
            continue;
         search->is_surely_unsafe = false;
         error = try_thread(search, hold, lwps.at[i], deadline_us);
         /* A thread that had left the wait by then was judged at some other place. */
         const bool is_for_good = rank == RESTARTS_ANEW && search->is_surely_unsafe &&
                                  ht_interrupted_will_restart(&hold->resumes);
         if (wait)
            *ht_push(search->rejected) = (Rejected){wait, is_for_good};
         if (wait && error == EAGAIN)
            let_return_to_wait(lwps.at[i]);
      }
   }
   ht_free(lwps.at);
   return error;
}

int ht_hold_at_safe_place(HtTracee* tracee, HtHold* hold, uint64_t deadline_us)
{
   Search search = {.tracee = tracee};
   int error = EAGAIN;
   for (uint64_t survey_us = 0; error == EAGAIN;) {
      const uint64_t now_us = ht_monotonic_us();
      const bool is_due = now_us >= survey_us;
      if (is_due) {
         search.accepts_partial = survey_us != 0;
         survey_us = now_us + PERIOD_US;
      }
      error = now_us >= deadline_us        ? ETIMEDOUT
              : is_due && !survey(&search) ? ESRCH
                                           : try_all(&search, hold, deadline_us);
      if (error == EAGAIN)
         usleep(NAP_US);
   }
   ht_walk_finish();
   ht_free(search.unsafe.at);
   ht_maps_free(&search.regions);
   ht_free(search.rejected.at);
   return error;
}

#endif
