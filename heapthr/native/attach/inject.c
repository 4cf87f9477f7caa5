/* One routine does it all, in one borrowed thread (routine.h).
 *
 * 1. It takes the loader's lock, if that comes free soon, and makes two empty files.
 * 2. At the first meeting we take copies of their descriptors. One becomes the shared memory. The
 *    other gets the agent, for a program that can't see our installation.
 * 3. It loads the agent and calls it, and puts back errno and the pending message of dlerror.
 * 4. At the second meeting we read the outcome, and give the thread back.
 *
 * Without us at the first meeting, it only tidies up. The program makes and opens every file
 * itself, with its own rights and in its own namespaces.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/inject.h"
#include "engine/base/format.h"
#include "native/attach/safe_place.h"
#include "native/attach/routine.h"
#include "native/attach/seccomp.h"
#include "native/attach/stubs.h"
#include "native/shared.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)

enum { SEARCH_US = 3000000, RUN_US = 5000000, LOCK_NS = 5000000, TEXT_szB = 256 };

typedef struct {
   HtTarget* target;
   int pidfd;
   const char* agent;
   const char* file; /* for the copy, in a program that has no /proc; or NULL */
   HtPrepare* prepare;
   HtShared* shared;

   HtRoutine routine;
   uintptr_t first_meeting, second_meeting, copy_path, message;
   HtRoutineCell errno_at, dlerror_at, is_busy, memfd, copy_fd, goes, entry, outcome;
} Injection;

/*--- The program's view of files ---*/

static const char* in_root(const HtTarget* target, const char* path)
{
   static char whole[PATH_MAX + 32];
   ht_format_into(whole, sizeof whole, "/proc/%d/root%s", target->tracee.pid, path);
   return whole;
}

/* What dlopen tries before the copy, or NULL. */
static const char* first_name(const Injection* in)
{
   struct stat ours, theirs;
   if (in->target->has_agent)
      return HT_AGENT_NAME;
   return stat(in->agent, &ours) == 0 && stat(in_root(in->target, in->agent), &theirs) == 0 &&
                ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino
             ? in->agent
             : NULL;
}

static const char* file_for_copy(const HtTarget* target)
{
   static const char* const folders[] = {"/tmp", "/dev/shm", "/var/tmp", "/run"};
   struct statfs mount;
   if (target->has_agent ||
       (statfs(in_root(target, "/proc"), &mount) == 0 && mount.f_type == PROC_SUPER_MAGIC))
      return NULL;
   const char* folder = "";
   for (size_t i = 0; !*folder && i < HT_COUNT_OF(folders); i++)
      if (statfs(in_root(target, folders[i]), &mount) == 0 &&
          !(mount.f_flags & (ST_RDONLY | ST_NOEXEC)))
         folder = folders[i];
   return ht_format("%s/%llx-" HT_AGENT_NAME, folder, (unsigned long long)ht_monotonic_us());
}

/*--- The routine ---*/

#define CELL(value) ht_routine_cell(&in->routine, (uint64_t)(value))
#define TEXT(text) CELL(ht_routine_data(&in->routine, text, strlen(text) + 1))
#define STEP(...) ht_routine_step(&in->routine, (HtStep){__VA_ARGS__})

/* Under the loader's lock, a slow dlopen of another thread can't prolong the pause. */
static void write_opening(Injection* in)
{
   struct timespec limit;
   clock_gettime(CLOCK_REALTIME, &limit);
   limit.tv_sec += (limit.tv_nsec + LOCK_NS) / 1000000000;
   limit.tv_nsec = (limit.tv_nsec + LOCK_NS) % 1000000000;
   const HtRoutineCell create = CELL(SYS_memfd_create),
                       flags = CELL(MFD_CLOEXEC | MFD_ALLOW_SEALING);
   STEP(.result = in->errno_at = CELL(0), .function = CELL(in->target->errno_location));
   STEP(.result = in->is_busy = CELL(0), .function = CELL(in->target->timed_lock),
        .arguments = {CELL(in->target->loader_lock),
                      CELL(ht_routine_data(&in->routine, &limit, sizeof limit))});
   STEP(.result = in->memfd = CELL(-1), .function = create,
        .arguments = {TEXT(HT_MEMFD_NAME), flags});
   in->copy_fd = CELL(-1);
   if (in->file)
      STEP(.result = in->copy_fd, .function = CELL(SYS_openat),
           .arguments = {CELL(AT_FDCWD), TEXT(in->file),
                         CELL(O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC), CELL(0700)});
   else if (!in->target->has_agent)
      STEP(.result = in->copy_fd, .function = create, .arguments = {TEXT(HT_AGENT_NAME), flags});
}

