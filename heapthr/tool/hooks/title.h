/* The title that the program gives itself by writing over its arguments.
 *
 * Valgrind hands the program a copy of its arguments, so the kernel and ps never see that title.
 * For `heapthr_control list`, the tool keeps it as the name of an empty memory file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_HOOKS_TITLE_H
#define HT_HOOKS_TITLE_H

void ht_title_init(void);
/* Cheap enough for every system call. */
void ht_title_notice(void);

#endif
