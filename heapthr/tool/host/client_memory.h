/* Follows a pointer from the program, and survives a bad one. client_memory.c also answers
 * ht_memory_read.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOST_CLIENT_MEMORY_H
#define HT_TOOL_HOST_CLIENT_MEMORY_H

#include "engine/host/memory.h"

#include "pub_tool_basics.h"
#include "pub_tool_aspacemgr.h"

/* False if the program couldn't do the same without a fault. */
Bool ht_client_write(Addr to, const void* from, SizeT szB);
/* Copies a string, cut where `room` or the readable memory ends. False if none of it is readable.
 */
Bool ht_client_string(HChar* to, Addr from, SizeT room);

/* For memory that is known to be the program's, and no device. False if the copy faults. */
Bool ht_client_copy(void* to, const void* from, SizeT szB);
/* Call before copies that may follow the program's death by a fault. */
void ht_client_restore_fault_handler(void);

Bool ht_is_device(const NSegment* segment);

#endif
