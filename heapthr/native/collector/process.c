/* The collector is not the program's parent, so it learns all this from a pidfd and from /proc.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/process.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/frames/libraries.h"
#include "engine/model/containers.h"
#include "engine/track/family.h"
#include "native/collector/proc.h"
#include "native/collector/ring.h"
#include "native/collector/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

HtProcess ht_native_process = {.recorder = HT_NATIVE, .slot_limit = HT_SPARE_SLOT + 1};

static HtHandles program = {.pidfd = -1, .folder = -1, .lock = -1};

/* Reads a small file as a string. False if it is empty or can't be read. */
static bool read_small(int folder, const char* name, char* text, size_t room)
{
   return ht_read_text_and_close(openat(folder, name, O_RDONLY | O_CLOEXEC), text, room);
}

/*--- Handles ---*/

/* /proc may belong to an outer pid namespace, where the process has another number. */
static int pid_in_proc(int pid, int pidfd)
{
   char path[64], text[512];
   ht_format_into(path, sizeof path, "/proc/self/fdinfo/%d", pidfd);
   const char* line = read_small(AT_FDCWD, path, text, sizeof text) ? strstr(text, "\nPid:") : NULL;
   return line ? atoi(line + strlen("\nPid:")) : pid;
}

HtHandles ht_handles_open(int pid, int parent_pid)
{
   const int pidfd = (int)HT_MAX(ht_call(SYS_pidfd_open, pid, 0), -1);
   const int proc_pid = pid_in_proc(pid, pidfd);
   const int folder = ht_lwp_open(proc_pid, ".", O_PATH | O_DIRECTORY);
   return (HtHandles){pid, parent_pid, pidfd, folder, -1, proc_pid};
}

void ht_handles_close(HtHandles* handles)
{
   ht_close(&handles->pidfd);
   ht_close(&handles->folder);
   ht_close(&handles->lock);
}

void ht_handles_watch_memory(HtHandles* handles, int memfd)
{
   char path[32];
   ht_format_into(path, sizeof path, "/proc/self/fd/%d", memfd);
   if (flock(memfd, LOCK_EX | LOCK_NB) == 0)
      handles->lock = open(path, O_RDWR | O_CLOEXEC);
}

bool ht_handles_memory_is_gone(const HtHandles* handles)
{
   return handles->lock >= 0 && flock(handles->lock, LOCK_SH | LOCK_NB) == 0;
}

void ht_process_start(HtHandles handles)
{
   struct timespec now;
   clock_gettime(CLOCK_REALTIME, &now);
   ht_native_process.start_unix_us = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
   ht_native_process.start_monotonic_us = ht_monotonic_us();
   ht_native_process.folder = getcwd(NULL, 0);
   program = handles;
}

void ht_process_replace(HtHandles handles)
{
   ht_handles_close(&program);
   program = handles;
}

const HtHandles* ht_process_handles(void)
{
   return &program;
}

HtWords ht_process_read_words(const HtHandles* handles, const char* name)
{
   HT_VECTOR(char) text = {0};
   HT_VECTOR(const char*) words = {0};
   char piece[4096];
   const int fd = openat(handles->folder, name, O_RDONLY | O_CLOEXEC);
   for (ssize_t length; fd >= 0 && (length = read(fd, piece, sizeof piece)) > 0;)
      for (ssize_t i = 0; i < length; i++)
         *ht_push(text) = piece[i];
   if (fd >= 0)
      close(fd);
   if (text.n == 0 || text.at[text.n - 1] != '\0')
      *ht_push(text) = '\0';
   for (size_t at = 0; at < text.n; at += strlen(text.at + at) + 1)
      *ht_push(words) = text.at + at;
   return (HtWords){words.at, words.n};
}

/* The arguments may have changed before the first look, which shows if the program's name is no
 * longer a word's end. Before the agent has started, they are the launcher's. */
void ht_process_notice_title(void)
{
   static bool has_changed;
   const HtWords command = ht_native_process.command;
   char words[2 * HT_TITLE_szB];
   const int fd = HT_LOAD(ht_shared->started) ? ht_process_open("cmdline") : -1;
   const size_t szB = ht_read_and_close(fd, words, sizeof words);
   if (szB == 0 || ht_handles_memory_is_gone(&program))
      return;
   static char first[sizeof words];
   static size_t first_szB;
   if (first_szB == 0) {
      const char* name = ht_last_component(command.at[0]);
      has_changed = !memmem(words, szB, name, strlen(name) + 1);
      memcpy(first, words, first_szB = szB);
   }
   has_changed |= szB != first_szB || memcmp(first, words, szB) != 0;
   if (has_changed)
      ht_track_title(words, szB);
}

