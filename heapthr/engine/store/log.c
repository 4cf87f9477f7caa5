/* The lines of the log. A stack's number is its node in the tree, so stacks that look the same once
 * filtered share one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/log.h"

#include "engine/formats/sink.h"
#include "engine/frames/tree.h"
#include "engine/host/process.h"
#include "engine/model/settings.h"
#include "engine/model/sites.h"
#include "engine/store/log_file.h"

enum { VERSION = 1 };

typedef struct {
   HtStack stack;
   HtTag tag;
   HtNodeId node;
} KnownStack;

static HT_VECTOR(KnownStack) known;
static HtIndex by_key;

/* The state of this process's own log, which a forked child starts anew. */
static int pid;
static bool has_started;
static HT_VECTOR(bool) is_spelled; /* by node */

static void put_key(const char* key)
{
   ht_put(",\"");
   ht_put(key);
   ht_put("\":");
}

static void put_number(const char* key, uint64_t number)
{
   put_key(key);
   ht_put_number(number);
}

static void put_text(const char* key, HtText text)
{
   put_key(key);
   ht_put_json_string(ht_text(text));
}

static void put_optional(const char* key, uint64_t number, bool is_known)
{
   put_key(key);
   if (is_known)
      ht_put_number(number);
   else
      ht_put("null");
}

static void begin_line(const char* event)
{
   ht_put("{\"event\":\"");
   ht_put(event);
   ht_put_char('"');
   put_number("pid", pid);
}

static void put_start(void)
{
   has_started = true;
   begin_line("start");
   put_number("version", VERSION);
   put_number("parent_pid", ht_process_parent_pid());
   put_number("start_unix_us", ht_process()->start_unix_us);
   put_number("min_size", ht_clo.log_min_szB);
   put_key("command");
   ht_put_json_words(ht_process()->command);
   ht_put("}\n");
}

static void put_frame(const HtFrame* frame)
{
   ht_put("{\"function\":");
   ht_put_json_string(ht_text(frame->function));
   put_text("file", frame->file);
   put_optional("line", frame->line, frame->line != 0);
   put_text("object", frame->object == HT_NONE ? 0 : ht_object(frame->object)->path);
   put_optional("offset", frame->offset,
                frame->kind == HT_FRAME_REAL || frame->kind == HT_FRAME_INLINED);
   ht_put_char('}');
}

static void spell_once(uint32_t innermost)
{
   while (is_spelled.n <= innermost)
      *ht_push(is_spelled) = false;
   if (is_spelled.at[innermost])
      return;
   is_spelled.at[innermost] = true;
   begin_line("stack");
   put_number("stack", innermost);
   put_key("frames");
   for (HtNodeId node = innermost; node != HT_NONE; node = ht_node(node).caller) {
      ht_put_char(node == innermost ? '[' : ',');
      put_frame(ht_frame(ht_node(node).frame));
   }
   ht_put("]}\n");
}

static HtNodeId node_of(HtStack stack, HtTag tag)
{
   const uint32_t hash = ht_hash(stack, tag);
   for (HtProbe probe = ht_index_probe(&by_key, hash); ht_index_next(&probe);)
      if (known.at[probe.number].stack == stack && known.at[probe.number].tag == tag)
         return known.at[probe.number].node;
   const HtNodeId node = ht_node_of(stack, tag);
   ht_frames_end_lookups();
   ht_index_add(&by_key, hash, (uint32_t)known.n);
   *ht_push(known) = (KnownStack){stack, tag, node};
   return node;
}

void ht_log_change(const HtThread* thread, HtStack stack, HtSource source, const HtBlock* old,
                   const HtBlock* new)
{
   if (!ht_log_file_is_open())
      return;

   const HtNodeId node = node_of(stack, thread->tag);
   ht_sink_open(ht_log_file_add);
   if (!has_started)
      put_start();
   if (node != HT_NONE)
      spell_once(node);

   begin_line(!old ? "alloc" : new ? "realloc" : "free");
   put_number("time_us", ht_timeline.now_us);
   put_number("thread", thread->record->number);
   put_number("address", (new ?: old)->address);
   put_number("size", (new ?: old)->szB);
   put_optional("stack", node, node != HT_NONE);
   if (old && new) {
      put_number("old_address", old->address);
      put_number("old_size", old->szB);
   }
   if (old)
      put_number("owner", ht_record(ht_site(old->site)->record)->number);
   if (source != HT_FROM_MALLOC)
      ht_put(source == HT_FROM_POOL ? ",\"source\":\"pool\"" : ",\"source\":\"pages\"");
   ht_put("}\n");
   ht_sink_close();
   ht_log_file_end_line();
}

void ht_log_init(void)
{
   if (!ht_clo.log_allocs)
      return;

   pid = ht_process_pid();
   ht_log_file_open(ht_clo.log_allocs, ht_clo.lineage != NULL);
   ht_sink_open(ht_log_file_add);
   put_start();
   ht_sink_close();
}

void ht_log_after_fork(void)
{
   pid = ht_process_pid();
   has_started = false;
   is_spelled.n = 0;
   ht_log_file_after_fork();
}
