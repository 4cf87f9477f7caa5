/* The kernel's symbols are read at the first chain, which takes some 50 ms. A profile gets their
 * names, and none of their addresses.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/kernel/chains.h"

#include "engine/model/containers.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HANDLES_FAULT = HT_IN_MLOCK + 1, TAKES_SAMPLE, UNJUDGED };

/* A system call's own function may end in a jump, and so be missing from a chain. */
static const struct {
   const char* pattern;
   uint8_t meaning;
} known[] = {
   {"*exc_page_fault", HT_IN_FAULT},   {"page_fault", HT_IN_FAULT},
   {"do_page_fault", HT_IN_FAULT},     {"do_mem_abort", HT_IN_FAULT},
   {"*sys_mmap*", HT_IN_MMAP},         {"vm_mmap_pgoff", HT_IN_MMAP},
   {"*sys_munmap", HT_IN_MUNMAP},      {"__vm_munmap", HT_IN_MUNMAP},
   {"*sys_mremap", HT_IN_MREMAP},      {"*sys_brk", HT_IN_BRK},
   {"*sys_madvise", HT_IN_MADVISE},    {"do_madvise", HT_IN_MADVISE},
   {"*sys_mprotect", HT_IN_MPROTECT},  {"do_mprotect_pkey", HT_IN_MPROTECT},
   {"*sys_mlock*", HT_IN_MLOCK},       {"do_mlock", HT_IN_MLOCK},
   {"handle_mm_fault", HANDLES_FAULT}, {"*_perf_sw_event", TAKES_SAMPLE},
};

typedef struct {
   uint64_t start;
   uint32_t name;   /* its place in `names` */
   uint8_t meaning; /* of `known`, or 0 */
} Function;

static HT_VECTOR(Function) functions;
static HT_VECTOR(char) names;

/* Returns the name of the next function in the file, or NULL. */
static const char* next_function(FILE* file, uint64_t* start)
{
   static char line[1024];
   while (fgets(line, sizeof line, file)) {
      char* rest;
      *start = strtoull(line, &rest, 16);
      if (rest[0] == ' ' && rest[1] && strchr("tTwW", rest[1]) && rest[2] == ' ') {
         /* The compiler's copies of a function, such as f.isra.0, are that function. */
         rest[3 + strcspn(rest + 3, ".\t\n")] = '\0';
         return rest + 3;
      }
   }
   return NULL;
}

bool ht_chains_can_be_named(void)
{
   uint64_t start = 0;
   FILE* file = fopen("/proc/kallsyms", "re");
   if (!file)
      return false;
   const bool has_address = next_function(file, &start) && start != 0;
   fclose(file);
   return has_address;
}

static int lowest_first(const void* a, const void* b)
{
   const Function *first = a, *second = b;
   return (first->start > second->start) - (first->start < second->start);
}

static void read_functions(void)
{
   *ht_push(functions) = (Function){0};
   *ht_push(names) = '\0';
   FILE* file = fopen("/proc/kallsyms", "re");
   if (!file)
      return;
   uint64_t start;
   bool is_sorted = true;
   for (const char* name; (name = next_function(file, &start));) {
      if (ht_starts_with(name, "__pfx_")) /* padding before a function */
         continue;
      is_sorted &= start >= functions.at[functions.n - 1].start;
      *ht_push(functions) = (Function){start, (uint32_t)names.n, UNJUDGED};
      do
         *ht_push(names) = *name;
      while (*name++);
   }
   fclose(file);
   if (!is_sorted)
      ht_sort(functions.at, functions.n, sizeof *functions.at, lowest_first);
}

static const Function* function_at(uint64_t ip)
{
   Function* function = functions.at;
   for (size_t n = functions.n; n > 1; n -= n / 2)
      function += function[n / 2].start <= ip ? n / 2 : 0;
   if (function->meaning == UNJUDGED) {
      function->meaning = HT_NOT_ON_MEMORY;
      for (size_t i = 0; i < HT_COUNT_OF(known); i++)
         if (fnmatch(known[i].pattern, names.at + function->name, 0) == 0)
            function->meaning = known[i].meaning;
   }
   return function;
}

HtKernelStack ht_stack_of_work(HtKernelWork work)
{
   static const char* const titles[] = {NULL,        "(page fault)", "(mmap)",
                                        "(munmap)",  "(mremap)",     "(brk)",
                                        "(madvise)", "(mprotect)",   "(mlock)"};
   static HtKernelStack stacks[HT_COUNT_OF(titles)];
   if (!stacks[work])
      stacks[work] = ht_kernel_stack_of((HtKernelCall){0, ht_text_of(titles[work])});
   return stacks[work];
}

/* The time that the kernel takes to sample a fault is heapthr's cost, and is left out. */
HtChain ht_chain_of(const uint64_t* ips, size_t n_ips)
{
   if (functions.n == 0)
      read_functions();
   HtChain chain = {0};
   while (n_ips-- > 0) {
      const Function* function = function_at(ips[n_ips] - (n_ips > 0));
      if (function->meaning == TAKES_SAMPLE)
         return (HtChain){0};
      chain.is_handling |= function->meaning == HANDLES_FAULT;
      if (!chain.work && function->meaning && function->meaning < HANDLES_FAULT) {
         chain.work = function->meaning;
         chain.stack = ht_stack_of_work(chain.work);
      }
      if (chain.work && function->name)
         chain.stack =
            ht_kernel_stack_of((HtKernelCall){chain.stack, ht_text_of(names.at + function->name)});
   }
   return chain;
}
