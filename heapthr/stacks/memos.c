/* Memos form trees. A root is found by the first ip and by the depth of sp in its stack, which
 * tells most stacks apart and is the same in every thread. Where a memo's witness fails, the word
 * found in its place leads to a child. The child shares all earlier witnesses, so the check goes on
 * from there. No load depends on another, which makes this several times quicker than a walk.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "stacks/memos.h"

#if defined(VGA_amd64)

#include "pub_tool_libcbase.h"

enum {
   STORE_szB = 24 << 20,
   BUCKET_BITS = 16,
   OFFSET_MASK = (1 << HT_OFFSET_BITS) - sizeof(Addr),
   /* Coroutines that share a mapping differ in depth. Past this one they count as equal. */
   FOREIGN_REACH_szB = 128 << 10,
   DETAIL_BITS = 16,
   NO_BP = (1 << DETAIL_BITS) - 1,
};

/* For a root: the ip; the reach and bp's offset. For a child: its parent; the word and its index.
 */
typedef struct {
   UWord from, by;
} Key;

typedef struct Memo {
   Key key;
   struct Memo* next;   /* in its bucket */
   struct Memo* recent; /* in a root: the memo of its tree that served last */
   HtStack stack;
   UInt n_witnesses;
   HtWitness witnesses[];
} Memo;

static UWord store[STORE_szB / sizeof(UWord)];
static SizeT store_used; /* in words */
static Memo* buckets[1 << BUCKET_BITS];
static Key missing; /* where the last search ended */

/* The highest offset that a memo may read. It is in the root's key, so a search needs no bounds. */
static UWord reach_of(const HtOrigin* origin)
{
   const UWord room = ht_origin_last_word(origin) - origin->registers.sp;
   return VG_MIN(room, origin->own_stack ? OFFSET_MASK : FOREIGN_REACH_szB);
}

static UWord bp_offset_of(const HtOrigin* origin)
{
   return VG_MIN(origin->registers.bp - origin->registers.sp, NO_BP);
}

static Memo** bucket_of(Key key)
{
   const UWord hash = key.from * 0x9E3779B97F4A7C15u + key.by * 0xC2B2AE3D27D4EB4Fu;
   return &buckets[hash >> (64 - BUCKET_BITS)];
}

static inline Memo* look_up(Key key)
{
   Memo* memo = *bucket_of(key);
   while (memo && (memo->key.from != key.from || memo->key.by != key.by))
      memo = memo->next;
   if (!memo)
      missing = key;
   return memo;
}

static inline UWord word_for(HtWitness witness, Addr sp)
{
   return *(const UWord*)(sp + (witness & OFFSET_MASK)) - (witness & 1) * sp;
}

/* The first witness from `i` on that doesn't hold, or their number. */
static inline UWord first_failure(const Memo* memo, UWord i, Addr sp)
{
   const UWord n = memo->n_witnesses;
   while (i < n && word_for(memo->witnesses[i], sp) == memo->witnesses[i] >> HT_OFFSET_BITS)
      i++;
   return i;
}

HtStack ht_memos_find(const HtOrigin* origin)
{
   const Addr sp = origin->registers.sp;
   Memo* root =
      look_up((Key){origin->registers.ip, reach_of(origin) << DETAIL_BITS | bp_offset_of(origin)});
   if (!root)
      return 0;
   if (root->recent != root && first_failure(root->recent, 0, sp) == root->recent->n_witnesses)
      return root->recent->stack;

   UWord i = 0;
   for (Memo* memo = root; memo;) {
      i = first_failure(memo, i, sp);
      if (i == memo->n_witnesses) {
         root->recent = memo;
         return memo->stack;
      }
      memo = look_up((Key){(UWord)memo, word_for(memo->witnesses[i], sp) << DETAIL_BITS | i});
   }
   return 0;
}

void ht_memos_add(const HtOrigin* origin, const HtEvidence* evidence, HtStack stack)
{
   if (!evidence->complete || (evidence->used_bp && bp_offset_of(origin) == NO_BP))
      return;
   const SizeT n_words = sizeof(Memo) / sizeof(UWord) + evidence->n_witnesses;
   if (store_used + n_words > HT_COUNT_OF(store)) {
      ht_memos_forget();
      return;
   }

   Memo* memo = (Memo*)&store[store_used];
   const UWord reach = reach_of(origin);
   for (UInt i = 0; i < evidence->n_witnesses; i++) {
      if ((evidence->witnesses[i] & OFFSET_MASK) > reach)
         return;
      memo->witnesses[i] = evidence->witnesses[i];
   }
   store_used += n_words;
   Memo** bucket = bucket_of(missing);
   memo->key = missing;
   memo->next = *bucket;
   memo->recent = memo;
   memo->stack = stack;
   memo->n_witnesses = evidence->n_witnesses;
   *bucket = memo;
}

void ht_memos_forget(void)
{
   store_used = 0;
   VG_(memset)(buckets, 0, sizeof buckets);
}

#endif
