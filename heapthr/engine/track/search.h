/* The leak search at the program's end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_SEARCH_H
#define HT_TRACK_SEARCH_H

/* Does nothing without --leak-check. Call it before ht_track_finish, with the program standing
 * still. It writes a checkpoint first, so that a search that fails loses no other figure. */
void ht_track_search_at_end(void);

#endif
