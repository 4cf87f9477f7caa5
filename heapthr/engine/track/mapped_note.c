/* The note looks at two moments: now, and when the most was mapped. So it also holds for memory
 * that was unmapped before the exit.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/mapped_note.h"

#include "engine/base/format.h"
#include "engine/host/process.h"
#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"
#include "engine/model/pieces.h"
#include "engine/model/shares.h"
#include "engine/store/checkpoints.h"
#include "engine/track/mappers.h"

/* The note needs at least LEAST_szB of mapped memory, and 1 / LEAST_PART_OF_HEAP of the heap's
 * peak. */
enum { LEAST_szB = 8 << 20, LEAST_PART_OF_HEAP = 4 };

/* Settings with which a library takes its memory from malloc, where the profile sees each block. */
static const struct {
   const char* library; /* a pattern */
   const char *variable, *value;
} switches[] = {
   {"libarrow.so", "ARROW_DEFAULT_MEMORY_POOL", "system"},
   {"python3*", "PYTHONMALLOC", "malloc"},
   {"libpython3*", "PYTHONMALLOC", "malloc"},
   {"php*", "USE_ZEND_ALLOC", "0"},
   {"libphp*", "USE_ZEND_ALLOC", "0"},
};

/* These allocators map some memory as they start, even where the Valgrind tool then serves malloc
 * in their place. */
static const char* const allocators[] = {"libjemalloc*", "libmimalloc*", "libtcmalloc*"};
enum { MOST_IDLE_szB = 40 << 20 };

typedef struct {
   HtSiteId site;
   uint32_t excuses;
   uint64_t szB;
   HtShare at_high; /* of `high_szB` */
   HtText library;  /* 0 until a note needs it */
} Holder;

static HT_VECTOR(Holder) holders;
static HtIndex by_site;
static uint64_t total_szB, high_szB;

static Holder* holder_of(HtSiteId site)
{
   const uint32_t hash = ht_hash(site, 0);
   for (HtProbe probe = ht_index_probe(&by_site, hash); ht_index_next(&probe);)
      if (holders.at[probe.number].site == site)
         return &holders.at[probe.number];
   ht_index_add(&by_site, hash, (uint32_t)holders.n);
   Holder* holder = ht_push(holders);
   *holder = (Holder){.site = site};
   return holder;
}

static uint64_t share_of_high(const Holder* holder)
{
   return ht_share_of(holder->at_high, high_szB, holder->szB);
}

static uint64_t share_now(const Holder* holder)
{
   return holder->szB;
}

void ht_mapped_bytes_add(HtSiteId site, int64_t change)
{
   if (!ht_is_counted(site))
      return;
   ht_gauge_add(HT_MAPPED_BYTES, site, change);
   ht_checkpoints_note_mapped(change);
   Holder* holder = holder_of(site);
   ht_share_save(&holder->at_high, high_szB, holder->szB);
   holder->szB += (uint64_t)change;
   total_szB += (uint64_t)change;
   high_szB = HT_MAX(high_szB, total_szB);
}

uint64_t ht_mapped_bytes(void)
{
   return total_szB;
}

void ht_mapped_note_excuse(HtSiteId site, HtExcuse excuse)
{
   holder_of(site)->excuses |= excuse;
}

/*--- The note ---*/

typedef uint64_t Share(const Holder* holder);

static HtText library_of(Holder* holder)
{
   if (!holder->library)
      holder->library = ht_library_of(ht_site(holder->site)->stack) ?: ht_text_of("unknown code");
   return holder->library;
}

static bool is_idle_allocator(const HtTallyEntry* library)
{
   for (uint32_t i = 0; i < HT_COUNT_OF(allocators); i++)
      if (ht_glob_matches(allocators[i], ht_text(library->first)))
         return library->bytes <= MOST_IDLE_szB;
   return false;
}

/* What no other figure shows, at one moment. */
typedef struct {
   HtTally libraries;
   uint64_t szB;
} Uncounted;

