/* A process that we may trace, seen through /proc: its memory and its loaded objects.
 * Nothing here stops it, and nothing that it holds is trusted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_TRACEE_H
#define HT_ATTACH_TRACEE_H

#include "engine/model/containers.h"
#include "native/common/dynamic.h"

#define HT_LIBC "libc.so.6"
#define HT_LOADER "ld-linux-x86-64.so.2"

enum { HT_MOST_SEGMENTS = 32 };

typedef struct {
   HtDynamic dynamic;
   uintptr_t header; /* the address of its ELF header */
   size_t n_segments;
   ElfW(Phdr) segments[HT_MOST_SEGMENTS];
} HtTraceeObject;

typedef struct {
   int pid;
   int memory;                        /* a descriptor */
   HT_VECTOR(HtTraceeObject) objects; /* in the loader's order, so the executable is first */
   uintptr_t stubs;                   /* see stubs.h */
} HtTracee;

/* Returns 0 or an errno. It takes the same rights as ptrace. The tracee must not move afterwards.
 */
int ht_tracee_open(HtTracee* tracee, int pid);
void ht_tracee_close(HtTracee* tracee);

/* An HtReadMemory. */
bool ht_tracee_read(const void* tracee, uintptr_t address, void* to, size_t szB);
/* Also to a page that is read-only. */
bool ht_tracee_write(const HtTracee* tracee, uintptr_t address, const void* from, size_t szB);

/* Fills `objects` anew. */
void ht_tracee_list_objects(HtTracee* tracee);
const HtTraceeObject* ht_tracee_object_named(const HtTracee* tracee, const char* soname);
const ElfW(Phdr) * ht_object_segment(const HtTraceeObject* object, uint32_t type);
/* The loaded segment that holds `address`, or NULL. */
const ElfW(Phdr) * ht_object_segment_at(const HtTraceeObject* object, uintptr_t address);

#endif
