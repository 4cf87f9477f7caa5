/* A thread may allocate and free until its last instruction, long after any destructor of ours. So
 * its slot serves another thread only once the kernel no longer knows it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/threads.h"

#include "native/agent/filters.h"
#include "native/agent/pages.h"
#include "native/agent/record.h"
#include "native/agent/search.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>

typedef enum { FREE, TAKEN, RUNNING, ENDING } SlotState;

typedef struct {
   uint32_t state; /* a SlotState */
   uint32_t serial, lwp;
   void* stacks;
   /* From its creator to a new thread. */
   void* (*function)(void*);
   void* argument;
   uint32_t session, creator, creation_stack;
   char inherited_name[HT_THREAD_NAME_szB];
} Slot;

static Slot slots[HT_THREAD_SLOTS];
static uint32_t highest_slot;

/*--- Slots ---*/

static bool change_state(Slot* slot, uint32_t from, uint32_t to)
{
   return __atomic_compare_exchange_n(&slot->state, &from, to, false, __ATOMIC_SEQ_CST,
                                      __ATOMIC_RELAXED);
}

static bool has_died(const Slot* slot)
{
   return ht_system(SYS_tgkill, ht_gate.pid, HT_LOAD(slot->lwp), 0) == -ESRCH;
}

/* A slot that is free, or that has the state `doubtful` and a dead thread. Or 0. */
static uint32_t reuse_slot(SlotState doubtful)
{
   for (uint32_t number = 1; number <= HT_LOAD(highest_slot); number++) {
      Slot* slot = &slots[number];
      if (HT_LOAD(slot->state) == FREE && change_state(slot, FREE, TAKEN))
         return number;
      /* Between the look and the change, the slot may have served a whole other thread. */
      if (HT_LOAD(slot->state) == doubtful && has_died(slot) &&
          change_state(slot, doubtful, TAKEN)) {
         if (has_died(slot))
            return number;
         change_state(slot, TAKEN, doubtful);
      }
   }
   return 0;
}

/* 0 if there is none. */
static uint32_t take_slot(void)
{
   for (;;) {
      uint32_t highest = HT_LOAD(highest_slot);
      const uint32_t number = reuse_slot(ENDING);
      if (number)
         return number;
      if (highest == HT_THREAD_SLOTS - 1)
         return reuse_slot(RUNNING);
      __atomic_compare_exchange_n(&highest_slot, &highest, highest + 1, false, __ATOMIC_SEQ_CST,
                                  __ATOMIC_RELAXED);
   }
}

/*--- Ends ---*/

static pthread_key_t end_key;
static bool has_end_key;

static void read_own_name(char name[HT_THREAD_NAME_szB])
{
   memset(name, 0, HT_THREAD_NAME_szB);
   ht_system(SYS_prctl, PR_GET_NAME, name);
}

/* Sets its key again for each round of destructors, so as to run after the program's own. */
static void at_thread_end(void* round)
{
   if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS &&
       pthread_setspecific(end_key, (char*)round + 1) == 0)
      return;
   char name[HT_THREAD_NAME_szB];
   if (ht_session()) {
      read_own_name(name);
      ht_send_time();
      ht_send(HT_EVENT_THREAD_END, 0, 0, name, sizeof name);
   }
   HT_STORE(slots[ht_self.slot].state, ENDING);
}

static void watch_for_end(void)
{
   static bool tried;
   if (!__atomic_exchange_n(&tried, true, __ATOMIC_SEQ_CST))
      HT_STORE(has_end_key, pthread_key_create(&end_key, at_thread_end) == 0);
   if (HT_LOAD(has_end_key))
      pthread_setspecific(end_key, (void*)1);
}

/*--- Births ---*/

static void move_into(uint32_t number)
{
   Slot* slot = &slots[number];
   ht_self.muted++;
   ht_self.slot = (uint16_t)number;
   HT_STORE(slot->lwp, (uint32_t)ht_system(SYS_gettid));
   HT_STORE(slot->state, RUNNING);
   if (!slot->stacks)
      slot->stacks = ht_agent_map(ht_stacks_thread_size());
   if (slot->stacks)
      ht_stacks_thread_begin(slot->stacks);
   ht_self.stacks = slot->stacks;
   watch_for_end();
   ht_self.muted--;
}

static void send_birth(const HtThreadBirth* birth, uint32_t creation_stack)
{
   ht_send_time();
   ht_send(HT_EVENT_THREAD_START, creation_stack, 0, birth, sizeof *birth);
}

void ht_thread_introduce(void)
{
   if (!ht_self.slot) {
      const uint32_t number = take_slot();
      if (!number)
         return;
      slots[number].serial++;
      move_into(number);
   }
   Slot* slot = &slots[ht_self.slot];
   HT_STORE(slot->lwp, (uint32_t)ht_system(SYS_gettid)); /* it may have forked between attaches */
   HtThreadBirth birth = {
      .handle = pthread_self(), .slot = ht_self.slot, .serial = slot->serial, .lwp = slot->lwp};
   read_own_name(birth.inherited_name);
   send_birth(&birth, 0);
}

