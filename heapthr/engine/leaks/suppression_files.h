/* Reads the Memcheck:Leak entries of Valgrind's suppression files. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_SUPPRESSION_FILES_H
#define HT_LEAKS_SUPPRESSION_FILES_H

#include "engine/model/containers.h"

typedef struct {
   enum { HT_ANY_FRAMES, HT_BY_FUNCTION, HT_BY_OBJECT, HT_BY_SOURCE } kind;
   const char* glob;
   uint32_t line; /* with HT_BY_SOURCE, or 0 for any */
} HtFramePattern;

typedef struct {
   const char *name, *file;
   uint32_t line;                      /* of its name */
   uint32_t classes;                   /* a set of HtLeakClass */
   HT_VECTOR(HtFramePattern) patterns; /* innermost first */
   uint64_t blocks, bytes;             /* that it suppressed in the latest search */
} HtSuppression;

typedef HT_VECTOR(HtSuppression) HtSuppressions;

/* Adds the file's entries, and skips those of other tools and kinds. Returns NULL, or a sentence
 * that says what is wrong, and where. `path` must last for the whole run. */
char* ht_suppression_file_read(const char* path, HtSuppressions* entries);

#endif
