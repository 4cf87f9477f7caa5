/* Memos form trees. A root is found by the first ip and by the depth of sp in its stack, which
 * tells most stacks apart and is the same in every thread. Where a memo's witness fails, the word
 * found in its place leads to a child. The child shares all earlier witnesses, so the check goes on
 * from there. No load depends on another, which makes this several times quicker than a walk.
 *
 * Forgetting starts a new generation, which overwrites the store under any search in progress. So a
 * search is safe whatever the store holds, and its answer counts only if the generation is still
 * the one in which it began.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind/memos.h"

#if defined(__x86_64__)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

enum {
   STORE_WORDS = (24 << 20) / sizeof(uint64_t),
   FIRST_BUCKET_BITS = 10,
   MAX_BUCKET_BITS = 18,
   WITNESSES_PER_LINE = 8,
   FAR_BP = UINT16_MAX,
};

/* A root's key is the ip and the shape: the stack's depth, `in_script` and bp's offset from sp. A
 * child's is the word that led to it, then its parent's place and one more than the index of that
 * word's witness. */
typedef struct {
   uint64_t word;
   uint32_t from;
   uint32_t shared; /* witnesses that must hold for a search to come here; 0 in a root */
} Key;

typedef uint32_t Place; /* of a memo in the store, in words; 0 for none */

typedef enum { PLAIN, WITH_LINKS, FAR } Form;

typedef struct {
   Key key;
   Place next; /* in its bucket; always a lower place */
   uint32_t stack;
   uint16_t n_witnesses;
   uint16_t form;
   HtWitness witnesses[]; /* in the FAR form, a byte for each follows: see HtEvidence */
} Memo;

/* The margin holds whatever a search can read of an overwritten memo. */
static uint64_t store[STORE_WORDS + 2 * UINT16_MAX];
/* Only as many buckets as the memos need are in use, so that they stay in the processor's cache. */
static Place buckets[1 << MAX_BUCKET_BITS];

static struct {
   uint64_t generation;
   uint32_t bucket_bits;
} __attribute__((aligned(64))) seldom_written = {1, FIRST_BUCKET_BITS};

static Place store_end = 1;
static uint32_t n_memos;

static inline Memo* memo_at(Place place)
{
   return (Memo*)&store[place];
}

static inline Place place_of(const Memo* memo)
{
   return (Place)((const uint64_t*)memo - store);
}

static uint32_t size_in_words(uint32_t n_witnesses, Form form)
{
   return sizeof(Memo) / sizeof(uint64_t) + n_witnesses + (form == FAR ? (n_witnesses + 7) / 8 : 0);
}

static inline uint32_t bp_offset_of(const HtOrigin* origin)
{
   const uintptr_t offset = origin->registers.bp - origin->registers.sp;
   return offset < FAR_BP ? (uint32_t)offset : FAR_BP;
}

static inline Key root_key(const HtOrigin* origin, bool in_script)
{
   const uint32_t depth = (uint32_t)(origin->depth / sizeof(uintptr_t));
   return (Key){origin->registers.ip, (depth << 1 | in_script) << 16 | bp_offset_of(origin), 0};
}

static inline uint64_t hash_of(Key key)
{
   return key.word * 0x9E3779B97F4A7C15u +
          ((uint64_t)key.shared << 32 | key.from) * 0xC2B2AE3D27D4EB4Fu;
}

static inline Place* bucket_of(Key key)
{
   return &buckets[hash_of(key) >> (64 - LOAD(seldom_written.bucket_bits))];
}

static inline const Memo* look_up(Key key)
{
   Place above = STORE_WORDS;
   for (Place place = LOAD(*bucket_of(key)); place != 0 && place < above;) {
      const Memo* memo = memo_at(place);
      if (memo->key.word == key.word && memo->key.from == key.from &&
          memo->key.shared == key.shared)
         return memo;
      above = place;
      place = LOAD(memo->next);
   }
   return NULL;
}

ALWAYS_INLINE size_t offset_of(const Memo* memo, size_t i, HtWitness witness, Form form)
{
   const uint8_t* far_parts = (const uint8_t*)&memo->witnesses[memo->n_witnesses];
   return (uint16_t)witness | (form == FAR ? (size_t)LOAD(far_parts[i]) << HT_LINK_SHIFT : 0);
}

