/* Each step uses a system call that all three platforms have.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/base/descriptors.h"

#include "engine/base/linux.h"

int ht_open(int folder, const char* path, int flags, int mode)
{
   return ht_hide_descriptor(
      ht_call(__NR_openat, folder, path, flags | O_CLOEXEC | O_NOCTTY | O_LARGEFILE, mode));
}

uint64_t ht_file_digest(int fd)
{
   static uint8_t bytes[16384];
   uint64_t digest = 1;
   long n = ht_call(__NR_lseek, fd, 0, SEEK_SET);
   while (n >= 0 && (n = ht_call(__NR_read, fd, bytes, sizeof bytes)) > 0)
      for (long i = 0; i < n; i++)
         digest = (digest ^ (digest >> 32) ^ bytes[i]) * 0x9E3779B97F4A7C15u;
   return n == 0 ? digest : 0;
}

void ht_close(int* fd)
{
   if (*fd >= 0)
      ht_call(__NR_close, *fd);
   *fd = -1;
}

static bool await(int fd, short events, int timeout_ms)
{
   struct pollfd wanted = {.fd = fd, .events = events};
   long seconds_and_ns[2] = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
   long result;
   /* The kernel leaves the rest of the time there. */
   while ((result = ht_call(__NR_ppoll, &wanted, 1, seconds_and_ns)) == -EINTR)
      continue;
   return result > 0;
}

bool ht_await_input(int fd, int timeout_ms)
{
   return await(fd, POLLIN, timeout_ms);
}

bool ht_await_output(int fd, int timeout_ms)
{
   return await(fd, POLLOUT, timeout_ms);
}

uint64_t ht_stopwatch_us(void)
{
   static long seconds_and_ns[2]; /* stands still if a seccomp filter forbids the call */
   ht_call(__NR_clock_gettime, CLOCK_MONOTONIC, seconds_and_ns);
   return (uint64_t)seconds_and_ns[0] * 1000000 + (uint64_t)seconds_and_ns[1] / 1000;
}

uint32_t ht_effective_user(void)
{
#ifdef __NR_geteuid32
   return (uint32_t)ht_call(__NR_geteuid32);
#else
   return (uint32_t)ht_call(__NR_geteuid);
#endif
}
