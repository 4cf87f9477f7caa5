/* All stacks as one tree of frames, filtered and with inlined calls. It only ever grows, so a write
 * pays for the stacks that are new since the one before.
 *
 * Nodes count from 0, and a caller comes before what it calls. HT_NONE is no node.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_FRAMES_TREE_H
#define HT_ENGINE_FRAMES_TREE_H

#include "engine/model/tags.h"
#include "engine/frames/frames.h"
#include "tool/host/stacks.h"

typedef struct {
   uint32_t caller; /* HT_NONE for an outermost frame */
   uint32_t frame;
} HtNode;

/* The one way from a site's key to its frames: the innermost, or HT_NONE if none is left. */
uint32_t ht_node_of(HtStack stack, HtTag tag);

/* Gives every site, and every thread's creation, its node. */
void ht_tree_update(void);

/* These hold for the sites and rows that there were at the last update. */
uint32_t ht_site_node(uint32_t site);
uint32_t ht_creation_node(uint32_t row);

uint32_t ht_node_count(void);
HtNode ht_node(uint32_t node);

#endif
