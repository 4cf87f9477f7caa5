/* A request of valgrind.h is a fixed sequence of instructions. Its number is a constant in the code
 * just before that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/unserved.h"

#include "engine/host/port.h"
#include "engine/model/notes.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { LOOK_BACK_szB = 128, CHUNK_szB = 1 << 16, MOST_SCANNED_szB = 128 << 20 };

/* From valgrind.h, memcheck.h and heapthr.h, where they are fixed for good. */
enum {
   MALLOCLIKE_BLOCK = 0x1301,
   MEMPOOL_ALLOC = 0x1305,
   MEMCHECK_DO_LEAK_CHECK = 0x4d430006,
   HEAPTHR_FIRST = 0x48540000,
   HEAPTHR_LAST = 0x4854000c
};

static const char sequence[] = "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33"
                               "\x48\x87\xdb";
/* A program built with a heapthr.h that supports the native recorder imports this symbol. */
static const char import[] = "\0swab";

typedef struct {
   bool pools, search, heapthr, import;
} Found;

static void judge(const char* start, const char* end, Found* found)
{
   for (uint32_t number; start + sizeof number <= end; start++) {
      memcpy(&number, start, sizeof number);
      found->pools |= number == MALLOCLIKE_BLOCK || number == MEMPOOL_ALLOC;
      found->search |= number == MEMCHECK_DO_LEAK_CHECK;
      found->heapthr |= number >= HEAPTHR_FIRST && number <= HEAPTHR_LAST;
   }
}

/* Few bytes of code equal the sequence's last but one, so memchr is several times quicker here than
 * memmem. */
static void judge_each_request(const char* chunk, size_t szB, Found* found)
{
   enum { LENGTH = sizeof sequence - 1, RARE = LENGTH - 2 };
   for (size_t start = 0; start + LENGTH <= szB; start++) {
      const char* rare =
         memchr(chunk + start + RARE, (uint8_t)sequence[RARE], szB - LENGTH + 1 - start);
      if (!rare)
         return;
      start = (size_t)(rare - RARE - chunk);
      if (memcmp(chunk + start, sequence, LENGTH) == 0)
         judge(chunk + start - HT_MIN(start, (size_t)LOOK_BACK_szB), chunk + start, found);
   }
}

static void seek_import(const char* chunk, size_t szB, Found* found)
{
   found->import = found->import || memmem(chunk, szB, import, sizeof import);
}

typedef void Search(const char* chunk, size_t szB, Found* found);

/* Chunks overlap, so that one of them has the whole of each request. */
static void scan(int fd, const Elf64_Phdr* segment, Search* search, Found* found)
{
   static char chunk[CHUNK_szB];
   for (uint64_t done = 0; done < HT_MIN(segment->p_filesz, MOST_SCANNED_szB);
        done += CHUNK_szB - LOOK_BACK_szB - sizeof sequence) {
      const ssize_t szB = pread(fd, chunk, CHUNK_szB, (off_t)(segment->p_offset + done));
      if (szB <= 0)
         return;
      search(chunk, (size_t)szB, found);
   }
}

static Found requests_in(int fd)
{
   Found found = {0};
   Elf64_Ehdr file;
   Elf64_Phdr segment;
   if (pread(fd, &file, sizeof file, 0) != sizeof file || memcmp(file.e_ident, ELFMAG, SELFMAG) ||
       file.e_machine != EM_X86_64)
      return found;
   Elf64_Phdr first = {0}; /* it has the names of imports */
   for (unsigned i = 0; i < file.e_phnum; i++) {
      if (pread(fd, &segment, sizeof segment, (off_t)(file.e_phoff + i * sizeof segment)) !=
             sizeof segment ||
          segment.p_type != PT_LOAD)
         continue;
      if (segment.p_offset == 0)
         first = segment;
      if (segment.p_flags & PF_X)
         scan(fd, &segment, judge_each_request, &found);
   }
   if (found.heapthr)
      scan(fd, &first, seek_import, &found);
   return found;
}

void ht_unserved_note_requests(const char* executable)
{
   const int fd = open(executable, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
   if (fd < 0)
      return;
   const Found found = requests_in(fd);
   close(fd);
   if (found.pools)
      ht_note_set("unserved-pools",
                  "The program has Valgrind's annotations for pools, which the native recorder "
                  "can't see. A pool's chunks count as whole blocks. For their pieces, run without "
                  "--native.");
   if (found.search)
      ht_note_set("unserved-search",
                  "The program has Memcheck's requests for a leak search, which the native "
                  "recorder can't see. Use HEAPTHR_LEAK_CHECK, or run without --native.");
   if (found.heapthr && !found.import)
      ht_note_set("unserved-requests",
                  "The program was compiled with an older heapthr.h, whose requests the native "
                  "recorder can't see. Compile it again, or run without --native.");
}
