/* Memos form trees. A root is found by the first ip and by the depth of sp in its stack, which
 * tells most stacks apart and is the same in every thread. Where a memo's witness fails, the word
 * found in its place leads to a child. The child shares all earlier witnesses, so the check goes on
 * from there. No load depends on another, which makes this several times quicker than a walk.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind/memos.h"

#if defined(VGA_amd64)

#include "pub_tool_libcbase.h"

enum {
   STORE_szB = 24 << 20,
   FIRST_BUCKET_BITS = 10,
   MAX_BUCKET_BITS = 18,
   OFFSET_MASK = (1 << HT_OFFSET_BITS) - sizeof(Addr),
   /* Any link, added to a stack pointer of so many bits, still fits in a witness. */
   SP_BITS = 63 - HT_OFFSET_BITS,
   /* Coroutines that share a mapping differ in depth. Past this one they count as equal. */
   FOREIGN_REACH_szB = 128 << 10,
   WITNESSES_PER_LINE = 8,
   DETAIL_BITS = 16,
   DETAIL_MASK = (1 << DETAIL_BITS) - 1,
   FAR_BP = DETAIL_MASK,
};

/* Of a root: the ip; the reach and bp's offset. Of a child: its parent; the word and its index. */
typedef struct {
   UWord from, by;
} Key;

typedef UInt Place; /* of a memo in the store, in words; 0 for none */

typedef struct {
   Key key;
   Place next;   /* in its bucket */
   Place recent; /* in a root: the memo of its tree that served last */
   HtStack stack;
   UShort n_witnesses;
   Bool has_links;
   Addr sp; /* already added to its links, so that a check need not tell them from the rest */
   HtWitness witnesses[];
} Memo;

static UWord store[STORE_szB / sizeof(UWord)];
static Place store_end = 1;
static UInt n_memos;
/* Only as many buckets as the memos need are in use, so that they stay in the processor's cache. */
static Place buckets[1 << MAX_BUCKET_BITS];
static UInt bucket_bits = FIRST_BUCKET_BITS;
static Key missing; /* where the last search ended */

static inline Memo* memo_at(Place place)
{
   return (Memo*)&store[place];
}

static inline Place place_of(const Memo* memo)
{
   return (const UWord*)memo - store;
}

static UInt size_in_words(UInt n_witnesses)
{
   return sizeof(Memo) / sizeof(UWord) + n_witnesses;
}

/* The highest offset that a memo may read. It is in the root's key, so a search needs no bounds. */
static UWord reach_of(const HtOrigin* origin)
{
   const UWord room = ht_origin_last_word(origin) - origin->registers.sp;
   return VG_MIN(room, origin->own_stack ? OFFSET_MASK : FOREIGN_REACH_szB);
}

static UWord bp_offset_of(const HtOrigin* origin)
{
   return VG_MIN(origin->registers.bp - origin->registers.sp, FAR_BP);
}

static inline Place* bucket_of(Key key)
{
   const UWord hash = key.from * 0x9E3779B97F4A7C15u + key.by * 0xC2B2AE3D27D4EB4Fu;
   return &buckets[hash >> (64 - bucket_bits)];
}

static inline Memo* look_up(Key key)
{
   for (Place place = *bucket_of(key); place != 0; place = memo_at(place)->next) {
      Memo* memo = memo_at(place);
      if (memo->key.from == key.from && memo->key.by == key.by)
         return memo;
   }
   missing = key;
   return NULL;
}

static __attribute__((noinline)) void move_links(Memo* memo, Addr sp)
{
   const HtWitness shift = (sp - memo->sp) << HT_OFFSET_BITS;
   for (UInt i = 0; i < memo->n_witnesses; i++)
      memo->witnesses[i] += (memo->witnesses[i] & 1) * shift;
   memo->sp = sp;
}

static inline UWord word_at(HtWitness witness, Addr sp)
{
   return *(const UWord*)(sp + (witness & OFFSET_MASK));
}

static inline Bool holds(HtWitness witness, Addr sp)
{
   return word_at(witness, sp) == witness >> HT_OFFSET_BITS;
}

