/* System calls for the writers. Each returns a negated errno on failure.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_STORE_DESCRIPTORS_H
#define HT_ENGINE_STORE_DESCRIPTORS_H

#include "tool/compat.h"
#include "engine/host/port.h"

/* What the vki headers lack. The values are those of x86 and arm64. */
enum {
   HT_ENAMETOOLONG = 36,
   HT_EOPNOTSUPP = 95,
   HT_ENETUNREACH = 101,
   HT_ECONNRESET = 104,
   HT_ETIMEDOUT = 110,
   HT_ECONNREFUSED = 111,
   HT_EHOSTUNREACH = 113,
   HT_EINPROGRESS = 115,
   HT_EDQUOT = 122,
   HT_POLLOUT = 4,
   HT_O_NOCTTY = 0400,
   HT_O_CLOEXEC = 02000000,
   HT_O_PATH = 010000000,
#if defined(VGA_arm64) || defined(VGA_arm)
   HT_O_NOFOLLOW = 0100000,
   HT_O_TMPFILE = 020040000,
#else
   HT_O_NOFOLLOW = 0400000,
   HT_O_TMPFILE = 020200000,
#endif
};

static inline Word ht_result(SysRes result)
{
   return sr_isError(result) ? -(Word)sr_Err(result) : (Word)sr_Res(result);
}

/* Moves a new descriptor, if there is room, to where the program can neither see nor close it. An
 * error passes through. */

/* Opens a hidden descriptor, which an exec closes. `folder` is one too, or VKI_AT_FDCWD. */
Int ht_open(Int folder, const HChar* path, Int flags, Int mode);
/* Closes it, unless it is negative, and leaves it -1. */
void ht_close(Int* fd);

/* Whether any of the events came in time. */
Bool ht_await(Int fd, Short events, Int timeout_ms);

/* For a positive errno. */

/* A formatted string that the caller gives to ht_free. */
__attribute__((format(printf, 1, 2))) HChar* ht_format(const HChar* format, ...);

#endif
