/* Functions that are left in every way. With collection on inside `watched_*` alone, exactly the
 * blocks from inside() are counted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define APART __attribute__((noipa))

static void* volatile kept;
static volatile int calls;

extern "C" {
APART void inside(size_t size)
{
   kept = malloc(size);
}

APART void outside(void)
{
   kept = malloc(1000000);
}

APART void watched_return(void)
{
   inside(1);
   calls++;
}

APART void watched_recursion(int depth)
{
   if (depth > 0)
      watched_recursion(depth - 1);
   inside(2);
   calls++;
}

APART void tail_callee(void)
{
   inside(3);
   calls++;
}

APART void watched_tail_call(void)
{
   tail_callee();
}

static jmp_buf out;

APART void jump_out(void)
{
   inside(4);
   longjmp(out, 1);
}

APART void watched_longjmp(void)
{
   jump_out();
   calls++;
}

APART void throw_out(void)
{
   inside(5);
   throw 1;
}

APART void watched_throw(void)
{
   throw_out();
   calls++;
}

APART void watched_catch(void)
{
   try {
      throw 1;
   } catch (int) {
      inside(6);
   }
}

/* Optimised, its loop starts at its first instruction. */
APART void watched_loop(volatile int* count)
{
   while (--*count > 0)
      ;
}

static void* allocate_outside(void*)
{
   outside();
   return NULL;
}

static void* inherit(void*)
{
   inside(7);
   watched_catch();
   inside(7);
   return NULL;
}

APART void watched_create(void)
{
   in_thread(inherit, NULL);
   calls++;
}

APART void* watched_pthread_exit(void*)
{
   inside(8);
   pthread_exit(NULL);
}

APART void* watched_raw_exit(void*)
{
   inside(9);
   syscall(SYS_exit, 0);
   abort();
}

static int turns[2], answers[2];

static void* allocate_when_told(void*)
{
   char byte;
   CHECK(read(turns[0], &byte, 1) == 1);
   outside();
   CHECK(write(answers[1], "", 1) == 1);
   return NULL;
}

APART void watched_wait(void)
{
   char byte;
   CHECK(write(turns[1], "", 1) == 1 && read(answers[0], &byte, 1) == 1);
   inside(10);
   calls++;
}

static void do_nothing(int)
{
}

APART void watched_signal(void)
{
   raise(SIGUSR1);
   inside(11);
   calls++;
}

static sigjmp_buf out_of_handler;

APART void watched_handler(int)
{
   inside(12);
   siglongjmp(out_of_handler, 1);
}

static ucontext_t home, away;

APART void watched_switch(void)
{
   swapcontext(&home, &away);
   inside(13);
   calls++;
}
}

/* The signal stack lies above the stack pointer, as does the coroutine's. */
static void* use_other_stacks(void* room)
{
   stack_t stack = {room, 0, 1 << 16};
   CHECK(sigaltstack(&stack, NULL) == 0);
   struct sigaction action = {};
   action.sa_flags = SA_ONSTACK;
   action.sa_handler = do_nothing;
   sigaction(SIGUSR1, &action, NULL);
   watched_signal();
   outside();

   action.sa_handler = watched_handler;
   sigaction(SIGUSR1, &action, NULL);
   if (sigsetjmp(out_of_handler, 1) == 0)
      raise(SIGUSR1);
   outside();

   getcontext(&away);
   away.uc_stack = {(char*)room + (1 << 16), 0, 1 << 16};
   away.uc_link = &home;
   makecontext(&away, (void (*)())do_nothing, 1, 0);
   watched_switch();
   outside();
   return NULL;
}

static void every_way_out()
{
   outside();
   watched_return();
   outside();
   watched_return();
   watched_recursion(2);
   outside();
   watched_tail_call();
   outside();
   if (setjmp(out) == 0)
      watched_longjmp();
   outside();
   try {
      watched_throw();
   } catch (int) {
      outside();
   }
   volatile int count = 5;
   watched_loop(&count);
   outside();
   watched_create();
   in_thread(watched_pthread_exit, NULL);
   in_thread(watched_raw_exit, NULL);
   in_thread(allocate_outside, NULL);

   CHECK(pipe(turns) == 0 && pipe(answers) == 0);
   pthread_t other = start(allocate_when_told, NULL);
   watched_wait();
   finish(other);

   char room[2 << 16];
   in_thread(use_other_stacks, room);
}

namespace store
{
struct Cache {
   APART void fill(int) const
   {
      inside(1);
   }
   APART void operator()(void (*)(int))
   {
      inside(2);
   }
};

template <typename T> struct Table {
   template <typename U> APART const U* grow(U*)
   {
      inside(4);
      return NULL;
   }
};

APART void overloaded(int)
{
   inside(8);
}

APART void overloaded(char)
{
   outside();
}

APART __attribute__((abi_tag("v2"))) void tagged()
{
   inside(16);
}

APART void fill(int)
{
   outside();
}
} // namespace store

namespace
{
APART void hidden()
{
   inside(32);
}
} // namespace

/* Named as a compiler names its clones. */
extern "C" __attribute__((noinline)) void cloned(size_t size) __asm__("cloned.constprop.0");
void cloned(size_t size)
{
   inside(size);
}

static inline __attribute__((always_inline)) void inlined()
{
   outside();
}

static void names()
{
   store::Cache cache;
   cache.fill(0);
   cache(NULL);
   store::Table<unsigned long>().grow((char*)NULL);
   store::overloaded(0);
   store::overloaded('0');
   store::tagged();
   store::fill(0);
   hidden();
   cloned(64);
   inlined();
}

int main(int argc, char** argv)
{
   SCENARIO(every_way_out);
   SCENARIO(names);
   return 2;
}
