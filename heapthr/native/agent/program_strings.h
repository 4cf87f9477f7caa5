/* Copies of the strings that a program passes to its requests.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_PROGRAM_STRINGS_H
#define HT_AGENT_PROGRAM_STRINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Copies a string, cut where `room` or the readable memory ends, and returns its length. Address 0
 * is an empty one. If none of it is readable, the copy is empty and the result is -1.
 *
 * To ask whether a page is readable takes a system call. With `is_frequent`, a page that once held
 * a string is trusted, so a dangling pointer into a page that has since been unmapped faults. */
ssize_t ht_copy_program_string(char* to, uintptr_t from, size_t room, bool is_frequent);

#endif
