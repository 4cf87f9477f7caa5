/* The syntax of the file's records: objects on `#ht ` lines, and tables in chunks of columns.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_FORMATS_JSON_H
#define HT_ENGINE_FORMATS_JSON_H

#include "engine/formats/sink.h"

#define HT_NULL UINT64_MAX

/* Starts the count of records anew. */
void ht_json_begin(void);
/* Writes the `end` record. */
void ht_json_end(void);

void ht_record_begin(const HChar* kind);
/* The caller writes the value. */
void ht_record_key(const HChar* key);
void ht_record_number(const HChar* key, uint64_t number_or_null);
void ht_record_string(const HChar* key, const HChar* string);
void ht_record_end(void);

/* A chunk leaves a column out if each of its values is the one that a reader then assumes. */
typedef enum { HT_ASSUME_ZERO, HT_ASSUME_NULL, HT_ASSUME_DIFFERENCE } HtAssumed;

typedef struct {
   const HChar* name;
   HtAssumed assumed;
   UInt minuend, subtrahend; /* the columns of a difference */
} HtColumn;

void ht_table_begin(const HChar* name, const HtColumn* columns, UInt n_columns);
/* One value for each column. */
void ht_table_add(const uint64_t* values);
void ht_table_end(void);

/* The table `strings`: a text's row is its number. */
void ht_table_of_texts(void);

#endif
