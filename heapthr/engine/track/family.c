/* The title, the shared mappings, and the note on children that were not followed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/family.h"

#include "engine/base/descriptors.h"
#include "engine/base/linux.h"
#include "engine/base/proc_lines.h"
#include "engine/model/family.h"
#include "engine/model/forks.h"
#include "engine/model/notes.h"
#include "engine/track/mappings.h"

static char title[HT_TITLE_szB];
static uint32_t pid;
static bool has_forked;

/* A child that only starts another program leaves no file, so its parent has to tell of it. All the
 * forks of a process share this eventfd, and it is readable once any of them has done so. */
static int not_followed_fd = -1;
static bool saw_not_followed;

const char* ht_track_title(const char* words, size_t szB)
{
   size_t length = 0;
   for (size_t i = 0; i < szB && length < sizeof title - 1; i++)
      if (words[i] || (length > 0 && title[length - 1] != ' '))
         title[length++] = words[i] ?: ' ';
   while (length > 0 && title[length - 1] == ' ')
      length--;
   title[length] = '\0';
   return title;
}

void ht_track_child_not_followed(void)
{
   const uint64_t one = 1;
   saw_not_followed = true;
   if (not_followed_fd >= 0)
      ht_call(__NR_write, not_followed_fd, &one, sizeof one);
}

void ht_family_init(void)
{
   pid = (uint32_t)ht_process_pid();
   ht_family.run = ht_process()->start_unix_us;
   ht_family.parent_pid = (uint32_t)ht_process_parent_pid();
}

void ht_family_before_fork(void)
{
   has_forked = true;
   if (not_followed_fd < 0)
      not_followed_fd = ht_hide_descriptor(ht_call(__NR_eventfd2, 0, O_CLOEXEC | O_NONBLOCK));
}

void ht_family_in_child(HtSlot survivor)
{
   ht_forks_add(pid, ht_threads[survivor].record->id);
   ht_family.parent_pid = pid;
   pid = (uint32_t)ht_process_pid();
   has_forked = saw_not_followed = false;
}

/*--- Shared mappings ---*/

typedef struct {
   uintptr_t start, end;
   uint64_t device, inode, offset;
} Region;

static HT_VECTOR(Region) regions; /* the shared ones, in order of address */
static size_t next_region;
static bool has_mappings, has_lines;

static void read_line(const char* line)
{
   /* The map of a process that was killed is gone or empty. The last one read then stands. */
   regions.n = has_lines ? regions.n : 0;
   has_lines = true;
   HtMapsLine map;
   if (ht_proc_parse_maps_line(line, &map) && map.access[3] == 's')
      *ht_push(regions) = (Region){map.start, map.end, map.device, map.inode, map.offset};
}

static void add_shared_parts(const HtBlock* pages)
{
   if (!has_mappings)
      ht_proc_each_line("maps", read_line);
   has_mappings = true;
   const uintptr_t end = pages->address + pages->szB;
   while (next_region < regions.n && regions.at[next_region].end <= pages->address)
      next_region++;
   for (size_t i = next_region; i < regions.n && regions.at[i].start < end; i++) {
      const Region* region = &regions.at[i];
      const uintptr_t start = HT_MAX(pages->address, region->start);
      if (region->inode != 0)
         *ht_push(ht_family.shared) = (HtSharedPages){pages->site, region->device, region->inode,
                                                      region->offset + (start - region->start),
                                                      HT_MIN(end, region->end) - start};
   }
}

void ht_family_refresh(void)
{
   ht_family.title = title[0] ? ht_text_of(title) : 0;
   ht_family.shared.n = next_region = 0;
   has_mappings = has_lines = false;
   ht_mappings_each(add_shared_parts);

   const bool told = has_forked && not_followed_fd >= 0 && ht_await_input(not_followed_fd, 0);
   ht_note_set("children-not-followed",
               saw_not_followed || told
                  ? "Child processes started other programs, whose memory was not recorded. Add "
                    "--trace-children=yes to follow them, and give all the files to heapthr_print."
                  : NULL);
}
