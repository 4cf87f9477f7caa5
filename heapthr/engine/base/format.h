/* The one formatter. It is printf's, cut down to %c, %s, %d, %u and %x, with the flags - 0 # and ',
 * a width, .* for a string, and the sizes l, ll and z. The flag ' always groups digits with commas.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_BASE_FORMAT_H
#define HT_BASE_FORMAT_H

#include "engine/host/port.h"

/* The caller gives the result to ht_free. */
HT_PRINTF(1, 2) char* ht_format(const char* format, ...);
HT_PRINTF(1, 0) char* ht_vformat(const char* format, va_list arguments);
/* Cuts the text to fit `room`, and returns its length. */
HT_PRINTF(3, 4) size_t ht_format_into(char* buffer, size_t room, const char* format, ...);
/* Adds to a string that came from ht_format, or to NULL. */
HT_PRINTF(2, 3) void ht_append(char** text, const char* format, ...);

/* Where text goes: ht_show, or to whoever sent a command. */
typedef void HtPrinter(const char* text);

HT_PRINTF(2, 3) void ht_print(HtPrinter* print, const char* format, ...);
#define ht_message(...) ht_print(ht_show, __VA_ARGS__)

#endif
