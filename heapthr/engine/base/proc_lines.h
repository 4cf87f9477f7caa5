/* The program's text files in /proc, such as "maps", a line at a time.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_BASE_PROC_LINES_H
#define HT_BASE_PROC_LINES_H

#include "engine/host/port.h"

/* Visits each line, without its newline, and cut if it is longer than any path. False if the file
 * can't be read to its end, or is empty, as once the program has ended. */
bool ht_proc_each_line(const char* name, void (*visit)(const char* line));

/* A line of "maps", or a heading of "smaps". The strings point into the line. */
typedef struct {
   uintptr_t start, end;
   const char* access; /* four letters, such as "rw-p", and then the rest of the line */
   uint64_t offset, device, inode;
   const char* name; /* a path, a word in brackets such as "[stack]", or "" */
} HtMapsLine;

/* False if `line` describes no region. */
bool ht_proc_parse_maps_line(const char* line, HtMapsLine* parsed);

/* For a line like "Rss:   12 kB": stores its value in bytes, if it starts with `key`. */
void ht_proc_take_size(const char* line, const char* key, uint64_t* szB);

#endif