/* What a witness that is a link takes away from the word. */
ALWAYS_INLINE uintptr_t base_of(HtWitness witness, const uintptr_t* sp, Form form)
{
   return form == PLAIN ? 0 : (uintptr_t)sp & -(witness >> HT_LINK_SHIFT & 1);
}

ALWAYS_INLINE bool holds(const Memo* memo, size_t i, const uintptr_t* sp, size_t reach, Form form)
{
   const HtWitness witness = __atomic_load_n(&memo->witnesses[i], __ATOMIC_RELAXED);
   const size_t offset = offset_of(memo, i, witness, form);
   return HT_LIKELY(offset < reach) &&
          HT_LIKELY(sp[offset] - base_of(witness, sp, form) == witness >> HT_VALUE_SHIFT);
}

ALWAYS_INLINE bool four_hold(const Memo* memo, size_t i, const uintptr_t* sp, size_t reach,
                             Form form)
{
   return holds(memo, i, sp, reach, form) && holds(memo, i + 1, sp, reach, form) &&
          holds(memo, i + 2, sp, reach, form) && holds(memo, i + 3, sp, reach, form);
}

/* How many words from sp on are known to be readable. */
static inline size_t reach_of(const HtOrigin* origin)
{
   return (origin->last_word + sizeof(uintptr_t) - origin->registers.sp) / sizeof(uintptr_t);
}

ALWAYS_INLINE size_t failure_in(const Memo* memo, size_t i, size_t n, const HtOrigin* origin,
                                Form form)
{
   const uintptr_t* sp = (const uintptr_t*)origin->registers.sp;
   const size_t reach = reach_of(origin);
   while (i + 4 <= n && four_hold(memo, i, sp, reach, form))
      i += 4;
   while (i < n && holds(memo, i, sp, reach, form))
      i++;
   return i;
}

static __attribute__((noinline)) size_t far_failure(const Memo* memo, size_t i, size_t n,
                                                    const HtOrigin* origin)
{
   return failure_in(memo, i, n, origin, FAR);
}

/* The first witness from `i` on that doesn't hold or isn't known to be readable, or else `n`. */
ALWAYS_INLINE size_t first_failure(const Memo* memo, size_t i, size_t n, const HtOrigin* origin)
{
   if (memo->form == PLAIN)
      return failure_in(memo, i, n, origin, PLAIN);
   return HT_LIKELY(memo->form == WITH_LINKS) ? failure_in(memo, i, n, origin, WITH_LINKS)
                                              : far_failure(memo, i, n, origin);
}

/* Goes down the tree from witness `i` of a memo. Returns the memo that holds whole. If there is
 * none, `missing` is the key that it would have, or has no `shared` if a word can't be read. */
ALWAYS_INLINE const Memo* descend(const Memo* memo, size_t i, HtOrigin* origin, Key* missing)
{
   const uintptr_t* sp = (const uintptr_t*)origin->registers.sp;
   for (;; i = first_failure(memo, i + 1, memo->n_witnesses, origin)) {
      const size_t n = memo->n_witnesses;
      if (i >= n)
         return memo;
      const HtWitness witness = LOAD(memo->witnesses[i]);
      const uintptr_t* source = &sp[offset_of(memo, i, witness, memo->form)];
      if (!ht_origin_can_read(origin, (uintptr_t)source)) {
         missing->shared = 0;
         return NULL;
      }
      const uintptr_t word = *source - base_of(witness, sp, WITH_LINKS);
      if (HT_UNLIKELY(word == witness >> HT_VALUE_SHIFT))
         continue; /* it only lay beyond what was known to be readable */
      *missing = (Key){word, place_of(memo), (uint32_t)i + 1};
      /* The child's check goes on from here, and it is most likely about as deep. */
      const HtWitness* next = memo_at(*bucket_of(*missing))->witnesses;
      for (size_t ahead = i; ahead < n; ahead += WITNESSES_PER_LINE)
         __builtin_prefetch(&next[ahead]);
      if (!(memo = look_up(*missing)))
         return NULL;
   }
}

