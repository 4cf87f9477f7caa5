/* The note that tells which objects lack the symbols that a profile needs, and how to get them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FRAMES_UNNAMED_H
#define HT_FRAMES_UNNAMED_H

/* The note appears if code without symbols allocated at least this share of the peak. The file's
 * header passes the number on to the reports. */
enum { HT_UNNAMED_NOTE_PERCENT = 10 };

/* Sets or withdraws the note `unnamed`. The tree must be up to date. */
void ht_unnamed_refresh_note(void);

#endif
