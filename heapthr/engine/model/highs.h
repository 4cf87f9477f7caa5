/* The highest live bytes of the process and of each thread record in every interval: the time from
 * one snapshot to the next. From these a report gets the peak of any window.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_HIGHS_H
#define HT_MODEL_HIGHS_H

#include "engine/host/port.h"

/* A level is the live bytes of the process or of one thread record. These are its maxima in the
 * current interval and phase. The interval lies within the phase, and that within the run, so one
 * comparison settles the usual case of no new maximum. */
typedef struct {
   uint64_t interval, interval_time_us;
   uint64_t phase;          /* see phases.h */
   uint64_t before_phase;   /* the run's peak when this phase began */
   uint64_t interval_start; /* the level when this interval began */
} HtMaxima;

extern HtMaxima ht_process_maxima;

/* Returns whether the level is the highest of the phase. */
static inline bool ht_maxima_raise(HtMaxima* maxima, uint64_t live_bytes, uint64_t now_us)
{
   if (live_bytes <= maxima->interval)
      return false;
   maxima->interval = live_bytes;
   maxima->interval_time_us = now_us;
   if (live_bytes <= maxima->phase)
      return false;
   maxima->phase = live_bytes;
   return true;
}

enum { HT_WHOLE_PROCESS = INT32_MAX };

/* What a level did in an interval. */
typedef struct {
   uint32_t record; /* its id, or HT_WHOLE_PROCESS */
   uint64_t start, end;
   uint64_t high, time_us; /* its highest value, and when it first had it */
   uint64_t at_high;       /* its value when the process was first at its highest */
} HtHigh;

/* The records that changed, in order of id, and last the process. The owner frees `at`. */
typedef struct {
   HtHigh* at;
   size_t n;
} HtHighs;

/* The highs of the current interval, so far. */
HtHighs ht_highs_so_far(void);
void ht_highs_start_interval(void);

/* Makes `later` cover both of two neighbouring intervals, and empties `earlier`. */
void ht_highs_absorb(HtHighs* later, HtHighs* earlier);

#endif
