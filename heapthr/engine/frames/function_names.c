/* Takes a demangled name apart, far enough to match it as a user would write it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/function_names.h"

#include "tool/compat.h"
#include "engine/model/texts.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_seqmatch.h"

static void cut_at(HChar* name, const HChar* mark)
{
   HChar* found = VG_(strstr)(name, mark);
   if (found != NULL && found != name)
      *found = '\0';
}

static void erase(HChar* from, const HChar* to)
{
   VG_(memmove)(from, to, VG_(strlen)(to) + 1);
}

/* Erases each stretch from `start` through the next `end`. */
static void erase_all(HChar* name, const HChar* start, const HChar* end)
{
   HChar *from, *to;
   while ((from = VG_(strstr)(name, start)) != NULL && (to = VG_(strstr)(from, end)) != NULL)
      erase(from, to + VG_(strlen)(end));
}

/* The bracket that `closing` closes, or NULL, as for the > of `operator->`. */
static HChar* opening_of(const HChar* name, HChar* closing)
{
   const HChar open = *closing == ')' ? '(' : '<';
   Int depth = 0;
   for (Word i = closing - name; i >= 0; i--) {
      depth += (name[i] == *closing) - (name[i] == open);
      if (depth == 0)
         return closing - (closing - name - i);
   }
   return NULL;
}

static void cut_parameters(HChar* name)
{
   HChar* closing = VG_(strrchr)(name, ')');
   HChar* opening = closing == NULL ? NULL : opening_of(name, closing);
   if (opening != NULL && opening != name)
      *opening = '\0';
}

static Bool starts_operator(const HChar* text)
{
   return VG_(strncmp)(text, "operator", 8) == 0 && text[8] != '\0' &&
          VG_(strchr)(" <>-(", text[8]) != NULL;
}

/* A template function's name starts with its return type. */
static void erase_return_type(HChar* name)
{
   const HChar* start = name;
   Int depth = 0;
   for (const HChar* at = name; *at != '\0' && !starts_operator(at); at++) {
      depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
      if (*at == ' ' && depth == 0)
         start = at + 1;
   }
   erase(name, start);
}

static void erase_template_arguments(HChar* name)
{
   for (Word i = (Word)VG_(strlen)(name) - 1; i > 0; i--) {
      HChar* opening = name[i] == '>' ? opening_of(name, &name[i]) : NULL;
      if (opening != NULL && opening != name) {
         erase(opening, &name[i + 1]);
         i = opening - name;
      }
   }
}

HtFunctionName ht_function_name_parse(const HChar* symbol)
{
   HtFunctionName name = {.full = ht_copy_string(symbol)};
   cut_at(name.full, " [clone ");
   cut_at(name.full, "@");
   static const HChar* const clones[] = {".part.", ".isra.",      ".constprop.", ".lto_priv.",
                                         ".llvm.", ".localalias", ".cold"};
   for (UInt i = 0; i < HT_COUNT_OF(clones); i++)
      cut_at(name.full, clones[i]);

   name.plain = ht_copy_string(name.full);
   erase_all(name.plain, "[abi:", "]");
   cut_parameters(name.plain);
   const SizeT length = VG_(strlen)(name.plain);
   if (length > 0 && name.plain[length - 1] == '>')
      erase_return_type(name.plain);

   name.bare = ht_copy_string(name.plain);
   erase_all(name.bare, "(anonymous namespace)", "::");
   erase_template_arguments(name.bare);
   return name;
}

void ht_function_name_free(HtFunctionName* name)
{
   ht_free(name->full);
   ht_free(name->plain);
   ht_free(name->bare);
}

Bool ht_function_name_matches(const HtFunctionName* name, const HChar* pattern)
{
   return VG_(string_match)(pattern, name->full) || VG_(string_match)(pattern, name->plain) ||
          VG_(string_match)(pattern, name->bare);
}

/* The core keeps an object's symbols in order of address. */
const HChar** ht_function_aliases_at(Addr address)
{
   const DebugInfo* object = VG_(find_DebugInfo)(VG_(current_DiEpoch)(), address);
   for (Int low = 0, high = object ? VG_(DebugInfo_syms_howmany)(object) : 0; low < high;) {
      const Int middle = low + (high - low) / 2;
      Addr addresses[3]; /* the symbol's own, and on some platforms two more */
      const HChar** aliases;
      VG_(DebugInfo_syms_getidx)(object, middle, addresses, NULL, NULL, &aliases, NULL, NULL, NULL);
      if (addresses[0] == address)
         return aliases;
      if (addresses[0] < address)
         low = middle + 1;
      else
         high = middle;
   }
   return NULL;
}
