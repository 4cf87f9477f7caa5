/* Looking into executables, with libelf.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/executable.h"

#include "engine/base/format.h"
#include "engine/model/notes.h"
#include "native/common/obstacles.h"
#include "native/common/path_search.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool can_run(const char* path)
{
   struct stat file;
   if (stat(path, &file) != 0)
      return false;
   errno = EACCES;
   return S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

typedef struct {
   char* path;
   int error;
} Found;

static bool take_if_runnable(const char* path, void* state)
{
   Found* found = state;
   if (can_run(path))
      found->path = ht_format("%s", path);
   else if (errno == EACCES)
      found->error = EACCES;
   return found->path;
}

char* ht_executable_find(const char* command)
{
   if (strchr(command, '/'))
      return can_run(command) ? ht_format("%s", command) : NULL;
   Found found = {.error = ENOENT};
   if (!ht_search_path(getenv("PATH"), command, take_if_runnable, &found))
      errno = found.error;
   return found.path;
}

const char* ht_executable_obstacle(const char* path)
{
   static const char* const texts[HT_N_OBSTACLES] = {
      [HT_IS_32_BIT] = "is a 32-bit program, and the native recorder is for 64-bit ones. Run it "
                       "without --native, under Valgrind.",
      [HT_USES_MUSL] = "uses musl, and the native recorder needs glibc. Run it without --native, "
                       "under Valgrind.",
      [HT_GAINS_RIGHTS] = "gains rights when it starts (setuid, setgid or capabilities), so no "
                          "library can be preloaded into it. Run heapthr as the user that it "
                          "becomes, or run a plain copy.",
      [HT_HAS_SANITIZER] = "is built with AddressSanitizer or ThreadSanitizer, whose runtime fails "
                           "behind a preloaded library. Build it without -fsanitize.",
      [HT_IS_STATIC] = "is statically linked, so no library can wrap its malloc. Link it "
                       "dynamically, or run it without --native and with --pages-as-heap=yes."};
   return texts[ht_obstacle_in(AT_FDCWD, path)];
}

/*--- Allocators ---*/

/* Rust's jemalloc has a prefix. A program's own malloc that calls libc's is seen through that. */
static const char* own_allocator_in(Elf* elf)
{
   static const char* const entries[] = {"malloc", "je_malloc", "_rjem_malloc", "tc_malloc",
                                         "mi_malloc"};
   const char* found = NULL;
   bool calls_libc = false;
   for (Elf_Scn* section = NULL; (section = elf_nextscn(elf, section));) {
      GElf_Shdr header;
      GElf_Sym symbol;
      if (!gelf_getshdr(section, &header) ||
          (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
         continue;
      Elf_Data* symbols = elf_getdata(section, NULL);
      for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
         const bool is_defined = symbol.st_shndx != SHN_UNDEF;
         const char* name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC
                               ? elf_strptr(elf, header.sh_link, symbol.st_name)
                               : NULL;
         calls_libc |= name && !is_defined && ht_streq(name, "__libc_malloc");
         for (size_t k = 0; name && is_defined && !found && k < HT_COUNT_OF(entries); k++)
            found = ht_streq(name, entries[k]) ? entries[k] : NULL;
      }
   }
   return calls_libc ? NULL : found;
}

static bool has_text(const Elf_Data* data, const char* text)
{
   return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

/* A stripped program still has its allocator's messages. CPython has mimalloc's from 3.13 on, but
 * most builds leave it unused, so they prove nothing there. Where it is used, the note on memory
 * mapped outside malloc covers it, as it does CPython's other allocator. */
static const char* allocator_by_messages(Elf* elf)
{
   static const struct {
      const char *name, *message;
   } allocators[] = {{"jemalloc", "<jemalloc>: Malformed conf string"},
                     {"tcmalloc", "Attempt to free invalid pointer"},
                     {"mimalloc", "mimalloc: warning: "}};
   size_t names;
   if (elf_getshdrstrndx(elf, &names) != 0)
      return NULL;
   for (Elf_Scn* section = NULL; (section = elf_nextscn(elf, section));) {
      GElf_Shdr header;
      const char* name =
         gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
      const Elf_Data* data = name && ht_streq(name, ".rodata") ? elf_rawdata(section, NULL) : NULL;
      const bool is_cpython = has_text(data, "PYTHONMALLOC");
      for (size_t i = 0; i < HT_COUNT_OF(allocators); i++)
         if (has_text(data, allocators[i].message) &&
             !(is_cpython && ht_streq(allocators[i].name, "mimalloc")))
            return allocators[i].name;
   }
   return NULL;
}

static void note_allocator(const char* evidence, const char* name, const char* how)
{
   char* text = ht_format("The program has an allocator linked into it (it %s %s), whose blocks "
                          "the native recorder can't see. Link the allocator as a shared library, "
                          "or start the program under the Valgrind recorder%s.",
                          evidence, name, how);
   ht_note_take("bypass", text);
}

void ht_executable_note_allocator(const char* path)
{
   elf_version(EV_CURRENT);
   const int fd = ht_open_executable(AT_FDCWD, path);
   if (fd < 0)
      return;
   Elf* elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
   const char* name;
   if (elf && (name = own_allocator_in(elf)))
      note_allocator("defines", name, "");
   else if (elf && (name = allocator_by_messages(elf)))
      note_allocator("has the messages of", name, " with --pages-as-heap=yes");
   elf_end(elf);
   close(fd);
}
