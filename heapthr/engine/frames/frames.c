/* An address leads to an object and an offset, and those lead to frames. Each of the core's lookups
 * walks its list of libraries, so both steps are remembered.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/frames.h"

#include "engine/frames/filters.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"

typedef struct {
   Addr ip;
   UInt epoch;
   HtFrameRun run;
} Lookup;

static HT_VECTOR(HtFrame) frames;
static HT_VECTOR(HtFrameRun) runs;
static HtIndex runs_by_offset, by_script_line;

static struct Lookups {
   HT_VECTOR(Lookup) done;
   HtIndex by_address;
} lookups;

static HtFrameRun add_frames(HtOffset where, HtLevels levels)
{
   const HtFrameRun run = {(uint32_t)frames.n, (uint16_t)levels.n,
                           (uint16_t)ht_filters_levels_left_out(levels)};
   for (uint32_t i = 0; i < levels.n; i++)
      *ht_push(frames) = (HtFrame){.function = levels.at[i].function,
                                   .file = levels.at[i].file,
                                   .line = levels.at[i].line,
                                   .object = where.object,
                                   .offset = where.offset,
                                   .kind = i + 1 < levels.n ? HT_FRAME_INLINED : HT_FRAME_REAL};
   return run;
}

static HtFrameRun run_at(DiEpoch epoch, Addr ip)
{
   const HtOffset where = ht_offset_of(epoch, ip);
   const uint32_t hash = ht_hash(where.offset, where.object);
   for (HtProbe probe = ht_index_probe(&runs_by_offset, hash); ht_index_next(&probe);) {
      const HtFrame* frame = &frames.at[runs.at[probe.number].first];
      if (frame->offset == where.offset && frame->object == where.object)
         return runs.at[probe.number];
   }
   const HtFrameRun run = add_frames(where, ht_levels_at(epoch, ip));
   ht_index_add(&runs_by_offset, hash, (uint32_t)runs.n);
   *ht_push(runs) = run;
   return run;
}

HtFrameRun ht_frames_at(DiEpoch epoch, Addr ip)
{
   const uint32_t hash = ht_hash(ip, epoch.n);
   for (HtProbe probe = ht_index_probe(&lookups.by_address, hash); ht_index_next(&probe);) {
      const Lookup* lookup = &lookups.done.at[probe.number];
      if (lookup->ip == ip && lookup->epoch == epoch.n)
         return lookup->run;
   }
   const HtFrameRun run = run_at(epoch, ip);
   ht_index_add(&lookups.by_address, hash, (uint32_t)lookups.done.n);
   *ht_push(lookups.done) = (Lookup){ip, epoch.n, run};
   return run;
}

void ht_frames_end_lookups(void)
{
   ht_free(lookups.done.at);
   ht_free(lookups.by_address.slots);
   lookups = (struct Lookups){0};
}

uint32_t ht_frame_of_script(HtScriptFunction function, uint32_t line)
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

uint32_t ht_frame_of_mark(HtMark mark)
{
   static const HChar* const names[HT_N_MARKS] = {"(stack cut)", "(small stacks)"};
   static uint32_t numbers[HT_N_MARKS] = {HT_NONE, HT_NONE};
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

const HtFrame* ht_frame(uint32_t frame)
{
   return &frames.at[frame];
}

Bool ht_frame_is_in_runtime(const HtFrame* frame)
{
   return frame->object != HT_NONE && ht_object(frame->object)->is_runtime;
}

const HChar* ht_last_component(const HChar* path)
{
   const HChar* slash = VG_(strrchr)(path, '/');
   return slash ? slash + 1 : path;
}

const HChar* ht_frame_label(const HtFrame* frame)
{
   static HChar label[320];
   if (frame->function)
      return ht_text(frame->function);
   const Bool in_object = frame->object != HT_NONE;
   VG_(snprintf)(label, sizeof label, "%s%s0x%lx%s",
                 in_object ? ht_last_component(ht_text(ht_object(frame->object)->path)) : "",
                 in_object ? "+" : "", frame->offset,
                 frame->kind == HT_FRAME_INLINED ? " (inlined)" : "");
   return label;
}
