/* The protocol between the agent, a library in the program, and the collector, a process beside it.
 *
 * The two share one HtShared, in a sealed memfd. Its ring is an array of cells. To send an event, a
 * thread adds the number of cells that it needs to `head`. The old value is the event's stamp,
 * which is both its place in the ring and its place in the order of all threads' events. The thread
 * fills the cells, the first one last; that publishes the event. The collector reads in order of
 * stamps, so there is nothing to merge, and a thread needs no buffer of its own.
 *
 * A free is stamped before the real free, an allocation after the real malloc, and a resize at
 * both. So two live blocks never have one address, and every peak is one that the program had.
 *
 * The program can write anything here, at any time. The collector copies before it reads, and
 * checks what it has copied.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_EVENTS_H
#define HT_NATIVE_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Goes up with each change to this file that an older peer would misread. */
enum { HT_PROTOCOL_VERSION = 2 };

/*--- Events ---*/

/* An event has a kind, a thread slot, a `value` of 48 bits, a `number` of 32, and either a `size`
 * of 24 bits or a payload. */
typedef enum {
   /* value: the block; number: a stack, or 0. A size that doesn't fit is a payload of 64 bits. */
   HT_EVENT_ALLOCATE,
   HT_EVENT_FREE,     /* the collector ignores the size of this and the next */
   HT_EVENT_RESIZING, /* before the real call; the thread's next HT_EVENT_RESIZED ends it */
   HT_EVENT_RESIZED,  /* without a block, size is 1 if the old one was freed, and 0 if it stays */

   HT_EVENT_NOTHING, /* fills a cell that couldn't be used */
   HT_EVENT_MORE,    /* a cell of payload */
   /* value: the monotonic clock, in microseconds; number: the nanoseconds over. It holds for what
    * follows. The size is 1 if it was sent only for HT_TIME_AFTER_DELAYS. */
   HT_EVENT_TIME,

   HT_EVENT_THREAD_START, /* number: the creator's stack; payload: HtThreadBirth */
   HT_EVENT_THREAD_NAME,  /* value: its pthread_t, or 0 for the sender; payload: the name */
   HT_EVENT_THREAD_END,   /* payload: its name. Its clean-up may still send a few events */

   HT_EVENT_MAPPING, /* value: an HtMappingCall; number: the stack; payload: HtMapping */

   HT_EVENT_FORK,        /* number: tells this fork from the process's others */
   HT_EVENT_EXEC_FAILED, /* value: 1 if the exec was announced by `execs_bare`, not by a call */
   HT_EVENT_CALL,        /* value: an HtCallKind; number: the reply box; payload: the kind's own */

   /* native/stack_events.h describes these. */
   HT_EVENT_STACK,
   HT_EVENT_OBJECT,
   HT_EVENT_OBJECT_GONE,
   HT_EVENT_UNWIND_CHECK,

   /* native/request_events.h describes these. */
   HT_EVENT_REQUEST,
   HT_EVENT_FRAME,

   /* native/search_events.h describes these. */
   HT_EVENT_NO_ROOT,
   HT_EVENT_CALLER,

   HT_N_EVENT_KINDS
} HtEventKind;

/* A call is an event whose sender waits until the collector has handled it. */
typedef enum {
   HT_CALL_SYNC,       /* does nothing */
   HT_CALL_EXIT,       /* the last write; the reply, if any, is a byte: the status to exit with */
   HT_CALL_EXEC,       /* the reply is the next program's HT_OPTIONS_VARIABLE, if that is traced */
   HT_CALL_RULE,       /* see native/stack_events.h */
   HT_CALL_LIVE_BYTES, /* the reply is those of the sender, in decimal */
   HT_CALL_MAIN,       /* see native/stack_events.h */
   HT_CALL_SEARCH,     /* for lost blocks; payload: the name of its snapshot */
   HT_CALL_UNRECORDED, /* before a traced exec; payload: an HtObstacle in a byte, then the name */
   HT_N_CALL_KINDS
} HtCallKind;

enum { HT_MOST_PAYLOAD_szB = 4096, HT_THREAD_SLOTS = 1 << 16, HT_THREAD_NAME_szB = 16 };

/* A new thread and its creator both send this, so that the thread is known before either goes on.
 * `serial` counts the threads of a slot, and tells the second copy from a new thread. */
