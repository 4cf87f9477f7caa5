/* Remembers whole stacks, on amd64.
 *
 * A walk's result depends only on the first ip and on some words of the stack: return addresses,
 * and the links (saved frame pointers) that it followed. A memo lists those words, by their offset
 * from sp. Wherever all of them hold the same again, in any thread, the walk would end the same.
 *
 * Any number of threads may search while one adds or forgets. A search writes only to its own
 * thread's guesses.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_MEMOS_H
#define HT_UNWIND_MEMOS_H

#include "unwind/origin.h"

/* No stack has this number. */
#define HT_UNSURE UINT32_MAX

#if defined(__x86_64__)

/* A witness is a word of the stack that a walk relied on. From the top bit: 47 bits of its value, a
 * bit that marks a link, and the low 16 bits of its offset in words. A link's value is relative to
 * sp. */
typedef uint64_t HtWitness;

enum {
   HT_MAX_WITNESSES = 1536,
   HT_LINK_SHIFT = 16,
   HT_VALUE_SHIFT = 17,
   HT_GUESS_BITS = 11,
   HT_LATEST_MEMO_WORDS = 128,
};

/* The witnesses of one walk, in the order in which it used them. */
typedef struct {
   bool complete; /* if not, the walk can't be remembered */
   bool used_bp;  /* the register itself was a link */
   uint32_t n_witnesses;
   uint8_t far_parts[HT_MAX_WITNESSES]; /* the next 8 bits of each offset */
   HtWitness witnesses[HT_MAX_WITNESSES];
} HtEvidence;

static inline void ht_evidence_add(HtEvidence* evidence, uintptr_t offset_szB, uintptr_t value,
                                   bool link)
{
   const uintptr_t offset = offset_szB / sizeof(uintptr_t);
   const uint32_t n = evidence->n_witnesses;
   if (offset >> HT_LINK_SHIFT > UINT8_MAX || offset_szB % sizeof(uintptr_t) ||
       value >> (64 - HT_VALUE_SHIFT) || n == HT_MAX_WITNESSES) {
      evidence->complete = false;
      return;
   }
   evidence->witnesses[n] = value << HT_VALUE_SHIFT | link << HT_LINK_SHIFT | (uint16_t)offset;
   evidence->far_parts[n] = (uint8_t)(offset >> HT_LINK_SHIFT);
   evidence->n_witnesses = n + 1;
}

/* A thread's cache: for each recent origin and `previous`, the memo that matched last. Empty when
 * zeroed. */
typedef struct {
   uint64_t generation;
   uint32_t previous; /* the place of the shared memo that the thread found last */
   struct HtGuess {
      uintptr_t ip;
      uint32_t shape, place;
   } __attribute__((aligned(16))) at[1 << HT_GUESS_BITS];
   uint64_t latest[HT_LATEST_MEMO_WORDS]; /* a memo that no other thread sees */
} HtGuesses;

/* The remembered stack, or HT_UNSURE. Stacks without the interpreter's frames are kept apart. */
uint32_t ht_memos_find(HtGuesses* guesses, HtOrigin* origin, bool in_script);

/* As ht_memos_find outside a script, but only if the thread's guess is right. This is most
 * searches' whole work, and calls nothing. */
uint32_t ht_memos_guess(HtGuesses* guesses, const HtOrigin* origin);

/* Remembers a walk from the origin. Memory is bounded: when it runs out, all is forgotten. */
void ht_memos_add(HtOrigin* origin, bool in_script, const HtEvidence* evidence, uint32_t stack);

/* Remembers a walk for this thread alone, until its next such call. A loop that allocates from a
 * new stack then walks it once, and takes no room from the memos that all threads share. */
void ht_memos_set_latest(HtGuesses* guesses, const HtOrigin* origin, bool in_script,
                         const HtEvidence* evidence, uint32_t stack);

void ht_memos_forget(void);

#endif
#endif