static void write_loading(Injection* in)
{
   const HtTarget* target = in->target;
   const HtRoutineCell goes = in->goes, entry = in->entry = CELL(0), handle = CELL(0),
                       error = CELL(0);
   const HtRoutineCell dlopen = CELL(target->dlopen), dlerror = CELL(target->dlerror);
   const HtRoutineCell now = CELL(RTLD_NOW);
   const char* name = first_name(in);
   in->copy_path = ht_routine_data(&in->routine, NULL, TEXT_szB);
   in->message = ht_routine_data(&in->routine, NULL, TEXT_szB);
   if (name)
      STEP(.when = goes, .result = handle, .function = dlopen, .arguments = {TEXT(name), now});
   if (!target->has_agent)
      STEP(.when = goes, .unless = handle, .result = handle, .function = dlopen,
           .arguments = {CELL(in->copy_path), now});
   STEP(.when = handle, .result = entry, .function = CELL(target->dlsym),
        .arguments = {handle, TEXT("heapthr_agent_attach")});
   STEP(.when = entry, .result = in->outcome = CELL(0), .function = entry,
        .arguments = {in->memfd, CELL(target->loader_lock)});
   STEP(.when = goes, .result = error, .function = dlerror);
   STEP(.when = error, .function = CELL(target->snprintf),
        .arguments = {CELL(in->message), CELL(TEXT_szB), TEXT("%s"), error});
   STEP(.when = error, .function = dlerror); /* frees the message */
}

static void write_routine(Injection* in, uintptr_t copy_function)
{
   write_opening(in);
   in->first_meeting = ht_routine_meeting(&in->routine);

   const HtRoutineCell goes = in->goes = CELL(0), copy = CELL(copy_function);
   const HtRoutineCell old_errno = CELL(CELL(0)), errno_szB = CELL(sizeof errno);
   const HtRoutineCell old_message = CELL(CELL(0)), message = in->dlerror_at = CELL(0);
   const HtRoutineCell pointer_szB = CELL(in->target->dlerror_offset ? sizeof(void*) : 0);
   STEP(.when = goes, .function = copy, .arguments = {old_errno, in->errno_at, errno_szB});
   STEP(.when = goes, .function = copy, .arguments = {old_message, message, pointer_szB});
   STEP(.when = goes, .function = copy, .arguments = {message, CELL(CELL(0)), pointer_szB});
   write_loading(in);
   STEP(.when = goes, .function = copy, .arguments = {message, old_message, pointer_szB});
   STEP(.when = goes, .function = copy, .arguments = {in->errno_at, old_errno, errno_szB});

   STEP(.unless = in->is_busy, .function = CELL(in->target->unlock),
        .arguments = {CELL(in->target->loader_lock)});
   STEP(.function = CELL(SYS_close), .arguments = {in->memfd});
   STEP(.function = CELL(SYS_close), .arguments = {in->copy_fd});
   if (in->file)
      STEP(.function = CELL(SYS_unlink), .arguments = {TEXT(in->file)});
   in->second_meeting = ht_routine_meeting(&in->routine);
}

/*--- The meetings ---*/

/* Our copy of a descriptor that the routine has made, or a negated errno. */
static int take_descriptor(const Injection* in, HtRoutineCell cell)
{
   struct stat file;
   const int theirs = (int)ht_routine_get(&in->routine, cell);
   const int fd = theirs < 0 ? theirs : (int)ht_system(SYS_pidfd_getfd, in->pidfd, theirs, 0);
   if (fd < 0 || (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_size == 0))
      return fd;
   close(fd);
   return -EBADF;
}

/* dlopen knows a library by its name, so the spelling is one that the program's own memfds don't
 * have. If this fails, the installed agent may still do; if not, dlopen tells. */
static void hand_over_copy(const Injection* in)
{
   char path[TEXT_szB];
   const int from = open(in->agent, O_RDONLY | O_CLOEXEC), to = take_descriptor(in, in->copy_fd);
   while (sendfile(to, from, NULL, INT_MAX / 2) > 0)
      continue;
   close(from);
   close(to);
   if (in->file)
      ht_format_into(path, sizeof path, "%s", in->file);
   else
      ht_format_into(path, sizeof path, "/proc/thread-self/fd/../fd/%d",
                     (int)ht_routine_get(&in->routine, in->copy_fd));
   ht_tracee_write(&in->target->tracee, in->copy_path, path, strlen(path) + 1);
}

static bool has_loader_to_itself(const Injection* in)
{
   pthread_mutex_t lock;
   return (int)ht_routine_get(&in->routine, in->is_busy) == 0 &&
          ht_tracee_read(&in->target->tracee, in->target->loader_lock, &lock, sizeof lock) &&
          lock.__data.__count == 1;
}

