/* The shared memory, and system calls.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* A file that could shrink would let either side crash the other. */
enum { SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL };

bool (*ht_system_allows)(long number, const uintptr_t arguments[6]);

long ht_system_call(long number, long a, long b, long c, long d, long e, long f)
{
   if (HT_LOAD(ht_system_allows) && !ht_system_allows(number, (uintptr_t[]){a, b, c, d, e, f}))
      return -EPERM;
   const int saved = errno;
   long result = syscall(number, a, b, c, d, e, f);
   if (result == -1)
      result = -errno;
   errno = saved;
   return result;
}

/* Growing a memfd counts against the limit on file sizes, and would raise SIGXFSZ. */
static bool size_is_allowed(void)
{
   uint64_t limits[2];
   return ht_system(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, limits) < 0 ||
          limits[0] >= sizeof(HtShared);
}

int ht_shared_init(int fd)
{
   const uint32_t version = HT_PROTOCOL_VERSION;
   long result = size_is_allowed() ? ht_system(SYS_ftruncate, fd, sizeof(HtShared)) : -EFBIG;
   if (result >= 0)
      result = ht_system(SYS_write, fd, &version, sizeof version);
   return (int)(result < 0 ? result : ht_system(SYS_fcntl, fd, F_ADD_SEALS, SEALS));
}

int ht_shared_create(void)
{
   const int fd = (int)ht_system(SYS_memfd_create, HT_MEMFD_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
   const int error = fd < 0 ? 0 : ht_shared_init(fd);
   if (error)
      ht_system(SYS_close, fd);
   return error ?: fd;
}

HtShared* ht_shared_map(int fd)
{
   const long seals = ht_system(SYS_fcntl, fd, F_GET_SEALS);
   if (seals < 0 || (seals & SEALS) != SEALS ||
       ht_system(SYS_lseek, fd, 0, SEEK_END) != (long)sizeof(HtShared))
      return NULL;
   const long start =
      ht_system(SYS_mmap, NULL, sizeof(HtShared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
   if (start <= 0)
      return NULL;
   if (((HtShared*)start)->version == HT_PROTOCOL_VERSION)
      return (HtShared*)start;
   ht_system(SYS_munmap, start, sizeof(HtShared));
   return NULL;
}

bool ht_shared_is_abandoned(HtShared* shared)
{
   return HT_LOAD(shared->state) != HT_RECORDING ||
          (HT_LOAD(shared->collector) & FUTEX_OWNER_DIED) || !HT_LOAD(shared->version);
}

socklen_t ht_abstract_address(struct sockaddr_un* address, const char name[HT_SOCKET_NAME_szB])
{
   const size_t length = strnlen(name, HT_SOCKET_NAME_szB);
   *address = (struct sockaddr_un){.sun_family = AF_UNIX};
   memcpy(address->sun_path + 1, name, length);
   return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

void ht_pass_descriptor(struct msghdr* message, HtRights* rights, int fd)
{
   memset(rights, 0, sizeof *rights);
   rights->header.cmsg_len = CMSG_LEN(sizeof fd);
   rights->header.cmsg_level = SOL_SOCKET;
   rights->header.cmsg_type = SCM_RIGHTS;
   memcpy(CMSG_DATA(&rights->header), &fd, sizeof fd);
   message->msg_control = rights;
   message->msg_controllen = sizeof *rights;
}

/* The exact clock takes a system call on some machines, and elsewhere an instruction that seccomp's
 * strict mode forbids. The coarse one takes neither. */
uint64_t ht_monotonic_ns(void)
{
   struct timespec now;
   const bool is_exact =
      !HT_LOAD(ht_system_allows) ||
      ht_system_allows(SYS_clock_gettime, (uintptr_t[6]){CLOCK_MONOTONIC, (uintptr_t)&now});
   clock_gettime(is_exact ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE, &now);
   return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t ht_monotonic_us(void)
{
   return ht_monotonic_ns() / 1000;
}

void ht_futex_wait(uint32_t* word, uint32_t expected, uint64_t most_us)
{
   const struct timespec most = {(time_t)(most_us / 1000000), (long)(most_us % 1000000 * 1000)};
   ht_system(SYS_futex, word, FUTEX_WAIT, expected, &most);
}

void ht_futex_wake(uint32_t* word)
{
   ht_system(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

void ht_ring_doorbell(HtShared* shared)
{
   if (!__atomic_exchange_n(&shared->doorbell, 1, __ATOMIC_SEQ_CST))
      ht_futex_wake(&shared->doorbell);
}
