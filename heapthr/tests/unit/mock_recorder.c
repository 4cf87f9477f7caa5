/* A recorder that reports a fixed run of two threads, and so drives the whole engine without
 * Valgrind. Its arguments are options. test_engine.py has the figures that follow from main.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "mock_host.h"

#include "engine/control/options.h"
#include "engine/control/verbs.h"
#include "engine/leaks/leaks.h"
#include "engine/track/backlog.h"
#include "engine/track/mappings.h"
#include "engine/track/pools.h"
#include "engine/track/track.h"

#include <stdio.h>
#include <unistd.h>

/* The worker's slot is far beyond any that Valgrind has. */
enum { MAIN = 1, WORKER = 70000 };

#define BLOCK(n) (MOCK_HEAP_START + (n)*0x10000)

static void print(const char* text)
{
   fputs(text, stdout);
}

static void at_ms(uint64_t ms)
{
   ht_backlog_settle();
   ht_track_time(ms * 1000);
   ht_track_tick();
}

static void allocate(HtSlot slot, HtStack stack, uintptr_t address, size_t szB)
{
   mock_stack = stack;
   if (ht_backlog_takes_allocation(&ht_threads[slot])) {
      mock_add_block((HtBlock){address, szB, ht_backlog_next_site()});
      ht_backlog_allocated(&ht_threads[slot], ht_track_stack(slot), address, szB);
      return;
   }
   ht_backlog_settle();
   const HtBlock block = {address, szB, ht_track_site(slot, szB)};
   mock_add_block(block);
   ht_track_allocation(slot, &block);
}

static void release(HtSlot slot, uintptr_t address)
{
   const uint64_t birth = ht_track_birth(address);
   const HtBlock block = mock_remove_block(address);
   if (ht_backlog_takes_free())
      ht_backlog_freed(&ht_threads[slot], &block);
   else
      ht_track_free(slot, &block, birth);
}

static void resize(HtSlot slot, HtStack stack, uintptr_t from, uintptr_t to, size_t szB)
{
   mock_stack = stack;
   const uint64_t birth = ht_track_birth(from);
   const HtBlock old = mock_remove_block(from);
   const HtBlock new = {to, szB, ht_track_site_of_resize(slot, &old, szB)};
   mock_add_block(new);
   ht_track_resize(slot, &old, birth, &new);
}

static void read_options(char** words, size_t n)
{
   static char folder[4096];
   mock_process.folder = getcwd(folder, sizeof folder);
   mock_process.options = (HtWords){(const char* const*)words, n};
   for (size_t i = 0; i < n; i++)
      if (ht_streq(words[i], "--help"))
         ht_options_print_help(print);
      else if (!ht_option_read(words[i]))
         ht_refuse(words[i], "There is no such option.");
   ht_options_settle();
}

int main(int argc, char** argv)
{
   read_options(argv + 1, (size_t)argc - 1);
   ht_track_start();
   ht_track_thread_start(MAIN, &(HtThreadStart){.inherited_name = "mock"});
   ht_track_thread_lwp(MAIN, 4242);

   at_ms(10);
   allocate(MAIN, MOCK_IN_LOAD, BLOCK(0), 1000);
   allocate(MAIN, MOCK_IN_CACHE_GET, BLOCK(1), 300);
   mock_root = BLOCK(1);

   at_ms(20);
   ht_verb_run(HT_VERB_SNAPSHOT, &(HtVerbCall){.slot = MAIN, .text = "loaded"});
   ht_track_thread_start(WORKER, &(HtThreadStart){MAIN, MOCK_IN_MAIN, MOCK_WORKER_ADDRESS, "mock"});
   ht_track_thread_lwp(WORKER, 4243);
   ht_track_thread_named(WORKER, "w\"1");

   at_ms(250);
   allocate(WORKER, MOCK_IN_WORKER, BLOCK(2), 5000); /* the peak: 6,300 bytes */
   release(WORKER, BLOCK(2));
   release(WORKER, BLOCK(0));
   allocate(WORKER, MOCK_IN_WORKER, BLOCK(3), 40);

   at_ms(260);
   resize(WORKER, MOCK_IN_WORKER, BLOCK(3), BLOCK(4), 70); /* lost */
   ht_mappings_map(WORKER, 1 << 30, 1 << 20, true, false);
   ht_verb_run_line(HT_NO_SLOT, "status json", print);
   ht_track_thread_end(WORKER);

   at_ms(300);
   mock_stack = MOCK_IN_MAIN;
   ht_pools_annotate(MAIN, HT_MALLOCLIKE_BLOCK, (const uintptr_t[]){BLOCK(1) + 16, 100});
   ht_pools_annotate(MAIN, HT_FREELIKE_BLOCK, (const uintptr_t[]){BLOCK(1) + 16});
   ht_track_bad_free(MAIN, "free", BLOCK(1) + 8);
   if (ht_clo.leak_check)
      ht_leaks_search(NULL);
   ht_track_finish(HT_WRITE_EXIT, 0);
   return 0;
}
