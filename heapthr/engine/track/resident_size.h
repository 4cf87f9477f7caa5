/* The size of the resident set as the kernel gives it, and the note for when that stands far above
 * the heap.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_RESIDENT_SIZE_H
#define HT_TRACK_RESIDENT_SIZE_H

#include "engine/formats/records.h"

/* Reads the size if that is due. A recorder that leaves the program its own process calls this
 * often, with the present time, even if it is still reporting earlier events. */
void ht_resident_size_tick(uint64_t present_us);

/* Before a write: reads the size once more, except at a checkpoint, and sets or withdraws the
 * note. */
void ht_resident_size_refresh(HtWriteReason reason);

/* The name to give ht_process_open for a file of /proc about the program's memory, such as "smaps".
 * Once the main thread has ended, that is in another thread's folder. It lasts until the next call.
 * NULL if the program has ended. */
const char* ht_memory_file_name(const char* file);

#endif