static const char* let_go_on(Injection* in)
{
   const int memfd = take_descriptor(in, in->memfd);
   if (memfd < 0)
      return ht_format("no memory can be shared with it: %s. That takes Linux 5.6, and two free "
                       "descriptors in the program.",
                       strerror(-memfd));
   in->shared = in->prepare(memfd);
   close(memfd);
   if (!in->shared)
      return "the shared memory can't be made. Check ulimit -f and ulimit -v.";
   if (!in->target->has_agent)
      hand_over_copy(in);
   ht_routine_set(&in->routine, in->dlerror_at,
                  ht_routine_get(&in->routine, in->errno_at) +
                     (uint64_t)in->target->dlerror_offset);
   ht_routine_set(&in->routine, in->goes, true);
   return NULL;
}

static const char* read_outcome(const Injection* in)
{
   char message[TEXT_szB] = "";
   const int error = (int)ht_routine_get(&in->routine, in->outcome);
   ht_tracee_read(&in->target->tracee, in->message, message, sizeof message - 1);
   for (char* c = message; *c; c++)
      *c = *c < ' ' ? '?' : *c;
   if (strstr(message, "static TLS"))
      return "its libraries have used up the static thread-local storage, and the agent needs a "
             "little. Start it with GLIBC_TUNABLES=glibc.rtld.optional_static_tls=4096, or with "
             "heapthr --native.";
   if (!ht_routine_get(&in->routine, in->entry))
      return ht_format(
         "it could not load the agent (%s). It must be able to read %s, or have /proc, "
         "or a /tmp that it may write to and run code from.",
         message, in->agent);
   if (error == EBUSY)
      return "heapthr is recording it already. End that recording, or ask it with heapthr_control.";
   if (error == EPROTO)
      return "it can't map the shared memory, or holds the agent of another version of heapthr. "
             "Use that version, or restart the program.";
   return error ? ht_format("the agent could not start in it: %s. Start it with heapthr --native "
                            "instead.",
                            strerror(error))
                : NULL;
}

/* With no refusal and no shared memory, it is worth another try. */
static const char* borrow(Injection* in, HtHold* hold)
{
   static const char stuck[] = "a thread that was to load the agent is waiting for a lock, or the "
                               "program has ended. The thread goes on by itself. Try again.";
   HtRoutine* routine = &in->routine;
   const uintptr_t copy_function = ht_stub_in(hold->tracee, ht_stub_copy);
   if (!copy_function || !ht_routine_begin(routine, hold))
      return "its code or its registers can't be changed. Start it with heapthr --native instead.";
   write_routine(in, copy_function);
   const uint64_t deadline_us = ht_monotonic_us() + RUN_US;
   if (!ht_routine_start(routine) || !ht_routine_meet(routine, in->first_meeting, deadline_us))
      return hold->state == HT_HOLD_HELD && ht_monotonic_us() < deadline_us ? NULL : stuck;
   const char* refusal = has_loader_to_itself(in) ? let_go_on(in) : NULL;
   if (!ht_routine_meet(routine, in->second_meeting, deadline_us))
      return refusal ?: !in->shared || HT_LOAD(in->shared->started) ? NULL : stuck;
   if (in->shared)
      refusal = read_outcome(in);
   ht_routine_return(routine);
   return refusal;
}

const char* ht_inject(HtTarget* target, int pidfd, const char* agent, HtPrepare* prepare)
{
   static Injection in;
   in = (Injection){.target = target, .pidfd = pidfd, .agent = agent, .prepare = prepare};
   in.file = file_for_copy(target);
   const char* refusal = ht_seccomp_judge(target, in.file != NULL);
   const uint64_t deadline_us = ht_monotonic_us() + SEARCH_US;
   while (!refusal && !in.shared) {
      HtHold hold;
      const int error = ht_hold_at_safe_place(&target->tracee, &hold, deadline_us);
      if (error == ETIMEDOUT)
         return "for three seconds, no thread was at a safe place: each was in the allocator, the "
                "loader, a signal handler or the middle of libc, or on a small stack. Try again, "
                "or start the program with heapthr --native.";
      if (error)
         return ht_inspect_denial(target->tracee.pid, error);
      refusal = borrow(&in, &hold);
      if (!ht_hold_release(&hold) && !refusal)
         refusal = "a thread of it doesn't stop. Try again.";
   }
   return refusal;
}

#else

const char* ht_inject(HtTarget* target, int pidfd, const char* agent, HtPrepare* prepare)
{
   return "attaching works only on x86-64. Start the program with heapthr --native instead.";
}

#endif
