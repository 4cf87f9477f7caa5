/* Names code that a runtime has generated, such as Java's or Node.js's, from the runtime's perf
 * map; and notes the stacks that a runtime makes hard to follow.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FRAMES_GENERATED_H
#define HT_FRAMES_GENERATED_H

/* Names the frames that it can, and sets or withdraws the notes `generated-code` and `cgo`. The
 * tree must be up to date. */
void ht_generated_code_refresh(void);

#endif
