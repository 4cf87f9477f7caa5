/* Host interface 3 of 5: stacks, and the names of addresses.
 *
 * The engine asks about a code address once, mostly at a write. By then its library may be unloaded
 * and the program gone. Each string that a call returns need only last until that function's next
 * call: the engine copies what it keeps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_HOST_SYMBOLS_H
#define HT_HOST_SYMBOLS_H

#include "engine/host/process.h"

/*--- Stacks ---*/

/* Stacks count up densely from 1. 0 is the stack with no frames. Equal stacks should have equal
 * numbers, since a site is made for each. */
typedef uint32_t HtStack;

/* Says which objects were loaded. Within one epoch, an address has one meaning. */
typedef uint32_t HtEpoch;

/* From the allocator's caller outward. The recorder's own frames are left out, and so is the
 * start-up code below main. */
typedef struct {
   const uintptr_t* ips; /* a caller's is its return address less 1; valid for the whole run */
   uint32_t n_ips;
   HtEpoch epoch; /* to name the frames by */
   bool cut;      /* it had more frames than --num-callers */
} HtStackFrames;

HtStackFrames ht_stack_frames(HtStack stack);
/* One more than the highest stack. */
uint32_t ht_stack_count(void);
/* The stack that is left of this one without its `n_dropped` innermost frames. */
HtStack ht_stack_without_innermost(HtStack stack, uint32_t n_dropped);

/* The stack of the event that the recorder is reporting, or 0 if it has none. The engine asks only
 * when it needs one, and may ask twice: the Valgrind tool unwinds now, and a recorder that reports
 * after the fact returns the number that came with the event. With `in_script` the thread has
 * script frames, and the host should leave out the frames of the interpreter. */
HtStack ht_stack_of_event(HtSlot slot, bool in_script);

/* Shows a stack through ht_show, a line for each frame, below a warning. */
void ht_stack_show(HtStack stack);

/*--- Code ---*/

/* The epoch of the event that is being reported. */
HtEpoch ht_symbols_epoch(void);

/* A program or library, as it was when it was loaded. */
typedef struct {
   const char* path;     /* NULL for no object */
   const char* build_id; /* in lower-case hexadecimal, or NULL */
   uint64_t mtime_s;     /* 0 if unknown */
   /* Tells apart files with no build ID that were written to one path within a second. 0 if
    * unknown, or if there is a build ID. */
   uint64_t version;
} HtObjectFile;

typedef struct {
   HtObjectFile object;
   uintptr_t offset; /* as the object's own symbols count; without an object, the address */
} HtLocation;

HtLocation ht_symbols_locate(HtEpoch epoch, uintptr_t ip);

/* One of the functions that an address lies in, and the source line within that function. */
typedef struct {
   const char* function; /* demangled, without a symbol version; NULL if unknown */
   const char* file;     /* with its folder; NULL if unknown */
   uint32_t line;        /* 0 if unknown */
} HtLevel;

/* The functions inlined at an address, innermost first, and last the real one. Never empty. */
typedef struct {
   const HtLevel* at;
   uint32_t n;
} HtLevels;

/* May be slow. */
HtLevels ht_symbols_levels_at(HtEpoch epoch, uintptr_t ip);
/* The real function alone, from the symbol table. NULL if unknown. */
const char* ht_symbols_function_at(HtEpoch epoch, uintptr_t ip);
/* The same as the table spells it: mangled, and with its version if it has one there. */
const char* ht_symbols_symbol_at(HtEpoch epoch, uintptr_t ip);

/* Opens the program's /tmp/perf-PID.map to read, without waiting for a pipe. Negative if it can't.
 */
int ht_symbols_open_perf_map(void);

/*--- Data, for the leak search ---*/

/* Where the global variable that holds this address starts, or 0 if none does. */
uintptr_t ht_symbols_variable_start(uintptr_t address);
/* Its demangled name. Asked only where the call above found one. */
const char* ht_symbols_variable_name(uintptr_t address);

/* Visits each object that is loaded now. `path` is spelled as in the object's regions.
 * `load_bias` is what the loader added to the object's own addresses. */
void ht_symbols_each_object(void (*visit)(const char* path, uintptr_t load_bias,
                                          uintptr_t bss_start, size_t bss_szB));

#endif
