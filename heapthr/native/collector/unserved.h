/* Requests that only Valgrind can serve. Without it they are instructions that do nothing, so the
 * one way to learn of them is to look through the program's code.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_UNSERVED_H
#define HT_COLLECTOR_UNSERVED_H

/* Leaves a note for each kind that this executable has. It knows x86-64 code alone. */
void ht_unserved_note_requests(const char* executable);

#endif
