/* A session is the time in which the agent records into one HtShared. The first may begin as the
 * program loads, or late in its run. A forked child begins its own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_SESSION_H
#define HT_AGENT_SESSION_H

#include "engine/host/port.h"
#include "native/shared.h"

#define HT_EXPORT __attribute__((visibility("default")))
#define HT_INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__)
#define HT_LARGEST_PAGE_szB 4096
#else
#define HT_LARGEST_PAGE_szB 65536
#endif

/* The gate is the page through which every wrapper finds the session. The kernel zeroes it in every
 * child that doesn't share its parent's memory, however the child was made. So no child can write
 * to its parent's ring. */
typedef struct __attribute__((aligned(HT_LARGEST_PAGE_szB))) {
   uint32_t session; /* counts from 2; 0 before the first, and in a new child */
   /* Equals `session` if that is plain, and is 0 otherwise. A plain session sends every block, and
    * neither checks stacks, clears blocks nor wants the stacks of frees. */
   uint32_t plain_session;
   int pid;
   HtShared* shared;             /* NULL once the session has ended */
   const uint8_t* sample_filter; /* of samples.h, while a session samples */
} HtGate;

extern HtGate ht_gate __attribute__((visibility("hidden")));
extern HtSettings ht_settings;

/* A thread's state for sampler.h. All is 0 at the start of each session. */
typedef struct {
   uint64_t near_szB, far_szB; /* their sum is the distance to the next sample point */
   uint64_t random;
} HtSampler;

/* Small, since a library that is loaded late gets little static thread-local storage. */
typedef struct {
   uint32_t session; /* the latest session that knows of this thread; 1 if none does */
   uint16_t slot;    /* 0 until it has one */
   bool in_allocator, unwinding;
   uint8_t muted; /* while above 0, the thread's allocations are the agent's, and aren't recorded */
   bool in_daemon;
   bool has_context;   /* it has used context.h in this session */
   uint8_t context;    /* the bits of context.h: what to send before the next stack */
   uint32_t fork;      /* the number of the fork that it is in */
   uint32_t last_tick; /* the processor's counter at its last event: see delays.h */
   void* stacks;       /* its memory for stacks.h, or NULL */
   HtSampler sampler;
} HtAgentThread;

extern __thread HtAgentThread ht_self __attribute__((tls_model("initial-exec")));

HtShared* ht_session_enter(void);

/* Where the calling thread's events go, or NULL if none are recorded. The first call in a process
 * starts the agent, and the first in a thread makes the thread known. */
HT_INLINE HtShared* ht_session(void)
{
   return HT_LIKELY(HT_LOAD(ht_gate.session) == ht_self.session) ? HT_LOAD(ht_gate.shared)
                                                                 : ht_session_enter();
}

/* As ht_session, but NULL unless the session is plain and already knows the thread. */
HT_INLINE HtShared* ht_plain_session(void)
{
   return HT_LIKELY(HT_LOAD(ht_gate.plain_session) == ht_self.session) ? HT_LOAD(ht_gate.shared)
                                                                       : NULL;
}

/* As ht_session, but NULL in a child of vfork, and in one of a raw clone that has sent nothing. */
HtShared* ht_session_of_process(void);

/* Begins a session. `shared` is NULL for one that records nothing. False if that can't be done. */
bool ht_session_begin(HtShared* shared, bool is_forked);
/* Ends the session of `shared`, if that is the current one. Threads that are still in an event
 * finish it in memory that nobody reads. */
void ht_session_end(HtShared* shared);
/* The HtShared that a new child has inherited, or NULL. The child must pass it to ht_session_drop.
 */
HtShared* ht_session_inherited(void);
void ht_session_drop(HtShared* shared);

/* Begins a session in a memfd that a collector has prepared, and leaves that open. Returns 0 or an
 * errno, which is EBUSY while another collector records. */
int ht_session_start(int memfd);

#endif