static Uncounted uncounted_at(Share* share_of)
{
   Uncounted uncounted = {0};
   uint64_t pieces_szB = ht_pieces_peak_outside_chunks();
   for (Holder* holder = holders.at; holder < holders.at + holders.n; holder++) {
      uint64_t szB = holder->excuses & HT_HOLDS_STACKS ? 0 : share_of(holder);
      if (holder->excuses & HT_HOLDS_PIECES) {
         const uint64_t shown_szB = HT_MIN(szB, pieces_szB);
         szB -= shown_szB;
         pieces_szB -= shown_szB;
      }
      if (szB > 0)
         ht_tally_add(&uncounted.libraries, library_of(holder), 0, szB);
   }
   for (size_t i = 0; i < uncounted.libraries.entries.n; i++) {
      HtTallyEntry* library = &uncounted.libraries.entries.at[i];
      if (is_idle_allocator(library))
         library->bytes = 0;
      uncounted.szB += library->bytes;
   }
   return uncounted;
}

static int largest_first(const void* a, const void* b)
{
   const uint64_t first = ((const HtTallyEntry*)a)->bytes, second = ((const HtTallyEntry*)b)->bytes;
   return (first < second) - (first > second);
}

/* The library's place in `switches`, unless the run has that setting already; or -1. */
static int switch_for(HtText library)
{
   for (uint32_t i = 0; i < HT_COUNT_OF(switches); i++) {
      const char* value = ht_process_getenv(switches[i].variable);
      if (ht_glob_matches(switches[i].library, ht_text(library)) &&
          !(value && ht_streq(value, switches[i].value)))
         return (int)i;
   }
   return -1;
}

static char* note; /* the text in hand, or NULL */
#define say(...) ht_append(&note, __VA_ARGS__)

static void say_size(uint64_t szB)
{
   static const char* const units[] = {"MiB", "GiB", "TiB"};
   uint32_t unit = 0;
   for (; szB >= 1000 << 20 && unit + 1 < HT_COUNT_OF(units); unit++)
      szB >>= 10;
   const uint32_t tenths = (uint32_t)((szB * 10 + (1 << 19)) >> 20);
   say("%u.%u %s", tenths / 10, tenths % 10, units[unit]);
}

static void say_what_and_why(Uncounted* uncounted, const char* verb)
{
   HtTallyEntry* largest = uncounted->libraries.entries.at;
   const size_t n_libraries = uncounted->libraries.entries.n;
   ht_sort(largest, n_libraries, sizeof *largest, largest_first);

   say_size(uncounted->szB);
   say(" more %s mapped outside malloc, %s by %s: try --pages-as-heap=yes%s.", verb,
       largest->bytes >= uncounted->szB / 2 ? "mostly" : "the largest part",
       ht_text(largest->first), ht_process()->recorder == HT_NATIVE ? ", without --native" : "");
   for (const HtTallyEntry* each = largest; each < largest + n_libraries; each++) {
      const int found = each == largest || each->bytes >= LEAST_szB ? switch_for(each->first) : -1;
      if (found >= 0)
         say(" With %s=%s in the environment, %s uses malloc, and the profile shows each of its "
             "blocks.",
             switches[found].variable, switches[found].value, ht_text(each->first));
   }
}

void ht_mapped_note_refresh(void)
{
   const uint64_t least_szB = HT_MAX(LEAST_szB, ht_peak_bytes() / LEAST_PART_OF_HEAP);
   Uncounted now = uncounted_at(share_now), most = uncounted_at(share_of_high);

   /* What is still mapped is the easier to look into. */
   if (now.szB >= least_szB && now.szB >= most.szB - most.szB / 10) {
      say_what_and_why(&now, "is");
   } else if (most.szB >= least_szB) {
      say("Up to ");
      say_what_and_why(&most, "was");
   }
   if (now.szB >= least_szB)
      say(" heapthr_print --metric=mapped shows who has mapped what.");
   ht_note_take("mapped", note);
   note = NULL;
   ht_tally_clear(&now.libraries);
   ht_tally_clear(&most.libraries);
}
