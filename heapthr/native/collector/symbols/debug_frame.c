/* Rules from .debug_frame, where a program built without unwind tables has them. That section isn't
 * loaded, so the agent asks for them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols.h"

#include "engine/base/format.h"
#include "native/collector/symbols/loads.h"
#include "native/stack_events.h"

#include <dwarf.h>
#include <string.h>

enum { BP = 6, SP = 7, RETURN_ADDRESS = 16 }; /* DWARF's numbers on amd64 */

typedef struct {
   Dwarf_Op room[3];
   Dwarf_Op* at;
   size_t n;
} Expression;

/* Whether the register is saved at a fixed offset from the CFA. */
static bool is_saved_at(const Expression* where, int64_t* offset)
{
   *offset = where->n == 2 ? (int64_t)where->at[1].number : 0;
   return where->n > 0 && where->n <= 2 && where->at[0].atom == DW_OP_call_frame_cfa &&
          (where->n == 1 || where->at[1].atom == DW_OP_plus_uconst);
}

static bool rule_of(Dwarf_Frame* frame, HtRule* rule)
{
   Expression cfa, bp, return_address;
   int64_t offset;
   if (dwarf_frame_cfa(frame, &cfa.at, &cfa.n) != 0 || cfa.n == 0 ||
       dwarf_frame_register(frame, BP, bp.room, &bp.at, &bp.n) != 0 ||
       dwarf_frame_register(frame, RETURN_ADDRESS, return_address.room, &return_address.at,
                            &return_address.n) != 0 ||
       !is_saved_at(&return_address, &offset) || offset != -(int64_t)sizeof(uint64_t))
      return false;

   if (cfa.n == 2 && cfa.at[0].atom == DW_OP_breg0 + BP && cfa.at[1].atom == DW_OP_deref) {
      const Dwarf_Op* last = bp.n > 0 ? &bp.at[bp.n - 1] : NULL;
      *rule =
         (HtRule){.kind = HT_CFA_SAVED, .cfa_offset = (int32_t)cfa.at[0].number, .saves_bp = true};
      return last && last->atom == DW_OP_breg0 + BP && last->number == 0;
   }
   if (cfa.n != 1 || cfa.at[0].atom != DW_OP_bregx ||
       (cfa.at[0].number != SP && cfa.at[0].number != BP))
      return false;
   *rule = (HtRule){.kind = cfa.at[0].number == SP ? HT_CFA_FROM_SP : HT_CFA_FROM_BP,
                    .cfa_offset = (int32_t)cfa.at[0].number2,
                    .saves_bp = is_saved_at(&bp, &offset)};
   rule->bp_offset = rule->saves_bp ? (int16_t)offset : 0;
   return rule->saves_bp ? rule->bp_offset == offset : bp.n == 0;
}

char* ht_symbols_rule_reply(const void* payload, size_t szB)
{
   uint64_t ip;
   if (szB != sizeof ip)
      return NULL;
   memcpy(&ip, payload, sizeof ip);
   const HtObjectOffset where = ht_loads_find(ht_symbols_epoch(), ip);
   Dwarf_CFI* table = where.object ? ht_object_debug_frame(where.object) : NULL;
   Dwarf_Frame* frame;
   if (!table || dwarf_cfi_addrframe(table, where.offset, &frame) != 0)
      return NULL;
   HtSentRule sent = {0};
   const bool is_sure = rule_of(frame, &sent.rule);
   free(frame);
   return is_sure ? ht_format("%llx", (unsigned long long)sent.word) : NULL;
}
