/* The syntax of the file's records: objects on `#ht ` lines, and tables in chunks of columns.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_JSON_H
#define HT_FORMATS_JSON_H

#include "engine/formats/sink.h"

#define HT_NULL UINT64_MAX

/* Starts the count of records anew. */
void ht_json_begin(void);
/* Writes the `end` record. */
void ht_json_end(void);

void ht_json_record_begin(const char* kind);
/* Writes a key of the open record. The caller then writes its value. */
void ht_json_key(const char* key);
void ht_json_number(const char* key, uint64_t number_or_null);
void ht_json_string(const char* key, const char* string);
void ht_json_record_end(void);

/* A chunk leaves a column out if each of its values is the one that a reader then assumes. */
typedef enum { HT_ASSUME_ZERO, HT_ASSUME_NULL, HT_ASSUME_DIFFERENCE } HtAssumed;

typedef struct {
   const char* name;
   HtAssumed assumed;
   uint32_t minuend, subtrahend; /* the columns of a difference */
} HtColumn;

void ht_table_begin(const char* name, const HtColumn* columns, uint32_t n_columns);
/* Adds a row, with one value for each column. */
void ht_table_add(const uint64_t* values);
void ht_table_end(void);

/* The table `strings`: a text's row is its number. */
void ht_table_of_texts(void);

#endif
