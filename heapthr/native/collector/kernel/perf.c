/* Each processor has two events for each thread that ran at the start, and later threads inherit
 * them. The first samples every page fault. The second is a clock that samples the kernel's stack,
 * or where that is forbidden, the end of every fault.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/kernel/perf.h"

#include "engine/host/process.h"
#include "engine/model/containers.h"
#include "native/collector/filter_probe.h"
#include "native/collector/kernel/buffers.h"
#include "native/collector/proc.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A system call's first, second and fourth argument, which a sample has in register order. */
#if defined(__x86_64__)
#define ARGUMENTS (1ull << PERF_REG_X86_DI | 1ull << PERF_REG_X86_SI | 1ull << PERF_REG_X86_R10)
enum { SECOND_ARGUMENT, FIRST_ARGUMENT, FOURTH_ARGUMENT };
#else
#define ARGUMENTS \
   (1ull << PERF_REG_ARM64_X0 | 1ull << PERF_REG_ARM64_X1 | 1ull << PERF_REG_ARM64_X3)
enum { FIRST_ARGUMENT, SECOND_ARGUMENT, FOURTH_ARGUMENT };
#endif

/* What every record that we read starts with. */
typedef struct {
   struct perf_event_header header;
   uint32_t pid, lwp;
   uint64_t time_ns;
   uint64_t rest[];
} Record;

/* The two events differ in the fields that they ask for, so a sample's size tells whose it is. */
enum { FAULT_szB = sizeof(Record) + sizeof(uint64_t), FAULT_END_szB = sizeof(Record) };

/* A tick this shortly before a fault's sample was in the way into that fault. */
enum { LONGEST_FAULT_ENTRY_NS = 50000 };

static HT_VECTOR(int) events;
static HT_VECTOR(HtPerfSample) heap; /* the earliest is first */
static uint32_t program;
static uint64_t n_lost;

/* A tick in a fault that may not have begun yet, while we look at the next record. */
static HtPerfSample early_tick;

/*--- Opening ---*/

static struct perf_event_attr attributes(HtSight sight, bool is_second)
{
   struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                  .size = sizeof attr,
                                  .config = PERF_COUNT_SW_PAGE_FAULTS,
                                  .sample_period = 1,
                                  .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                  .inherit = true,
                                  .exclude_kernel = sight == HT_SEES_USER_FAULTS,
                                  .exclude_hv = true,
                                  .sample_id_all = true,
                                  .use_clockid = true,
                                  .clockid = CLOCK_MONOTONIC,
                                  .watermark = true,
                                  .wakeup_watermark = HT_BUFFER_WAKEUP_szB};
   if (!is_second) {
      attr.sample_type |= PERF_SAMPLE_ADDR;
   } else if (sight == HT_SEES_KERNEL_STACKS) {
      attr.config = PERF_COUNT_SW_CPU_CLOCK;
      attr.sample_period = HT_TICK_NS;
      attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER;
      attr.sample_regs_user = ARGUMENTS;
      attr.exclude_user = attr.exclude_callchain_user = true;
   } else {
      attr.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
      attr.context_switch = true;
   }
   return attr;
}

/* Before Linux 5.13 a forked child inherits the event too, and its records are skipped. */
static int open_event(struct perf_event_attr attr, int lwp, int cpu)
{
   long fd = -1;
   errno = EINVAL;
#ifdef PERF_ATTR_SIZE_VER7
   attr.inherit_thread = true;
   fd = syscall(SYS_perf_event_open, &attr, lwp, cpu, -1, PERF_FLAG_FD_CLOEXEC);
   attr.inherit_thread = false;
#endif
   if (fd < 0 && errno == EINVAL)
      fd = syscall(SYS_perf_event_open, &attr, lwp, cpu, -1, PERF_FLAG_FD_CLOEXEC);
   return fd < 0 ? -errno : (*ht_push(events) = (int)fd);
}

static void close_events(void)
{
   while (events.n > 0)
      close(events.at[--events.n]);
}

/* Returns 0 or an errno. A processor's first event has the buffer, and its others write there. */
static int open_events(HtLwps lwps, HtSight sight)
{
   HT_VECTOR(int) firsts = {0};
   int error = 0;
   for (int cpu = 0, n_cpus = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < n_cpus && !error; cpu++) {
      const size_t n_before = events.n;
      for (size_t i = 0; i < 2 * lwps.n && !error; i++) {
         const int fd = open_event(attributes(sight, i % 2), lwps.at[i / 2], cpu);
         /* A thread may have ended, and a processor be offline. */
         error = fd < 0 && fd != -ESRCH && fd != -ENODEV ? -fd : 0;
      }
      if (events.n > n_before)
         *ht_push(firsts) = events.at[n_before];
   }
   if (!error && firsts.n == 0)
      error = ESRCH;
   /* Here EPERM means that no more memory may be locked. */
   if (!error && (error = ht_buffers_open(firsts.at, firsts.n)) == EPERM)
      error = ENOMEM;
   for (size_t i = 0, n_seen = 0; i < events.n && !error; i++) {
      if (n_seen < firsts.n && events.at[i] == firsts.at[n_seen])
         n_seen++;
      else
         ioctl(events.at[i], PERF_EVENT_IOC_SET_OUTPUT, firsts.at[n_seen - 1]);
   }
   if (error)
      close_events();
   ht_free(firsts.at);
   return error;
}

