/* Making and mapping the shared memory, and the few system calls that both of its sides use.
 *
 * Nothing here allocates, takes a lock, changes errno or is a point of cancellation, so the agent
 * may call it from anywhere.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_SHARED_H
#define HT_NATIVE_SHARED_H

#include "native/events.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#define HT_AGENT_NAME "heapthr_agent.so"
#define HT_MEMFD_NAME "heapthr"

/* A system call with up to six arguments. Returns the result, or a negated errno. */
#define ht_system(...) HT_SYSTEM_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define HT_SYSTEM_PADDED(number, a, b, c, d, e, f, ...) \
   ht_system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long ht_system_call(long number, long a, long b, long c, long d, long e, long f);
/* The agent sets this once the program has a seccomp filter. If it says no, ht_system fails with
 * EPERM, and makes no call. So the agent must make no system call through libc's functions. */
extern bool (*ht_system_allows)(long number, const uintptr_t arguments[6]);

/* A memfd of sealed size that holds a blank HtShared and is closed on exec, or a negated errno. */
int ht_shared_create(void);
/* Sizes, fills and seals an empty memfd in the same way. Returns 0, or a negated errno. */
int ht_shared_init(int fd);
/* NULL unless `fd` is such a memfd, of this version of the protocol. */
HtShared* ht_shared_map(int fd);

/* Whether the recording has ended, or its collector has died. Any thread of the program may then
 * map zeros over `shared`, which look like a recording in all but `version`. So that is read last.
 */
bool ht_shared_is_abandoned(HtShared* shared);

/* Fills in the abstract address with this name, and returns its length. */
socklen_t ht_abstract_address(struct sockaddr_un* address, const char name[HT_SOCKET_NAME_szB]);

/* The ancillary data of a message that passes one descriptor. */
typedef union {
   char bytes[CMSG_SPACE(sizeof(int))];
   struct cmsghdr header;
} HtRights;

/* Makes `message` pass `fd`. `rights` must last until the message is sent. */
void ht_pass_descriptor(struct msghdr* message, HtRights* rights, int fd);

uint64_t ht_monotonic_ns(void);
uint64_t ht_monotonic_us(void);

/* Sleeps while `word` holds `expected`, for at most `most_us`. May return early. */
void ht_futex_wait(uint32_t* word, uint32_t expected, uint64_t most_us);
void ht_futex_wake(uint32_t* word);
void ht_ring_doorbell(HtShared* shared);

#endif
