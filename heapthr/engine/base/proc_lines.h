/* The program's text files in /proc, such as "maps", a line at a time.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_BASE_PROC_LINES_H
#define HT_BASE_PROC_LINES_H

#include "engine/host/port.h"

/* Visits each line, without its newline, and cut if it is longer than any path. False if the file
 * can't be read to its end, or is empty, as once the program has ended. */
bool ht_proc_each_line(const char* name, void (*visit)(const char* line));

/* Reads a number in lower case, and also skips the character after it. */
uint64_t ht_proc_take_number(const char** at, uint32_t base);

/* For a line like "Rss:   12 kB": stores its value in bytes, if it starts with `key`. */
void ht_proc_take_size(const char* line, const char* key, uint64_t* szB);

#endif