static void try_the_call(void)
{
   ht_call(SYS_perf_event_open, 0, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

HtSight ht_perf_open(int pid, int* error)
{
   close_events();
   ht_buffers_forget();
   heap.n = n_lost = 0;
   program = (uint32_t)pid;
   *error = EPERM;
   if (ht_filter_punishes(try_the_call))
      return HT_SEES_NOTHING;
   /* Only after an attach are there other threads yet. */
   HtLwps lwps = ht_process()->attached ? ht_lwps_of(pid) : (HtLwps){0};
   if (lwps.n == 0)
      *ht_push(lwps) = pid;
   HtSight sight = ht_chains_can_be_named() ? HT_SEES_KERNEL_STACKS : HT_SEES_ALL_FAULTS;
   if ((*error = open_events(lwps, sight)))
      *error = open_events(lwps, sight = HT_SEES_USER_FAULTS);
   ht_free(lwps.at);
   return *error ? HT_SEES_NOTHING : sight;
}

/*--- In order of time ---*/

static void add(HtPerfSample sample)
{
   size_t place = heap.n;
   for ((void)ht_push(heap); place > 0 && heap.at[(place - 1) / 2].time_ns > sample.time_ns;
        place = (place - 1) / 2)
      heap.at[place] = heap.at[(place - 1) / 2];
   heap.at[place] = sample;
}

bool ht_perf_has_sample(uint64_t until_ns)
{
   return heap.n > 0 && heap.at[0].time_ns <= until_ns;
}

bool ht_perf_take(uint64_t until_ns, HtPerfSample* sample)
{
   if (!ht_perf_has_sample(until_ns))
      return false;
   *sample = heap.at[0];
   const HtPerfSample last = heap.at[--heap.n];
   size_t place = 0;
   for (size_t child; (child = 2 * place + 1) < heap.n; place = child) {
      child += child + 1 < heap.n && heap.at[child + 1].time_ns < heap.at[child].time_ns;
      if (last.time_ns <= heap.at[child].time_ns)
         break;
      heap.at[place] = heap.at[child];
   }
   heap.at[place] = last;
   return true;
}

/*--- Reading ---*/

static void add_early_tick(const HtPerfSample* next_fault)
{
   if (!early_tick.stack)
      return;
   if (next_fault && next_fault->lwp == early_tick.lwp &&
       next_fault->time_ns - early_tick.time_ns < LONGEST_FAULT_ENTRY_NS)
      early_tick.address = next_fault->address;
   add(early_tick);
   early_tick.stack = 0;
}

/* The record goes on with the chain's length, a word that marks it as the kernel's, the chain, the
 * kind of registers, and those. */
static void read_tick(const Record* record, HtPerfSample tick)
{
   const uint64_t n_words = record->rest[0], *registers = record->rest + n_words + 2;
   const HtChain chain = n_words ? ht_chain_of(record->rest + 2, n_words - 1) : (HtChain){0};
   if (!chain.work)
      return;
   tick.kind = HT_PERF_TICK;
   tick.work = chain.work;
   tick.stack = chain.stack;
   if (chain.work != HT_IN_FAULT && registers[-1] != PERF_SAMPLE_REGS_ABI_NONE) {
      const bool maps_file =
         chain.work == HT_IN_MMAP && !(registers[FOURTH_ARGUMENT] & MAP_ANONYMOUS);
      tick.address = registers[FIRST_ARGUMENT];
      tick.szB = maps_file ? 0 : registers[SECOND_ARGUMENT];
   }
   if (chain.work == HT_IN_FAULT && !chain.is_handling)
      early_tick = tick;
   else
      add(tick);
}

static void read_record(const struct perf_event_header* header)
{
   const Record* record = (const void*)header;
   if (header->type == PERF_RECORD_LOST)
      n_lost += ((const uint64_t*)(const void*)header)[2]; /* after the event's id */
   n_lost += header->type == PERF_RECORD_THROTTLE;
   if ((header->type != PERF_RECORD_SAMPLE && header->type != PERF_RECORD_SWITCH) ||
       record->pid != program)
      return;
   HtPerfSample sample = {.time_ns = record->time_ns, .lwp = record->lwp};
   if (header->size == FAULT_szB) {
      sample.address = record->rest[0];
      add_early_tick(&sample);
      add(sample);
   } else if (header->size == FAULT_END_szB) {
      sample.kind = header->type == PERF_RECORD_SAMPLE ? HT_PERF_FAULT_END : HT_PERF_SWITCH;
      add(sample);
   } else {
      add_early_tick(NULL);
      read_tick(record, sample);
   }
}

void ht_perf_fetch(void)
{
   ht_buffers_read(read_record);
   add_early_tick(NULL);
}

uint64_t ht_perf_lost(void)
{
   return n_lost ?: ht_buffers_were_full();
}
