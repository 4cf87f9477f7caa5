/* The sink is the one buffer that a profile, the log and the status are written through, one at a
 * time. It empties into a drain, which is a function that takes bytes. After an error the rest is
 * dropped, so writers need no checks of their own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_SINK_H
#define HT_FORMATS_SINK_H

#include "engine/host/port.h"
#include "engine/host/process.h"

/* Takes all the bytes. Returns 0, or an errno. */
typedef int (*HtDrain)(const char* bytes, size_t szB);

void ht_sink_open(HtDrain drain);
bool ht_sink_has_failed(void);
/* Returns 0, or the first errno. */
int ht_sink_close(void);

void ht_put_char(char c);
void ht_put(const char* string);
void ht_put_number(uint64_t number);
/* Writes a JSON string, with all but printable ASCII escaped. NULL gives null. */
void ht_put_json_string(const char* string);
/* Writes a JSON list of such strings. */
void ht_put_json_words(HtWords words);
/* Writes the string as ht_make_printable would leave it. */
void ht_put_printable(const char* string);

/* Puts a ? for each byte that isn't UTF-8, or that could end a line or steer a terminal. */
void ht_make_printable(char* string);

#endif
