/* The table of frames: each code address is named once, and keeps its frames for the whole run.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FRAMES_FRAMES_H
#define HT_FRAMES_FRAMES_H

#include "engine/frames/objects.h"
#include "engine/model/scripts.h"

/* Frames count from 0. */
typedef uint32_t HtFrameId;

/* The values are those of the file. */
typedef enum { HT_FRAME_REAL, HT_FRAME_INLINED, HT_FRAME_SCRIPT, HT_FRAME_CUT } HtFrameKind;

typedef struct {
   HtText function, file; /* 0 if unknown */
   uint32_t line;         /* 0 if unknown */
   HtObjectId object;     /* or HT_NONE */
   uintptr_t offset;      /* of a real or inlined frame */
   HtFrameKind kind;
} HtFrame;

/* The frames of one address have consecutive numbers, from the innermost to the real one. */
typedef struct {
   HtFrameId first;
   uint16_t n;
   uint16_t n_left_out; /* how many --alloc-fn removes, where this address is innermost */
} HtFrameRun;

HtFrameRun ht_frames_at(HtEpoch epoch, uintptr_t ip);
/* Frees what only speeds up the lookups of one write. */
void ht_frames_end_lookups(void);

HtFrameId ht_frame_of_script(HtScriptFunction function, uint32_t line);

/* Each function of the kernel is one frame, with no line, in the object HT_KERNEL_PATH. */
HtFrameId ht_frame_of_kernel(HtText function);

/* Placeholder frames. They stand for the outer frames of a cut stack, for the callers that a call
 * graph folds, and for the allocating stack where the kernel's work belongs to no block. */
typedef enum { HT_MARK_CUT, HT_MARK_FOLDED, HT_MARK_NO_BLOCK, HT_N_MARKS } HtMark;
HtFrameId ht_frame_of_mark(HtMark mark);

uint32_t ht_frame_count(void);
/* The pointer holds until a frame is added. */
const HtFrame* ht_frame(HtFrameId frame);

/* For generated code, whose name may become known later. */
void ht_frame_set_function(HtFrameId frame, HtText function);

bool ht_frame_is_in_runtime(const HtFrame* frame);

/* The frame's function, or else its object and offset. The next call may overwrite the result. */
const char* ht_frame_label(const HtFrame* frame);

#endif
