/* Reads what a pointer from the program points to, and survives a bad one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_CLIENT_MEMORY_H
#define HT_TOOL_HOST_CLIENT_MEMORY_H

#include "pub_tool_basics.h"

/* Each is False if the program couldn't do the same without a fault. */
Bool ht_client_read(void* to, Addr from, SizeT szB);
Bool ht_client_write(Addr to, const void* from, SizeT szB);

/* Copies a string, cut where `room` or the readable memory ends. False if none of it is readable.
 */
Bool ht_client_string(HChar* to, Addr from, SizeT room);

#endif
