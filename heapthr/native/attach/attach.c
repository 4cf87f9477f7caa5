/* The order of an attach, and what ends its recording.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/attach.h"
#include "engine/base/format.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "native/attach/inject.h"
#include "native/collector/arguments.h"
#include "native/collector/collect.h"
#include "native/collector/executable.h"
#include "native/collector/older_threads.h"
#include "native/collector/proc.h"
#include "native/collector/watcher.h"
#include "native/shared.h"
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

static void refuse_if(const char* refusal)
{
   if (!refusal)
      return;
   ht_message("heapthr: can't attach to %d: %s\n", ht_arguments.attach_pid, refusal);
   exit(1);
}

static HtShared* prepare(int memfd)
{
   HtHandles handles = *ht_process_handles();
   HtShared* shared = ht_shared_init(memfd) == 0 ? ht_collect_map(&handles, memfd) : NULL;
   if (shared) {
      ht_process_start(handles);
      ht_collect_open(shared);
   }
   return shared;
}

static void end_recording(int fd)
{
   ht_collect_stop(HT_WRITE_REQUEST, 0);
}

static void end_after(uint64_t duration_us)
{
   const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
   const struct itimerspec once = {
      .it_value = {(time_t)(duration_us / 1000000), (long)(duration_us % 1000000 * 1000)}};
   timerfd_settime(timer, 0, &once, NULL);
   ht_watch(timer, end_recording);
}

/* Blocked from the start, so that none comes while a thread of the program is held. Ctrl-Z stays
 * blocked, since a collector that stands still makes the program wait. */
static int take_ending_signals(void)
{
   sigset_t signals;
   sigemptyset(&signals);
   sigaddset(&signals, SIGINT);
   sigaddset(&signals, SIGTERM);
   sigaddset(&signals, SIGHUP);
   const int fd = signalfd(-1, &signals, SFD_CLOEXEC);
   sigaddset(&signals, SIGTSTP);
   sigprocmask(SIG_BLOCK, &signals, NULL);
   signal(SIGPIPE, SIG_IGN);
   signal(SIGXFSZ, SIG_IGN);
   return fd;
}

/* A server that writes a title over its arguments fills their rest with NULs, each of which reads
 * as an empty word. A single one at the end is more likely an argument, as in `--save ""`. */
static HtWords without_padding(HtWords words)
{
   size_t n = words.n;
   while (n > 1 && words.at[n - 1][0] == '\0')
      n--;
   return (HtWords){words.at, words.n - n > 1 ? n : words.n};
}

void ht_attach(const char* agent)
{
   static HtTarget target;
   const int pid = ht_arguments.attach_pid;
   const HtHandles program = ht_handles_open(pid, atoi(ht_lwp_status(pid, "PPid:")));
   if (ht_handles_proc_is_foreign(&program))
      refuse_if("/proc is that of another pid namespace. Mount this one's own, as unshare "
                "--mount-proc does, or attach from the outer namespace.");
   refuse_if(ht_inspect(&target, pid, agent));

   ht_native_process.attached = true;
   ht_native_process.command = without_padding(ht_process_read_words(&program, "cmdline"));
   ht_process_start(program);
   ht_collect_start_engine();
   ht_older_threads_list(pid);
   ht_note_set("attached", "The program was already running, so these figures cover only "
                           "what it allocated after the attach. Older blocks are not counted.");
   char executable[32];
   ht_format_into(executable, sizeof executable, "/proc/%d/exe", pid);
   ht_executable_note_allocator(executable);

   const int signals = take_ending_signals();
   refuse_if(ht_inject(&target, program.pidfd, agent, prepare));
   ht_tracee_close(&target.tracee);
   ht_watch(signals, end_recording);
   if (ht_arguments.duration_us)
      end_after(ht_arguments.duration_us);
   if (ht_clo.verbosity > 0)
      ht_message("heapthr: attached to %d. Ctrl-C ends the recording; the program goes on.\n", pid);
   ht_collect_run();
}
