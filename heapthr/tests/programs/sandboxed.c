/* Programs that confine themselves, or wait where Valgrind can't. Status 77 says that the machine
 * doesn't allow a scenario.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

ALLOCATOR(before)
ALLOCATOR(after)

#ifndef SYS_unlink
#define SYS_unlink SYS_unlinkat
#endif

#define NEED(condition) ((condition) ? (void)0 : _exit(77))
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define KILL BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define FORBID(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), KILL

/* As libseccomp does: by the newer call, where there is one. */
#define INSTALL(...)                                                         \
   do {                                                                      \
      struct sock_filter steps[] = {LOAD(nr), __VA_ARGS__, ALLOW};           \
      struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};      \
      CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);                    \
      NEED(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0 || \
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);        \
   } while (0)

static void* work(void* unused)
{
   after(10000000);
   usleep(150000);
   return unused;
}

/* Calls that the program doesn't need, and that a write can do without. */
static void forbid_trifles(void)
{
   before(1000);
   INSTALL(FORBID(unlinkat), FORBID(linkat), FORBID(readlinkat), FORBID(prctl), FORBID(ppoll),
           FORBID(unlink), FORBID(faccessat), FORBID(ioctl), FORBID(memfd_create), FORBID(socket),
           FORBID(mknodat));
   in_thread(work, NULL);
   int status;
   if (fork() == 0)
      _exit(!before(10));
   CHECK(wait(&status) > 0 && status == 0);
}

/* Allocates a byte at each of 2^depth stacks. */
static __attribute__((noinline)) void branch_out(int depth)
{
   static volatile int n_returns;
   if (depth == 0) {
      after(1);
   } else {
      branch_out(depth - 1);
      branch_out(depth - 1);
   }
   n_returns++;
}

/* The native agent gives memory back as its table of stacks grows. */
static void forbid_madvise(void)
{
   INSTALL(FORBID(madvise));
   branch_out(12);
}

/* At exit, the native agent counts the threads in /proc. */
static void forbid_stat(void)
{
#ifdef SYS_newfstatat
   INSTALL(FORBID(newfstatat));
#endif
   after(4096);
}

/* It looks at an argument: files may be opened, but not for writing. */
static void* forbid_writing(void* unused)
{
   before(1000);
   INSTALL(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 4), LOAD(args[2]),
           BPF_STMT(BPF_ALU | BPF_AND | BPF_K, O_ACCMODE),
           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, O_RDONLY, 1, 0), KILL);
   return work(unused);
}

static void forbid_writing_in_all(void)
{
   forbid_writing(NULL);
}

static void forbid_writing_in_one_thread(void)
{
   in_thread(forbid_writing, NULL);
}

/* Each worker is pid 1, and has a child that is pid 2. All six are alive at once. */
static void pid_namespaces(void)
{
   int gate[2], ready[2];
   char byte;
   CHECK(pipe(gate) == 0 && pipe(ready) == 0);
   for (int i = 1; i <= 3; i++) {
      const long child = syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
      NEED(child >= 0);
      if (child > 0)
         continue;
      close(gate[1]);
      after(i * 100000 + (fork() == 0));
      CHECK(write(ready[1], "", 1) == 1 && read(gate[0], &byte, 1) == 0);
      wait(NULL);
      exit(0);
   }
   for (int i = 0; i < 6; i++)
      CHECK(read(ready[0], &byte, 1) == 1);
   close(gate[1]);
   for (int status; wait(&status) > 0;)
      CHECK(status == 0);
}

static void keep_a_little(void)
{
   after(1000);
}

/* The test has made a folder of the working folder's name inside the jail. */
static void enter_jail(void)
{
   before(10000000);
   NEED(chroot("jail") == 0 && chdir("/") == 0);
   after(1000);
}

static void cover_folder(void)
{
   char folder[4096];
   NEED(unshare(CLONE_NEWNS) == 0 && mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) == 0);
   NEED(getcwd(folder, sizeof folder) && mount("none", folder, "tmpfs", 0, NULL) == 0);
   after(1000);
}

/* Nothing was submitted, so nothing completes. */
static void wait_on_ring(void)
{
   const long ring = syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
   NEED(ring >= 0);
   before(1000);
   syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0);
}

int main(int argc, char** argv)
{
   SCENARIO(forbid_trifles);
   SCENARIO(forbid_madvise);
   SCENARIO(forbid_stat);
   SCENARIO(forbid_writing_in_all);
   SCENARIO(forbid_writing_in_one_thread);
   SCENARIO(pid_namespaces);
   SCENARIO(keep_a_little);
   SCENARIO(enter_jail);
   SCENARIO(cover_folder);
   SCENARIO(wait_on_ring);
   return 1;
}