typedef struct {
   uint64_t handle;         /* its pthread_t */
   uint64_t start_function; /* 0 if unknown */
   uint64_t sp;             /* near the top of its stack, or 0 */
   uint32_t slot, serial;
   uint32_t creator; /* a slot, or 0 */
   uint32_t lwp;     /* 0 in the creator's copy */
   char inherited_name[HT_THREAD_NAME_szB];
} HtThreadBirth;

typedef enum { HT_MAP, HT_UNMAP, HT_PROTECT, HT_REMAP, HT_SET_BREAK } HtMappingCall;

typedef struct {
   uint64_t start, szB;
   uint64_t old_start, old_szB; /* for HT_REMAP; `old_start` is also the old break */
   uint8_t is_memory;           /* anonymous, or of a file that is nothing but memory */
   uint8_t is_accessible, is_stack;
} HtMapping;

/*--- Cells ---*/

/* `first` holds the value, then the slot. `last` holds, from its lowest bit: the lap, whether there
 * is a payload, the kind, the size or the payload's, and the number. A cell of payload has 15 bytes
 * of it: all but the lowest of `last`. */
typedef struct {
   uint64_t first, last;
} HtCell;

enum { HT_RING_BITS = 18, HT_RING_CELLS = 1 << HT_RING_BITS };
enum { HT_CELL_PAYLOAD_szB = 15, HT_HAS_PAYLOAD = 2, HT_LARGEST_CELL_SIZE = (1 << 24) - 1 };
#define HT_VALUE_MASK (((uint64_t)1 << 48) - 1)

/* A cell is published once its lowest bit is that of its stamp's lap around the ring. */
static inline uint64_t ht_lap_of(uint64_t stamp)
{
   return ~stamp >> HT_RING_BITS & 1;
}

static inline HtCell ht_cell(HtEventKind kind, uint32_t slot, uint64_t value, uint32_t number,
                             uint32_t size)
{
   return (HtCell){(value & HT_VALUE_MASK) | (uint64_t)slot << 48,
                   (uint64_t)number << 32 | (uint64_t)size << 8 | (uint64_t)kind << 2};
}

static inline HtEventKind ht_cell_kind(HtCell cell)
{
   return (HtEventKind)(cell.last >> 2 & 63);
}

static inline uint32_t ht_cell_slot(HtCell cell)
{
   return (uint32_t)(cell.first >> 48);
}

static inline uint64_t ht_cell_value(HtCell cell)
{
   return cell.first & HT_VALUE_MASK;
}

static inline uint32_t ht_cell_number(HtCell cell)
{
   return (uint32_t)(cell.last >> 32);
}

static inline uint32_t ht_cell_size(HtCell cell)
{
   return (uint32_t)cell.last >> 8;
}

/* How many cells the event has that begins with this one. */
static inline uint32_t ht_cell_count(HtCell cell)
{
   return cell.last & HT_HAS_PAYLOAD
             ? 1 + (ht_cell_size(cell) + HT_CELL_PAYLOAD_szB - 1) / HT_CELL_PAYLOAD_szB
             : 1;
}

/*--- The shared memory ---*/

/* The launcher names the memfd in the first. The second holds the options for a traced program,
 * each ended by HT_OPTION_END, and the first of them is the launcher's path. */
#define HT_MEMFD_VARIABLE "HEAPTHR_NATIVE_MEMFD"
#define HT_OPTIONS_VARIABLE "HEAPTHR_NATIVE_OPTIONS"
#define HT_OPTION_END '\037'
/* With this argument, the memfd and the program's parent, the launcher only starts a collector. */
#define HT_COLLECT_ARGUMENT "--collect-for-parent"

enum { HT_MOST_OPTIONS_szB = 16384, HT_REPLY_BOXES = 16, HT_SOCKET_NAME_szB = 64 };

/* The collector writes these before the agent starts. A forked child copies its parent's. */
typedef struct {
   uint32_t num_callers;
   uint32_t sample_szB; /* 0 if every block is sent */
   bool check_unwind;
   bool stacks_of_frees;
   bool times_of_all; /* a mark of the clock before every event */
   bool kernel;       /* --kernel=yes: marks after delays; a forked child awaits its collector */
   bool trace_children;
   bool may_search;    /* for lost blocks: not after an attach, or under --sample */
   bool clears_blocks; /* under --leak-check=yes */
   bool attached;
   uint8_t failure_status; /* to exit with if the collector gives no verdict on leaks; or 0 */
} HtSettings;

/* Bits of `attention`, which a thread looks at before it takes a stamp. A mark of the clock is an
 * HT_EVENT_TIME, and the doorbell is the futex that wakes the collector. */
