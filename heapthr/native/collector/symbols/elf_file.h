/* An open ELF file that may change under us, and the separate files with its debug information.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SYMBOLS_ELF_FILE_H
#define HT_COLLECTOR_SYMBOLS_ELF_FILE_H

#include "engine/model/containers.h"

#include <elfutils/libdw.h>
#include <sys/stat.h>

/* Closed when zeroed. */
typedef struct {
   bool is_open;
   int fd;
   struct stat status;        /* when it was opened */
   Elf* elf;                  /* NULL until it is read */
   HT_VECTOR(void*) inflated; /* the contents of compressed sections */
} HtElfFile;

/* Takes over the descriptor, which may be -1. */
HtElfFile ht_elf_file(int fd);
void ht_elf_file_close(HtElfFile* file);

/* NULL if it is closed or no ELF file. The file is mapped, or with `copy` read as it is needed. */
Elf* ht_elf_of(HtElfFile* file, bool copy);
/* Undoes ht_elf_of. */
void ht_elf_file_end_reading(HtElfFile* file);
/* Closes the descriptor, and keeps what has been copied. */
void ht_elf_file_let_go(HtElfFile* file);

/* Opens the DWARF, without the sections that only a debugger needs: locations, macros and indexes.
 * NULL if the file has none. It must have been read. */
Dwarf* ht_dwarf_of(HtElfFile* file);

/* Whether it was written to since it was opened. Reading its mapping could then fault. */
bool ht_elf_file_has_changed(const HtElfFile* file);

/* A build ID in hexadecimal; the caller frees it. NULL if `szB` is 0. */
char* ht_build_id_text(const void* bytes, size_t szB);
/* Whether the file has this build ID, or with a NULL `id`, whether it has none. */
bool ht_elf_has_build_id(Elf* elf, const char* id);

/* Looks by build ID, then by the object's .gnu_debuglink. `object` may be closed, and `id` NULL. */
HtElfFile ht_find_debug_file(const HtElfFile* object, const char* path, const char* id, bool copy);
/* Opens the file in which dwz has put what several debug files share. False if `dwarf`, which was
 * read from `holder`, needs one that can't be found. */
bool ht_find_shared_debug_file(Dwarf* dwarf, const HtElfFile* holder, bool copy, HtElfFile* file);

#endif
