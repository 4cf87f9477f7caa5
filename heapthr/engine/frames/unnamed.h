/* The note that tells which objects lack the symbols that a profile needs, and how to get them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_FRAMES_UNNAMED_H
#define HT_ENGINE_FRAMES_UNNAMED_H

/* Sets or withdraws the note `unnamed`. The tree must be up to date. */
void ht_unnamed_refresh_note(void);

#endif
