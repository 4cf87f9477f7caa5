/* The leak search at the program's end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_SEARCH_H
#define HT_TRACK_SEARCH_H

/* Does nothing without --leak-check. Call it before ht_track_finish, while the program is still
 * there. It writes a checkpoint first, so that a search that fails loses no other figure. */
void ht_track_search_at_end(void);

/* Under --leak-check, notes that the program has ended with no call of the above, and why. */
void ht_track_search_was_missed(const char* why);

#endif
