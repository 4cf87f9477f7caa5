/* All stacks as one tree of frames, filtered and with inlined calls. It only ever grows, so a write
 * pays for the stacks that are new since the one before.
 *
 * Nodes count from 0, and a caller comes before what it calls. HT_NONE is no node.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FRAMES_TREE_H
#define HT_FRAMES_TREE_H

#include "engine/frames/frames.h"
#include "engine/host/symbols.h"
#include "engine/model/sites.h"
#include "engine/model/tags.h"

typedef uint32_t HtNodeId;

typedef struct {
   HtNodeId caller; /* HT_NONE for an outermost frame */
   HtFrameId frame;
} HtNode;

/* The node of the innermost frame of a stack, with the script frames of `tag` placed in it.
 * HT_NONE if the filters leave no frame. */
HtNodeId ht_node_of(HtStack stack, HtTag tag);

/* Gives every site, and every thread's creation, its node. */
void ht_tree_update(void);
/* Does about a millisecond of the next update's work, for a recorder that has time to spare. False
 * if there is too little to be worth it. */
bool ht_tree_work_ahead(void);

/* These hold for the sites and records that there were at the last update. */
HtNodeId ht_site_node(HtSiteId site);
HtNodeId ht_creation_node(HtRecordId record);

uint32_t ht_node_count(void);
HtNode ht_node(HtNodeId node);

#endif