/* The first witness from `i` on that doesn't hold, or their number. */
static inline UWord first_failure(Memo* memo, UWord i, Addr sp)
{
   if (HT_UNLIKELY(memo->sp != sp) && memo->has_links)
      move_links(memo, sp);
   const HtWitness* w = memo->witnesses;
   const UWord n = memo->n_witnesses;
   while (i + 4 <= n && HT_LIKELY(holds(w[i], sp) && holds(w[i + 1], sp) && holds(w[i + 2], sp) &&
                                  holds(w[i + 3], sp)))
      i += 4;
   while (i < n && holds(w[i], sp))
      i++;
   return i;
}

static inline Memo* child_for(const Memo* memo, UWord i, Addr sp)
{
   const HtWitness failed = memo->witnesses[i];
   const UWord word = word_at(failed, sp) - (failed & 1) * sp;
   const Key key = {(UWord)memo, word << DETAIL_BITS | i};
   /* The child's check goes on from here, and it is most likely about as deep. */
   const HtWitness* next = memo_at(*bucket_of(key))->witnesses;
   for (UWord ahead = i; ahead < memo->n_witnesses; ahead += WITNESSES_PER_LINE)
      __builtin_prefetch(&next[ahead]);
   return look_up(key);
}

static inline __attribute__((always_inline)) HtStack find(const HtOrigin* origin, Bool in_script)
{
   const Addr sp = origin->registers.sp;
   const UWord reach = (UWord)in_script << HT_OFFSET_BITS | reach_of(origin);
   Memo* root = look_up((Key){origin->registers.ip, reach << DETAIL_BITS | bp_offset_of(origin)});
   if (!root || sp >> SP_BITS)
      return HT_UNSURE;

   Memo* memo = memo_at(root->recent);
   UWord i = first_failure(memo, 0, sp);
   if (HT_LIKELY(i == memo->n_witnesses))
      return memo->stack;
   /* A search from the root would pass through this memo only if its own branch holds. */
   if (memo != root && i <= (memo->key.by & DETAIL_MASK)) {
      memo = root;
      i = first_failure(memo, 0, sp);
   }
   while (i < memo->n_witnesses) {
      if (!(memo = child_for(memo, i, sp)))
         return HT_UNSURE;
      i = first_failure(memo, i, sp);
   }
   root->recent = place_of(memo);
   return memo->stack;
}

HtStack ht_memos_find(const HtOrigin* origin)
{
   return find(origin, False);
}

HtStack ht_memos_find_in_script(const HtOrigin* origin)
{
   return find(origin, True);
}

static void put_in_bucket(Memo* memo)
{
   Place* bucket = bucket_of(memo->key);
   memo->next = *bucket;
   *bucket = place_of(memo);
}

static void set_buckets(UInt bits)
{
   bucket_bits = bits;
   VG_(memset)(buckets, 0, sizeof(Place) << bits);
   for (Place place = 1; place < store_end; place += size_in_words(memo_at(place)->n_witnesses))
      put_in_bucket(memo_at(place));
}

void ht_memos_add(const HtOrigin* origin, const HtEvidence* evidence, HtStack stack)
{
   if (!evidence->complete || (evidence->used_bp && bp_offset_of(origin) == FAR_BP) ||
       origin->registers.sp >> SP_BITS)
      return;
   const Place end = store_end + size_in_words(evidence->n_witnesses);
   if (end > HT_COUNT_OF(store)) {
      ht_memos_forget();
      return;
   }

   Memo* memo = memo_at(store_end);
   *memo = (Memo){
      .key = missing, .recent = store_end, .stack = stack, .n_witnesses = evidence->n_witnesses};
   const UWord reach = reach_of(origin);
   for (UInt i = 0; i < evidence->n_witnesses; i++) {
      const HtWitness witness = memo->witnesses[i] = evidence->witnesses[i];
      if ((witness & OFFSET_MASK) > reach)
         return;
      memo->has_links |= witness & 1;
   }
   store_end = end;
   put_in_bucket(memo);
   if (++n_memos > (1u << bucket_bits) / 2 && bucket_bits < MAX_BUCKET_BITS)
      set_buckets(bucket_bits + 1);
}

void ht_memos_forget(void)
{
   store_end = 1;
   n_memos = 0;
   set_buckets(FIRST_BUCKET_BITS);
}

#endif