/* `guessed` is NULL, or a memo whose witness `i` is the first to fail. */
static __attribute__((noinline)) const Memo* search(Key root, const Memo* guessed, size_t i,
                                                    HtOrigin* origin, Key* missing)
{
   const Memo* memo = guessed;
   /* A search from the root would pass through that memo only if its own branch holds. */
   if (!memo || i < memo->key.shared) {
      *missing = root;
      if (!(memo = look_up(root)))
         return NULL;
      i = first_failure(memo, 0, memo->n_witnesses, origin);
   }
   return descend(memo, i, origin, missing);
}

/* Checks the thread's latest memo. One failure discards it, so that it doesn't slow later
 * searches. */
static __attribute__((noinline)) bool latest_holds(Memo* latest, const HtOrigin* origin)
{
   if (first_failure(latest, 0, latest->n_witnesses, origin) != latest->n_witnesses)
      latest->key.word = 0;
   return latest->key.word != 0;
}

static __attribute__((noinline)) void renew(HtGuesses* guesses, uint64_t generation)
{
   /* New guesses are left untouched, so that they take no memory. */
   if (guesses->generation != 0)
      for (size_t i = 0; i < HT_COUNT_OF(guesses->at); i++)
         guesses->at[i].ip = 0;
   ((Memo*)guesses->latest)->key.word = 0;
   guesses->generation = generation;
}

/* A program tends to repeat its sequence of allocations, so the previous memo tells apart the
 * stacks that share a root, such as those of `operator new`. The hash takes sp in place of the
 * shape, which is known some cycles later. */
static inline struct HtGuess* guess_for(HtGuesses* guesses, const HtOrigin* origin)
{
   const uint64_t mixed =
      (origin->registers.ip ^ origin->registers.sp << 20) + ((uint64_t)guesses->previous << 36);
   return &guesses->at[mixed * 0x9E3779B97F4A7C15u >> (64 - HT_GUESS_BITS)];
}

static inline bool is_guess_for(const struct HtGuess* guess, Key root)
{
   return HT_LIKELY(guess->ip == root.word && guess->shape == root.from && root.word != 0);
}

/* The last four witnesses may overlap the four before, which spares a loop for the rest. */
ALWAYS_INLINE bool holds_whole(const Memo* memo, const HtOrigin* origin, Form form)
{
   const size_t n = __atomic_load_n(&memo->n_witnesses, __ATOMIC_RELAXED), reach = reach_of(origin);
   const uintptr_t* sp = (const uintptr_t*)origin->registers.sp;
   if (HT_UNLIKELY(n < 4))
      return failure_in(memo, 0, n, origin, form) == n;
   for (size_t i = 0; i < n - 4; i += 4)
      if (!four_hold(memo, i, sp, reach, form))
         return false;
   return four_hold(memo, n - 4, sp, reach, form);
}

uint32_t ht_memos_guess(HtGuesses* guesses, const HtOrigin* origin)
{
   const Key root = root_key(origin, false);
   const struct HtGuess* guess = guess_for(guesses, origin);
   if (!is_guess_for(guess, root))
      return HT_UNSURE;
   const Memo* memo = memo_at(guess->place);
   if (HT_LIKELY(memo->form == PLAIN) ? !holds_whole(memo, origin, PLAIN)
                                      : memo->form == FAR || !holds_whole(memo, origin, WITH_LINKS))
      return HT_UNSURE;
   guesses->previous = guess->place;
   const uint32_t stack = LOAD(memo->stack);
   return HT_LIKELY(LOAD(seldom_written.generation) == guesses->generation) ? stack : HT_UNSURE;
}

/* Unless something else is known to follow the memo here, the guess is that it repeats. */
static void correct_guess(HtGuesses* guesses, const HtOrigin* origin, Key root, const Memo* memo)
{
   const struct HtGuess right = {root.word, root.from, place_of(memo)};
   *guess_for(guesses, origin) = right;
   guesses->previous = right.place;
   struct HtGuess* next = guess_for(guesses, origin);
   if (!is_guess_for(next, root))
      *next = right;
}

