/* A share is what one part, such as a site, held when a whole, such as the process, had its peak.
 *
 * A new peak visits none of the parts. A peak's height only rises, so it serves as the peak's
 * stamp. While a share's stamp differs from that height, the part hasn't changed since the peak,
 * and its share is what it holds now. Its first change saves both the share and the stamp.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_SHARES_H
#define HT_MODEL_SHARES_H

#include "engine/host/port.h"

/* A stamp that equals no peak. */
#define HT_UNSTAMPED UINT64_MAX

typedef struct {
   uint64_t stamp, bytes;
} HtShare;

/* The share of `peak` that a part has, which holds `live_bytes` now. */
static inline uint64_t ht_share_of(HtShare share, uint64_t peak, uint64_t live_bytes)
{
   return share.stamp == peak ? share.bytes : live_bytes;
}

/* Call this before the part's `live_bytes` change. */
static inline void ht_share_save(HtShare* share, uint64_t peak, uint64_t live_bytes)
{
   if (share->stamp != peak)
      *share = (HtShare){peak, live_bytes};
}

/* Call this before a live block of `szB` moves to another part. The block takes its share along if
 * the part that it leaves hasn't changed since the peak. */
static inline void ht_share_move(HtShare from, HtShare* to, uint64_t peak, uint64_t to_live_bytes,
                                 uint64_t szB)
{
   ht_share_save(to, peak, to_live_bytes);
   if (from.stamp != peak)
      to->bytes += szB;
}

#endif