/*--- For the engine ---*/

const HtProcess* ht_process(void)
{
   return &ht_native_process;
}

int ht_process_pid(void)
{
   return program.pid;
}

int ht_process_parent_pid(void)
{
   return program.parent_pid;
}

/* The collector was started with the program's environment. */
const char* ht_process_getenv(const char* name)
{
   return getenv(name);
}

/* After an exec, the files would tell of the next program. */
int ht_process_open(const char* name)
{
   if (!ht_native_process.attached && ht_handles_memory_is_gone(&program))
      return -ESRCH;
   const int fd = openat(program.folder, name, O_RDONLY | O_CLOEXEC);
   return fd < 0 ? -errno : fd;
}

bool ht_process_thread_name(uint32_t lwp, char name[HT_KERNEL_NAME_szB])
{
   char path[32], line[HT_KERNEL_NAME_szB + 1];
   ht_format_into(path, sizeof path, "task/%u/comm", lwp);
   /* After an exec, the name is the next program's. */
   if (!read_small(program.folder, path, line, sizeof line) || ht_handles_memory_is_gone(&program))
      return false;
   line[strlen(line) - 1] = '\0';
   strcpy(name, line);
   return true;
}

bool ht_process_allocator_is_seen(void)
{
   return HT_LOAD(ht_shared->started);
}

/*--- Its end ---*/

enum { STATE_FIELD = 3, FLAGS_FIELD = 9, THREADS_FIELD = 20, WAITS_FIELD = 35, STATUS_FIELD = 52 };

/* A field of /proc/PID/stat by its number in proc(5), or -1. The state comes as its letter. */
static long stat_field(int number)
{
   char text[2048];
   read_small(program.folder, "stat", text, sizeof text);
   const char* field = ht_stat_field(text, number);
   return !field ? -1 : number == STATE_FIELD ? *field : atol(field);
}

bool ht_process_has_ended(void)
{
   if (program.pidfd >= 0)
      return poll(&(struct pollfd){program.pidfd, POLLIN, 0}, 1, 0) > 0;
   if (program.folder < 0)
      return ht_call(SYS_kill, program.pid, 0) == -ESRCH;
   const long state = stat_field(STATE_FIELD);
   return state < 0 || (state == 'Z' && stat_field(THREADS_FIELD) <= 1);
}

bool ht_process_is_ending(void)
{
   enum { IS_EXITING = 4 };
   const long flags = stat_field(FLAGS_FIELD);
   return (flags > 0 && (flags & IS_EXITING)) || ht_process_has_ended();
}

/* From Linux 6.15, a pidfd keeps the status of a process that its parent has waited for. */
static int status_from_pidfd(void)
{
   enum { WANTS_STATUS = 8 };
   struct {
      uint64_t mask, cgroup;
      uint32_t ids[11];
      int32_t status;
   } info = {.mask = WANTS_STATUS};
   const bool is_told =
      ioctl(program.pidfd, _IOC(_IOC_READ | _IOC_WRITE, 0xFF, 11, sizeof info), &info) == 0;
   return is_told && (info.mask & WANTS_STATUS) ? info.status : -1;
}

/* /proc has the status until the parent has waited. Without the right to see it, it reads as 0;
 * WAITS_FIELD then does too, which tells that from a true 0. */
int ht_process_wait_status(void)
{
   for (int tries = 0; tries < 20; tries++) {
      const long of_zombie = stat_field(STATUS_FIELD);
      if (of_zombie > 0 || (of_zombie == 0 && stat_field(WAITS_FIELD) > 0))
         return (int)of_zombie;
      const int status = status_from_pidfd();
      if (status >= 0)
         return status;
      usleep(1000);
   }
   return -1;
}

/* A main thread that has ended before the others shows no descriptors at all. */
bool ht_process_has_dropped_stderr(void)
{
   struct stat ours, theirs;
   if (program.folder < 0 || fstat(STDERR_FILENO, &ours) != 0)
      return false;
   if (fstatat(program.folder, "fd/2", &theirs, 0) != 0)
      return errno == ENOENT && !ht_process_is_ending();
   return ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino;
}
