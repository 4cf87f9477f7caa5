/* The functions of libc that the agent wraps, and the real ones behind them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_WRAPPERS_H
#define HT_AGENT_WRAPPERS_H

#include "native/agent/session.h"

typedef struct {
   const char* name;
   void* wrapper;
   void** real; /* what the wrapper calls; NULL or a stand-in until it is resolved */
} HtWrapper;

/* Every wrapper that HT_WRAPPER has defined. The linker gathers them, and names the two ends. */
extern const HtWrapper __start_ht_wrappers[] __attribute__((visibility("hidden")));
extern const HtWrapper __stop_ht_wrappers[] __attribute__((visibility("hidden")));
#define HT_EACH_WRAPPER(each) \
   for (const HtWrapper* each = __start_ht_wrappers; each != __stop_ht_wrappers; each++)

/* Adds a row to the table that a section holds. real_NAME must be declared. */
#define HT_WRAPPER_ROW(table, name, wrapper)                                               \
   static const HtWrapper row_##name __attribute__((used, aligned(8), section(table))) = { \
      #name, (void*)wrapper, (void**)&real_##name}

/* Begins the definition of an exported wrapper, and declares real_NAME beside it. `stand_in` is the
 * value of real_NAME until it is resolved. */
#define HT_WRAPPER_WITH(stand_in, Result, name, parameters)   \
   static Result wrap_##name parameters;                      \
   static Result(*real_##name) parameters = stand_in;         \
   HT_EXPORT Result exported_##name parameters __asm__(#name) \
      __attribute__((alias("wrap_" #name)));                  \
   HT_WRAPPER_ROW("ht_wrappers", name, wrap_##name);          \
   static Result wrap_##name parameters
#define HT_WRAPPER(Result, name, parameters) HT_WRAPPER_WITH(NULL, Result, name, parameters)

/* In a wrapper. Asking for its frame also makes the compiler give it one. */
#define HT_FRAME __builtin_frame_address(0)
#define HT_CALLER __builtin_return_address(0)

/* Sets each real function to the next one of its name after the agent, in the loader's order. Does
 * nothing the second time. ht_session calls it. */
void ht_wrappers_resolve(void);
/* For an attach, which has set the real functions by itself. */
void ht_wrappers_adopt(void);

/* The real function behind a wrapper. dlsym may give another wrapper: see patches.h. */
void* ht_real_function(const char* name);

/* Whether the real malloc is libc's. */
extern bool ht_allocator_is_libc;
/* Whether the real malloc, calloc, realloc and free are known to call no wrapper of an allocator.
 * That holds for libc's and jemalloc's. */
extern bool ht_malloc_is_closed;

/* Whether this is code of the agent, or of an allocator other than libc's. */
bool ht_is_allocator_code(const void* code);

/* A real function, for a wrapper that may be the agent's first call. */
#define HT_REAL(name) (ht_wrappers_resolve(), real_##name)

#endif