enum {
   HT_WANTS_TIME = 1,         /* the next sender clears it, and sends a mark of the clock */
   HT_ALWAYS_TIME = 2,        /* as `times_of_all` */
   HT_ASLEEP = 4,             /* the next sender clears it, and rings the doorbell */
   HT_PAUSE = 8,              /* the sender of a block's next event waits while `paused` is set */
   HT_WANTS_TO_TRACE = 16,    /* the next sender clears it, and admits the collector */
   HT_TIME_AFTER_DELAYS = 32, /* as `kernel`: see native/agent/delays.h */
   HT_HOLD_BACK = 64 /* the ring has filled; senders wait until the collector clears this */
};

static inline uint32_t ht_first_attention(const HtSettings* settings)
{
   return HT_WANTS_TIME | (settings->times_of_all ? HT_ALWAYS_TIME
                           : settings->kernel     ? HT_TIME_AFTER_DELAYS
                                                  : 0);
}

typedef enum {
   HT_RECORDING,
   HT_FINISHED, /* by the collector, which has made its last write */
   HT_CUT       /* by the agent, which has given up waiting for the collector */
} HtState;

/* The agent gives up after this long without a change to `pulse`. */
enum { HT_PATIENCE_US = 2000000 };

typedef enum { HT_BOX_FREE, HT_BOX_WAITING, HT_BOX_ANSWERED } HtBoxState;

typedef struct {
   uint32_t state; /* an HtBoxState, and a futex */
   uint32_t szB;
   char text[HT_MOST_OPTIONS_szB];
} HtReplyBox;

/* Processors fetch cache lines in pairs. */
#define HT_OWN_LINE _Alignas(128)

typedef struct {
   uint32_t version;
   HtSettings settings;
   /* The abstract socket to which a forked child sends an HtJoin, with its own memfd. */
   char join_socket[HT_SOCKET_NAME_szB];
   uint64_t join_secret; /* anyone can reach the socket; 0 until it is open */

   HT_OWN_LINE uint64_t head; /* the next stamp */

   /* What every sender reads. A stamp below `limit` can be used without a further look. */
   HT_OWN_LINE uint64_t limit;
   uint32_t attention;

   /* The cell of a stamp below `room` is free, unless it is retired. */
   HT_OWN_LINE uint64_t room;
   uint32_t room_news;   /* a futex for senders that wait; counts their wake-ups */
   uint32_t has_waiters; /* on `room_news` */
   uint32_t doorbell;    /* a futex for the collector: set to 1, to wake it */
   uint32_t pulse;       /* the collector keeps changing it while it is alive */
   uint32_t paused;      /* a futex; set while a leak search waits for events to settle */
   uint32_t program;     /* its pid, as the collector sees it */
   uint32_t state;       /* an HtState */
   uint32_t collector;   /* a robust futex, in which the kernel marks the collector's death */

   /* What the agent tells outside the ring. A bare exec is one of a forked child that has done next
    * to nothing else, and so gets no profile. */
   uint32_t started;        /* it was loaded, and has begun */
   uint32_t execs_bare;     /* the process is in a bare exec */
   uint32_t failed_fork;    /* the number of the latest fork that made no child */
   uint32_t lost_children;  /* forked children that couldn't reach the collector */
   uint32_t has_spawned;    /* it has started a program that isn't traced, with no fork */
   uint64_t waited_us;      /* for room, summed over the threads */
   uint64_t dropped_blocks; /* under --sample, for lack of room: new samples, */
   uint64_t dropped_others; /* and frees of samples or other events */
   uint64_t cut_us;         /* by the monotonic clock */

   /* A thread may stop for good between taking a stamp and publishing. The collector then goes on
    * without its cells, and retires them, since the thread may still write there one day. */
   uint8_t retired[HT_RING_CELLS / 8];

   char child_options[HT_MOST_OPTIONS_szB]; /* HT_OPTIONS_VARIABLE=..., for a spawned program */
   HtReplyBox boxes[HT_REPLY_BOXES];

   HT_OWN_LINE HtCell ring[HT_RING_CELLS];
} HtShared;

typedef struct {
   uint64_t secret;
   uint32_t fork;        /* the number of its HT_EVENT_FORK, or 0 after a raw clone */
   uint32_t slot, lwp;   /* of the thread that lives on */
   uint32_t reserved;    /* 0 */
   uint64_t parent_head; /* the parent's `head`, soon after the fork */
} HtJoin;

#define HT_LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define HT_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

#endif
