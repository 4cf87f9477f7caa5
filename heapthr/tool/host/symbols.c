/* The core tells where an inlined function was called from only in its description of an address.
 * The XML form of that description is the one that has the folder, and that no name can confuse.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/host/symbols.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/model/containers.h"
#include "engine/model/texts.h"
#include "tool/compat.h"
#include "tool/host/reloads.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_options.h"

static HT_VECTOR(HtLevel) levels;
static HT_VECTOR(HChar) scratch;

static void append(const HChar* text)
{
   while (*text)
      *ht_push(scratch) = *text++;
}

/* Empties the scratch buffer. Its string lasts until the next is begun. */
static const HChar* take_scratch(void)
{
   *ht_push(scratch) = '\0';
   scratch.n = 0;
   return scratch.at;
}

/* A copy that outlasts the next string. The engine is about to store the same text. */
static const HChar* kept(const HChar* string)
{
   return ht_text(ht_text_of(string));
}

/* Where the content of an element starts, or NULL. */
static const HChar* content_of(const HChar* xml, const HChar* opening_tag)
{
   const HChar* found = VG_(strstr)(xml, opening_tag);
   return found ? found + VG_(strlen)(opening_tag) : NULL;
}

static void append_unescaped(const HChar* content)
{
   while (*content != '<') {
      if (*content != '&') {
         *ht_push(scratch) = *content++;
         continue;
      }
      *ht_push(scratch) = content[1] == 'l' ? '<' : content[1] == 'g' ? '>' : '&';
      content = VG_(strchr)(content, ';') + 1;
   }
}

static const HChar* inlined_function(const HChar* xml)
{
   const HChar* content = content_of(xml, "<fn>");
   if (!content)
      return NULL;
   append_unescaped(content);
   const HChar* name = take_scratch();
   /* The core's words for a name that it couldn't read. */
   if (!*name || VG_STREQ(name, "UnknownInlinedFun") || VG_STREQ(name, "AbsOriFnNameNotFound"))
      return NULL;
   VG_(demangle)(True, False, name, &name);
   return kept(name);
}

static HtLevel described_level(DiEpoch epoch, Addr ip, const InlIPCursor* cursor)
{
   const Bool was_xml = VG_(clo_xml);
   VG_(clo_xml) = True;
   const HChar* xml = VG_(describe_IP)(epoch, ip, cursor);
   VG_(clo_xml) = was_xml;

   HtLevel level = {.function = inlined_function(xml)};
   const HChar* file = content_of(xml, "<file>");
   if (!file || VG_STREQN(4, file, "??\?<"))
      return level;
   const HChar* folder = content_of(xml, "<dir>");
   if (folder && *folder != '<' && *file != '/') {
      append_unescaped(folder);
      append("/");
   }
   append_unescaped(file);
   level.file = kept(take_scratch());
   level.line = (uint32_t)VG_(strtoull10)(content_of(xml, "<line>"), NULL);
   return level;
}

static HtLevel plain_level(DiEpoch epoch, Addr ip)
{
   const HChar *file, *folder;
   UInt line;
   if (!VG_(get_filename_linenum)(epoch, ip, &file, &folder, &line) || VG_STREQ(file, "???"))
      return (HtLevel){0};
   if (*folder && *file != '/') {
      append(folder);
      append("/");
   }
   append(file);
   return (HtLevel){.file = kept(take_scratch()), .line = line};
}

/* The core's name has the symbol's version, as in fopen@@GLIBC_2.2.5. */
const char* ht_symbols_function_at(HtEpoch epoch, uintptr_t ip)
{
   const HChar* name;
   if (!VG_(get_fnname)(ht_naming_epoch(epoch, ip), ip, &name) || !*name)
      return NULL;
   do
      *ht_push(scratch) = *name++;
   while (*name && *name != '@');
   return kept(take_scratch());
}

const char* ht_symbols_symbol_at(HtEpoch epoch, uintptr_t ip)
{
   const HChar* name;
   return VG_(get_fnname_raw)(ht_naming_epoch(epoch, ip), ip, &name) && *name ? kept(name) : NULL;
}

HtLevels ht_symbols_levels_at(HtEpoch number, uintptr_t ip)
{
   const DiEpoch epoch = ht_naming_epoch(number, ip);
   const HChar* real_function = ht_symbols_function_at(number, ip);

   levels.n = 0;
   const HtLevel innermost = plain_level(epoch, ip);
   InlIPCursor* cursor = innermost.file ? VG_(new_IIPC)(epoch, ip) : NULL;
   if (cursor) {
      do
         *ht_push(levels) = described_level(epoch, ip, cursor);
      while (VG_(next_IIPC)(cursor));
      VG_(delete_IIPC)(cursor);
   } else {
      *ht_push(levels) = innermost;
   }
   levels.at[levels.n - 1].function = real_function;
   return (HtLevels){levels.at, (uint32_t)levels.n};
}

HtEpoch ht_symbols_epoch(void)
{
   return VG_(current_DiEpoch)().n;
}

int ht_symbols_open_perf_map(void)
{
   HChar path[sizeof "/tmp/perf-2147483647.map"];
   ht_format_into(path, sizeof path, "/tmp/perf-%d.map", ht_process_pid());
   return ht_open(VKI_AT_FDCWD, path, VKI_O_RDONLY | VKI_O_NONBLOCK, 0);
}

uintptr_t ht_symbols_variable_start(uintptr_t address)
{
   const HChar* name;
   PtrdiffT offset;
   return VG_(get_datasym_and_offset)(VG_(current_DiEpoch)(), address, &name, &offset)
             ? address - offset
             : 0;
}

const char* ht_symbols_variable_name(uintptr_t address)
{
   const HChar* name;
   PtrdiffT offset;
   VG_(get_datasym_and_offset)(VG_(current_DiEpoch)(), address, &name, &offset);
   VG_(demangle)(True, False, name, &name);
   return name;
}