static HtThreadBirth birth_in(uint32_t number)
{
   const Slot* slot = &slots[number];
   HtThreadBirth birth = {.start_function = (uintptr_t)slot->function,
                          .slot = number,
                          .serial = slot->serial,
                          .creator = slot->creator};
   memcpy(birth.inherited_name, slot->inherited_name, HT_THREAD_NAME_szB);
   return birth;
}

static __attribute__((noinline)) void be_born(Slot* slot)
{
   const uint32_t number = (uint32_t)(slot - slots);
   /* A signal handler may have run first, and allocated. */
   if (ht_self.slot) {
      HT_STORE(slot->lwp, (uint32_t)ht_system(SYS_gettid));
      HT_STORE(slot->state, ENDING);
      return;
   }
   ht_self.muted++;
   move_into(number);
   HtThreadBirth birth = birth_in(number);
   birth.handle = pthread_self();
   birth.lwp = slot->lwp;
   birth.sp = (uintptr_t)__builtin_frame_address(0);
   if (slot->session == HT_LOAD(ht_gate.session)) {
      ht_self.session = slot->session;
      send_birth(&birth, slot->creation_stack);
   }
   ht_self.muted--;
}

void ht_threads_show_arguments(void)
{
   ht_search_set_no_root(slots, sizeof slots, false);
}

/* For the leak search, in place of the copy that libc keeps without the agent. */
static __thread void* volatile own_argument __attribute__((tls_model("initial-exec")));

/* It ends in a jump, and so leaves no frame in the thread's stacks. */
static void* start_thread(void* argument)
{
   Slot* slot = argument;
   own_argument = slot->argument;
   slot->argument = NULL;
   be_born(slot);
   return slot->function(own_argument);
}

HT_WRAPPER(int, pthread_create,
           (pthread_t * thread, const pthread_attr_t* attributes, void* (*function)(void*),
            void* argument))
{
   const uint32_t number = ht_session() ? take_slot() : 0;
   if (!number)
      return real_pthread_create(thread, attributes, function, argument);
   Slot* slot = &slots[number];
   const uint32_t stack = ht_stack_at(HT_FRAME);
   slot->serial++;
   slot->function = function;
   slot->argument = argument;
   slot->session = ht_self.session;
   slot->creator = ht_self.slot;
   slot->creation_stack = stack;
   read_own_name(slot->inherited_name);
   /* Neither the slot nor `*thread` may be read afterwards: the thread may have come and gone. */
   const HtThreadBirth birth = birth_in(number);
   const int error = real_pthread_create(thread, attributes, start_thread, slot);
   if (error) {
      slot->argument = NULL;
      HT_STORE(slot->state, FREE);
   } else {
      send_birth(&birth, stack);
   }
   return error;
}

void ht_threads_after_fork(void)
{
   for (uint32_t number = 1; number <= highest_slot; number++)
      if (number != ht_self.slot && slots[number].state != FREE)
         slots[number] = (Slot){.serial = slots[number].serial};
   slots[ht_self.slot].lwp = (uint32_t)ht_system(SYS_gettid);
}

/* The kernel wakes a joiner a moment before it forgets the thread. */
bool ht_thread_is_alone(void)
{
   for (uint32_t number = 1; number <= HT_LOAD(highest_slot); number++) {
      const uint32_t state = HT_LOAD(slots[number].state);
      if (number != ht_self.slot && (state == TAKEN || state == RUNNING))
         return false;
   }
   for (int tries = 0; tries < 20; tries++) {
      struct stat tasks;
      if (ht_system(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) < 0)
         return false;
      if (tasks.st_nlink == 3) /* two, and one for each thread */
         return true;
      ht_system(SYS_nanosleep, (&(struct timespec){0, 250000}));
   }
   return false;
}

/*--- Names ---*/

static void send_name(uint64_t handle, const char* name)
{
   if (ht_session_of_process())
      ht_send(HT_EVENT_THREAD_NAME, 0, handle, name, strnlen(name, HT_THREAD_NAME_szB - 1));
}

HT_WRAPPER(int, pthread_setname_np, (pthread_t thread, const char* name))
{
   const int error = HT_REAL(pthread_setname_np)(thread, name);
   if (!error)
      send_name(pthread_equal(thread, pthread_self()) ? 0 : thread, name);
   return error;
}

HT_WRAPPER(int, prctl,
           (int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d))
{
   const int result = HT_REAL(prctl)(option, a, b, c, d);
   if (option == PR_SET_PTRACER && result == 0)
      ht_search_notice_own_tracer();
   if (option == PR_SET_NAME && result == 0)
      send_name(0, (const char*)a);
   if (result == 0)
      ht_agent_filters_notice(SYS_prctl, (uintptr_t[]){option, a, b});
   return result;
}
