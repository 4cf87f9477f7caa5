/* Noticing calls that bypass the tool, when their code is translated.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/instrument/bypasses.h"

#include "engine/control/options.h"
#include "engine/model/notes.h"
#include "tool/compat.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"

/* Public entries only: an allocator's inner functions also run when it starts up. */
static const HChar* const entries[] = {
   "mallocx",
   "je_malloc",
   "je_mallocx",
   "je_calloc",
   "_rjem_malloc",
   "_rjem_mallocx",
   "_rjem_calloc",
   "tc_malloc",
   "tc_calloc",
   "tc_new",
   "mi_malloc",
   "mi_malloc_small",
   "mi_malloc_aligned",
   "mi_malloc_aligned_at",
   "mi_mallocn",
   "mi_new_n",
   "mi_new_nothrow",
   "mi_zalloc",
   "mi_zalloc_small",
   "mi_zalloc_aligned",
   "mi_zalloc_aligned_at",
   "mi_calloc",
   "mi_heap_new",
   "mi_heap_malloc",
   "mi_heap_realloc",
   "mi_rezalloc",
   "mi_recalloc",
   "mi_reallocn",
   "mi_realloc_aligned",
   "mi_rezalloc_aligned",
   "mi_recalloc_aligned",
   "mi_reallocf",
   "mi_calloc_aligned",
};

static Bool noted;

static Bool is_entry(const HChar* function)
{
   for (SizeT i = 0; i < HT_COUNT_OF(entries); i++)
      if (VG_STREQ(entries[i], function))
         return True;
   return False;
}

void ht_bypasses_notice(const VexGuestExtents* code)
{
   for (UInt i = 0; i < code->n_used && !noted && !ht_clo.pages_as_heap; i++) {
      const HChar* function;
      if (!VG_(get_fnname_if_entry)(VG_(current_DiEpoch)(), code->base[i], &function) ||
          !is_entry(function))
         continue;
      HChar note[300];
      VG_(snprintf)(note, sizeof note,
                    "The program, or its allocator for it, calls %s, which bypasses malloc, so "
                    "those blocks are not counted. "
                    "Profile its "
                    "pages with --pages-as-heap=yes.",
                    function);
      ht_note_set("bypass", note);
      noted = True;
   }
}
