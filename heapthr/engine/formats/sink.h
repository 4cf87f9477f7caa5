/* The buffer that a profile is written through, and its numbers and strings. One is written at a
 * time. After an error the rest is dropped, so writers need no checks of their own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_FORMATS_SINK_H
#define HT_ENGINE_FORMATS_SINK_H

#include "engine/host/port.h"

#include "pub_tool_basics.h"

/* Takes all the bytes. Returns 0, or an errno. */
typedef Int (*HtDrain)(const HChar* bytes, SizeT szB);

void ht_sink_open(HtDrain drain);
Bool ht_sink_has_failed(void);
/* Returns 0, or the first errno. */
Int ht_sink_close(void);

void ht_put_char(HChar c);
void ht_put(const HChar* string);
void ht_put_number(uint64_t number);
/* In quotes, and in ASCII. */
void ht_put_json_string(const HChar* string);
/* As ht_make_printable would leave it. */
void ht_put_printable(const HChar* string);

/* Puts a ? for each byte that isn't UTF-8, or that could end a line or steer a terminal. */
void ht_make_printable(HChar* string);

#endif
