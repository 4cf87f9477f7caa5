/* What a program's file tells of whether the agent can get in, and see its allocator.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_EXECUTABLE_H
#define HT_COLLECTOR_EXECUTABLE_H

/* The file that execvp would run, or NULL with errno set. The caller gives it to ht_free. */
char* ht_executable_find(const char* command);

/* Why the agent can't be loaded into it, with the way out, to follow its name; or NULL. A script is
 * judged by its interpreter. */
const char* ht_executable_obstacle(const char* path);

/* Sets a note if an allocator is linked into the program, where no wrapper can come before it. */
void ht_executable_note_allocator(const char* path);

#endif
