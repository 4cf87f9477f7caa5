/* All arithmetic is on integers, so that the program's floating-point flags stay as they are.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/sampler.h"

#include "engine/model/sampling.h"

typedef unsigned __int128 Wide;

/* A fraction is a multiple of 2^-32. */
#define ONE ((uint64_t)1 << 32)

static uint64_t mixed(uint64_t word)
{
   word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9u;
   word = (word ^ word >> 27) * 0x94D049BB133111EBu;
   return word ^ word >> 31;
}

/* By SplitMix64. */
static uint64_t random_fraction(void)
{
   return mixed(ht_self.sampler.random += 0x9E3779B97F4A7C15u) >> 32;
}

/* An exponential variate, by von Neumann's method: a falling run of random fractions that starts at
 * x has an odd length with the chance e^-x. */
static uint64_t random_distance(uint64_t mean_szB)
{
   for (uint64_t whole = 0;; whole++) {
      const uint64_t first = random_fraction();
      bool is_odd = true;
      for (uint64_t last = first, next; (next = random_fraction()) < last; last = next)
         is_odd = !is_odd;
      if (is_odd)
         return whole * mean_szB + first * mean_szB / ONE;
   }
}

/* A block with a sample point has a chance of 1 - e^-x, a little above one in its weight. This
 * drops the excess. */
static bool survives_thinning(uint64_t szB, uint64_t mean_szB)
{
   const uint64_t span = szB + 1, x = span * ONE / mean_szB;
   uint64_t series = ONE; /* (1 - e^-x) / x */
   for (unsigned term = 14; term >= 2; term--)
      series = ONE - (uint64_t)((Wide)x * series / ONE) / term;
   const uint64_t spans = ht_sample_weight(szB, mean_szB) * span;
   return (Wide)random_fraction() * series * spans < (Wide)mean_szB * ONE * ONE;
}

/* `near_szB` never exceeds the mean, so the quick test skips no large block. */
bool ht_sampler_takes(size_t szB)
{
   const uint64_t mean_szB = ht_settings.sample_szB;
   HtSampler* sampler = &ht_self.sampler;
   if (szB >= mean_szB)
      return true;
   if (!sampler->random) {
      sampler->random = mixed(mixed(ht_monotonic_us()) ^ ht_gate.pid * ONE ^ ht_self.slot);
      sampler->far_szB = random_distance(mean_szB);
   }
   const uint64_t distance = sampler->near_szB + sampler->far_szB;
   const bool is_hit = distance <= szB;
   const uint64_t left_szB = is_hit ? random_distance(mean_szB) : distance - szB - 1;
   const uint64_t near_szB = HT_MIN(left_szB, mean_szB);
   sampler->near_szB = near_szB;
   sampler->far_szB = left_szB - near_szB;
   return is_hit && survives_thinning(szB, mean_szB);
}
