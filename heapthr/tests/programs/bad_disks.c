/* Keeps 1000 bytes and writes the profile, spoils the place where it goes, writes three times more,
 * and keeps another 2000 bytes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include "heapthr.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>

ALLOCATOR(keep)

static void write_profile(void)
{
   HEAPTHR_WRITE;
}

static void nothing(void)
{
}

static void remove_folder(void)
{
   CHECK(unlink("out/profile") == 0 && rmdir("out") == 0);
}

static void fill_disk(void)
{
   static char page[4096];
   int fd = open("out/filling", O_CREAT | O_WRONLY, 0600);
   while (write(fd, page, sizeof page) > 0) {
   }
}

static void make_read_only(void)
{
   CHECK(mount(NULL, "out", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) == 0);
}

static void limit_file_size(void)
{
   CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) == 0);
}

static void use_every_descriptor(void)
{
   while (dup(0) >= 0) {
   }
}

static void change_user(void)
{
   CHECK(setgid(65534) == 0 && setuid(65534) == 0);
}

static void change_root(void)
{
   CHECK(chroot("out") == 0);
}

static void wait_for_input(void)
{
   puts("ready");
   fflush(stdout);
   getchar();
}

static void fork_a_child(void)
{
   if (fork() == 0)
      _exit(0);
   wait(NULL);
}

static void exec_after_work(void)
{
   if (fork() == 0) {
      keep(100000);
      execl("/bin/true", "true", NULL);
   }
   wait(NULL);
}

static int spoil(int argc, char** argv)
{
   SCENARIO(nothing);
   SCENARIO(remove_folder);
   SCENARIO(fill_disk);
   SCENARIO(make_read_only);
   SCENARIO(limit_file_size);
   SCENARIO(use_every_descriptor);
   SCENARIO(change_user);
   SCENARIO(change_root);
   SCENARIO(wait_for_input);
   SCENARIO(fork_a_child);
   SCENARIO(exec_after_work);
   return 1;
}

int main(int argc, char** argv)
{
   keep(1000);
   write_profile();
   CHECK(spoil(argc, argv) == 0);
   for (int i = 0; i < 3; i++)
      write_profile();
   keep(2000);
   return 0;
}
