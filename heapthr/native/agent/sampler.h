/* Choosing the blocks that --sample records: see engine/model/sampling.h for their chances.
 *
 * Each thread counts its allocated bytes down to its next sample point, so a block that is passed
 * over costs a comparison and a subtraction, in the thread's own memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_SAMPLER_H
#define HT_AGENT_SAMPLER_H

#include "native/agent/session.h"

/* The quick test, for every new block. Always false unless the session samples. */
HT_INLINE bool ht_sampler_skips(size_t szB)
{
   if (szB >= ht_self.sampler.near_szB)
      return false;
   ht_self.sampler.near_szB -= szB + 1;
   return true;
}

/* Whether to record a block that the quick test didn't skip, or wasn't asked about. Only while the
 * session samples. */
bool ht_sampler_takes(size_t szB);

#endif
