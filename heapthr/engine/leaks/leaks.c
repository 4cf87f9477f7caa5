/* Runs a search from start to end, and says how far its figures can be trusted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/leaks.h"

#include "tool/host/clock.h"
#include "tool/instrument/ir.h"
#include "engine/leaks/mark.h"
#include "tool/host/memory.h"
#include "tool/host/thread_areas.h"
#include "engine/model/counters.h"
#include "engine/model/retention.h"
#include "engine/model/notes.h"
#include "engine/model/snapshots.h"

#include "pub_tool_machine.h"

static Bool is_prepared;
static HtLeakTotals totals;
static ULong snapshot_us; /* of the latest search, or 0 if it took none */

void ht_leaks_init(Bool prepared)
{
   is_prepared = prepared;
   ht_thread_areas_init();
}

void ht_leaks_thread_start(ThreadId tid)
{
   ht_thread_areas_start(tid);
}

void ht_leaks_thread_end(ThreadId tid)
{
   ht_thread_areas_end(tid);
}

/* A later frame's unused slots would otherwise show the pointers of a frame that has gone. The red
 * zone is dead after a return, and is the only stack below the stack pointer that is sure to exist.
 */
void ht_leaks_instrument(IRSB* block, const VexGuestLayout* layout)
{
#ifdef VGA_amd64
   const Bool has_red_zone = True;
#else
   const Bool has_red_zone = False;
#endif
   if (!is_prepared || !has_red_zone || block->jumpkind != Ijk_Ret)
      return;
   IRExpr* sp = ht_ir_assign(block, IRExpr_Get(layout->offset_SP, Ity_I64));
   for (Long offset = -VG_STACK_REDZONE_SZB; offset < 0; offset += sizeof(V128)) {
      IRExpr* address =
         ht_ir_assign(block, IRExpr_Binop(Iop_Add64, sp, IRExpr_Const(IRConst_U64(offset))));
      addStmtToIRSB(block, IRStmt_Store(Iend_LE, address, IRExpr_Const(IRConst_V128(0))));
   }
}

const HChar* ht_leaks_search(const HChar* snapshot_name)
{
   ht_feature_turn_on(HT_LEAK_CHECK);
   if (snapshot_us > 0)
      ht_keepers_set_aside(snapshot_us);
   snapshot_us = 0;
   ht_memory_open();
   totals = ht_mark_blocks();
   ht_memory_close();

   if (!is_prepared)
      ht_note_set("stale-pointers",
                  "The run had no --leak-check=yes, so reused memory may hold old pointers, and "
                  "some lost blocks may count as reachable. Add that option to find them.");
   if (ht_memory_may_miss_swapped())
      ht_note_set("swapped-pages",
                  "The leak search could not read /proc/self/pagemap, as happens after a change of "
                  "user, so it skipped any page in swap, and blocks kept only from there count as "
                  "lost. Start the program as its final user, or turn swap off.");
   if (!snapshot_name)
      return NULL;
   const ULong now_us = ht_clock_now_us();
   const HChar* taken = ht_snapshot_take(snapshot_name, true);
   snapshot_us = taken ? now_us : 0;
   return taken;
}

void ht_leaks_print_summary(UInt (*print)(const HChar* format, ...))
{
   static const HChar* const names[HT_N_LEAK_CLASSES] = {
      [HT_DEFINITELY_LOST] = "definitely lost",
      [HT_INDIRECTLY_LOST] = "indirectly lost",
      [HT_POSSIBLY_LOST] = "possibly lost",
      [HT_REACHABLE] = "still reachable",
   };
   if (!ht_feature_is_on(HT_LEAK_CHECK))
      return;
   print("Leak search:\n");
   for (HtLeakClass class = 0; class < HT_N_LEAK_CLASSES; class ++)
      print("  %15s: %'llu bytes in %'llu blocks\n", names[class], totals.bytes[class],
            totals.blocks[class]);
   if (!is_prepared)
      print("  Without --leak-check=yes, more may be lost than this.\n");
}
