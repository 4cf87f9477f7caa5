/* An address leads to an object and an offset, and those lead to frames. The host's lookups
 * are slow, so both steps are remembered.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/frames.h"

#include "engine/base/format.h"
#include "engine/frames/filters.h"

typedef struct {
   uintptr_t ip;
   HtEpoch epoch;
   HtFrameRun run;
} Lookup;

static HT_VECTOR(HtFrame) frames;
static HT_VECTOR(HtFrameRun) runs;
static HtIndex runs_by_offset, by_script_line, by_kernel_function;

static struct Lookups {
   HT_VECTOR(Lookup) done;
   HtIndex by_address;
} lookups;

static HtFrameRun add_frames(HtObjectId object, uintptr_t offset, HtLevels levels)
{
   const HtFrameRun run = {(uint32_t)frames.n, (uint16_t)levels.n,
                           (uint16_t)ht_filters_levels_left_out(levels)};
   for (uint32_t i = 0; i < levels.n; i++)
      *ht_push(frames) = (HtFrame){.function = ht_text_of(levels.at[i].function),
                                   .file = ht_text_of(levels.at[i].file),
                                   .line = levels.at[i].line,
                                   .object = object,
                                   .offset = offset,
                                   .kind = i + 1 < levels.n ? HT_FRAME_INLINED : HT_FRAME_REAL};
   return run;
}

static HtFrameRun run_at(HtEpoch epoch, uintptr_t ip)
{
   const HtLocation location = ht_symbols_locate(epoch, ip);
   const HtObjectId object = ht_object_of(location.object);
   const uintptr_t offset = location.offset;
   const uint32_t hash = ht_hash(offset, object);
   for (HtProbe probe = ht_index_probe(&runs_by_offset, hash); ht_index_next(&probe);) {
      const HtFrame* frame = &frames.at[runs.at[probe.number].first];
      if (frame->offset == offset && frame->object == object)
         return runs.at[probe.number];
   }
   const HtFrameRun run = add_frames(object, offset, ht_symbols_levels_at(epoch, ip));
   ht_index_add(&runs_by_offset, hash, (uint32_t)runs.n);
   *ht_push(runs) = run;
   return run;
}

HtFrameRun ht_frames_at(HtEpoch epoch, uintptr_t ip)
{
   const uint32_t hash = ht_hash(ip, epoch);
   for (HtProbe probe = ht_index_probe(&lookups.by_address, hash); ht_index_next(&probe);) {
      const Lookup* lookup = &lookups.done.at[probe.number];
      if (lookup->ip == ip && lookup->epoch == epoch)
         return lookup->run;
   }
   const HtFrameRun run = run_at(epoch, ip);
   ht_index_add(&lookups.by_address, hash, (uint32_t)lookups.done.n);
   *ht_push(lookups.done) = (Lookup){ip, epoch, run};
   return run;
}

void ht_frames_end_lookups(void)
{
   ht_free(lookups.done.at);
   ht_free(lookups.by_address.slots);
   lookups = (struct Lookups){0};
}

HtFrameId ht_frame_of_script(HtScriptFunction function, uint32_t line)
{
   const HtScriptNames names = ht_script_names(function);
   const uint32_t hash = ht_hash(function, line);
   for (HtProbe probe = ht_index_probe(&by_script_line, hash); ht_index_next(&probe);) {
      const HtFrame* frame = &frames.at[probe.number];
      if (frame->function == names.function && frame->file == names.file && frame->line == line)
         return probe.number;
   }
   ht_index_add(&by_script_line, hash, (uint32_t)frames.n);
   *ht_push(frames) = (HtFrame){.function = names.function,
                                .file = names.file,
                                .line = line,
                                .object = HT_NONE,
                                .kind = HT_FRAME_SCRIPT};
   return (uint32_t)frames.n - 1;
}

HtFrameId ht_frame_of_kernel(HtText function)
{
   const uint32_t hash = ht_hash(function, 0);
   for (HtProbe probe = ht_index_probe(&by_kernel_function, hash); ht_index_next(&probe);)
      if (frames.at[probe.number].function == function)
         return probe.number;
   ht_index_add(&by_kernel_function, hash, (uint32_t)frames.n);
   *ht_push(frames) = (HtFrame){.function = function,
                                .object = ht_object_of((HtObjectFile){.path = HT_KERNEL_PATH})};
   return (uint32_t)frames.n - 1;
}

HtFrameId ht_frame_of_mark(HtMark mark)
{
   static const char* const names[HT_N_MARKS] = {"(stack cut)", "(small stacks)", "(no block)"};
   static uint32_t numbers[HT_N_MARKS] = {HT_NONE, HT_NONE, HT_NONE};
   if (numbers[mark] == HT_NONE) {
      numbers[mark] = (uint32_t)frames.n;
      *ht_push(frames) = (HtFrame){.function = ht_text_of(names[mark]),
                                   .object = HT_NONE,
                                   .kind = mark == HT_MARK_CUT ? HT_FRAME_CUT : HT_FRAME_REAL};
   }
   return numbers[mark];
}

uint32_t ht_frame_count(void)
{
   return (uint32_t)frames.n;
}

const HtFrame* ht_frame(HtFrameId frame)
{
   return &frames.at[frame];
}

void ht_frame_set_function(HtFrameId frame, HtText function)
{
   frames.at[frame].function = function;
}

bool ht_frame_is_in_runtime(const HtFrame* frame)
{
   return frame->object != HT_NONE && ht_object(frame->object)->is_runtime;
}

const char* ht_frame_label(const HtFrame* frame)
{
   static char label[320];
   if (frame->function)
      return ht_text(frame->function);
   const bool in_object = frame->object != HT_NONE;
   ht_format_into(label, sizeof label, "%s%s0x%zx%s",
                  in_object ? ht_last_component(ht_text(ht_object(frame->object)->path)) : "",
                  in_object ? "+" : "", frame->offset,
                  frame->kind == HT_FRAME_INLINED ? " (inlined)" : "");
   return label;
}
