/* The list is in a page that forked collectors share, and that no program can reach.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/unrecorded.h"

#include "engine/base/format.h"
#include "engine/model/containers.h"
#include "engine/model/notes.h"
#include "native/common/obstacles.h"
#include "native/events.h"

#include <string.h>
#include <sys/mman.h>

enum { NAME_szB = 128 };

/* The programs with one obstacle. */
typedef struct {
   uint32_t count;
   bool has_name;
   char first_name[NAME_szB];
} Group;

static Group* groups; /* by obstacle */

static const char* const causes[HT_N_OBSTACLES] = {
   [HT_IS_32_BIT] = "is a 32-bit program: record it under Valgrind, without --native",
   [HT_USES_MUSL] = "uses musl: record it under Valgrind, without --native",
   [HT_GAINS_RIGHTS] = "gains rights when it starts (setuid, setgid or capabilities): run heapthr "
                       "as the user that it becomes",
   [HT_HAS_SANITIZER] = "is built with AddressSanitizer or ThreadSanitizer: build it without",
   [HT_IS_FILTERED] = "inherits a seccomp filter that forbids a collector's system calls: start it "
                      "without the filter, or let it install that itself",
   [HT_IS_STATIC] = "is statically linked: link it dynamically, or record it without --native and "
                    "with --pages-as-heap=yes",
};

void ht_unrecorded_start(void)
{
   if (groups)
      return;
   void* page = mmap(NULL, HT_N_OBSTACLES * sizeof *groups, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
   groups = page != MAP_FAILED ? page : NULL;
}

void ht_unrecorded_add(const char* payload, size_t szB)
{
   const uint8_t obstacle = szB > 0 ? (uint8_t)payload[0] : HT_NO_OBSTACLE;
   if (!groups || obstacle == HT_NO_OBSTACLE || obstacle >= HT_N_OBSTACLES)
      return;
   Group* group = &groups[obstacle];
   if (__atomic_fetch_add(&group->count, 1, __ATOMIC_RELAXED) > 0)
      return;
   memcpy(group->first_name, payload + 1, HT_MIN(szB, NAME_szB) - 1);
   HT_STORE(group->has_name, true);
}

void ht_unrecorded_refresh_note(void)
{
   char text[HT_N_OBSTACLES * 3 * NAME_szB] = "Some traced programs ran unrecorded.";
   bool has_any = false;
   for (const Group* group = groups; groups && group < groups + HT_N_OBSTACLES; group++) {
      if (!HT_LOAD(group->has_name))
         continue;
      char others[48] = "";
      const uint32_t count = HT_LOAD(group->count);
      if (count > 1)
         ht_format_into(others, sizeof others, " (the first of %'u such runs)", count);
      const size_t length = strlen(text);
      ht_format_into(text + length, sizeof text - length, " %s%s %s.", group->first_name, others,
                     causes[group - groups]);
      has_any = true;
   }
   if (has_any)
      ht_note_set("unrecorded-programs", text);
}