uint32_t ht_memos_find(HtGuesses* guesses, HtOrigin* origin, bool in_script)
{
   const uint64_t generation = LOAD(seldom_written.generation);
   if (HT_UNLIKELY(guesses->generation != generation))
      renew(guesses, generation);
   const Key root = root_key(origin, in_script);
   const struct HtGuess* guess = guess_for(guesses, origin);

   const Memo* memo = NULL;
   size_t i = 0, n = 1;
   if (is_guess_for(guess, root)) {
      memo = memo_at(guess->place);
      n = memo->n_witnesses;
      i = first_failure(memo, 0, n, origin);
   }
   if (HT_LIKELY(i == n)) {
      guesses->previous = guess->place;
   } else {
      Memo* latest = (Memo*)guesses->latest;
      Key missing;
      if (latest->key.word == root.word && latest->key.from == root.from &&
          latest_holds(latest, origin))
         memo = latest;
      else if ((memo = search(root, memo, i, origin, &missing)))
         correct_guess(guesses, origin, root, memo);
      else
         return HT_UNSURE;
   }
   const uint32_t stack = LOAD(memo->stack);
   return HT_LIKELY(LOAD(seldom_written.generation) == generation) ? stack : HT_UNSURE;
}

static void put_in_bucket(Memo* memo)
{
   Place* bucket = bucket_of(memo->key);
   STORE(memo->next, *bucket);
   STORE(*bucket, place_of(memo));
}

/* A search in the meantime may miss its memo, but can't find a wrong one. */
static void set_buckets(uint32_t bits)
{
   __builtin_memset(buckets, 0, sizeof(Place) << bits);
   STORE(seldom_written.bucket_bits, bits);
   for (Place place = 1; place < store_end;) {
      Memo* memo = memo_at(place);
      put_in_bucket(memo);
      place += size_in_words(memo->n_witnesses, memo->form);
   }
}

static Form form_of(const HtEvidence* evidence)
{
   Form form = PLAIN;
   for (uint32_t i = 0; i < evidence->n_witnesses; i++) {
      if (evidence->far_parts[i])
         return FAR;
      if (evidence->witnesses[i] >> HT_LINK_SHIFT & 1)
         form = WITH_LINKS;
   }
   return form;
}

static bool can_be_remembered(const HtOrigin* origin, const HtEvidence* evidence)
{
   return evidence->complete && !(evidence->used_bp && bp_offset_of(origin) == FAR_BP);
}

static void fill(Memo* memo, Key key, const HtEvidence* evidence, Form form, uint32_t stack)
{
   const uint32_t n = evidence->n_witnesses;
   *memo = (Memo){.key = key, .stack = stack, .n_witnesses = (uint16_t)n, .form = form};
   __builtin_memcpy(memo->witnesses, evidence->witnesses, n * sizeof(HtWitness));
   if (form == FAR)
      __builtin_memcpy(&memo->witnesses[n], evidence->far_parts, n);
}

void ht_memos_set_latest(HtGuesses* guesses, const HtOrigin* origin, bool in_script,
                         const HtEvidence* evidence, uint32_t stack)
{
   const Form form = form_of(evidence);
   if (can_be_remembered(origin, evidence) &&
       size_in_words(evidence->n_witnesses, form) <= HT_LATEST_MEMO_WORDS)
      fill((Memo*)guesses->latest, root_key(origin, in_script), evidence, form, stack);
}

void ht_memos_add(HtOrigin* origin, bool in_script, const HtEvidence* evidence, uint32_t stack)
{
   if (!can_be_remembered(origin, evidence))
      return;
   const Key root = root_key(origin, in_script);
   Key key;
   if (search(root, NULL, 0, origin, &key) || (key.shared == 0 && look_up(root)))
      return;
   const Form form = form_of(evidence);
   const Place end = store_end + size_in_words(evidence->n_witnesses, form);
   if (end > STORE_WORDS) {
      ht_memos_forget();
      return;
   }

   Memo* memo = memo_at(store_end);
   fill(memo, key, evidence, form, stack);
   store_end = end;
   put_in_bucket(memo);
   const uint32_t bits = seldom_written.bucket_bits;
   if (++n_memos > (1u << bits) / 2 && bits < MAX_BUCKET_BITS)
      set_buckets(bits + 1);
}

/* No memo can be found by the time that the generation changes, and none is overwritten before. */
void ht_memos_forget(void)
{
   store_end = 1;
   n_memos = 0;
   set_buckets(FIRST_BUCKET_BITS);
   __atomic_fetch_add(&seldom_written.generation, 1, __ATOMIC_SEQ_CST);
}

#endif
