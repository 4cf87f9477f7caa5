/* Files are mapped, so that only the pages that are needed are read. An unloaded object's are
 * copied instead, and closed. A file that is written to while it is mapped loses its names.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols/object.h"

#include "engine/base/descriptors.h"
#include "native/collector/symbols/elf_file.h"
#include "native/collector/symbols/program_files.h"

#include <gelf.h>
#include <string.h>

/* What has been read. */
typedef struct {
   bool has_sought_debug_file, has_sought_lines, has_symbols[HT_N_SYMBOL_KINDS];
   HtElfFile debug_file, shared_file;
   HtAddressSpans symbols[HT_N_SYMBOL_KINDS];
   Dwarf *dwarf, *shared_dwarf;
   HtSourceLines* lines;
} Names;

struct HtElfObject {
   char *path, *build_id;
   HtObjectKind kind;
   HtElfFile file;
   uint64_t number; /* among those with files, from 1 */
   /* Of an unloaded file with no build ID, or 0. Two writes in one tick of the kernel's clock leave
    * a file's times equal. */
   uint64_t digest;
   bool is_confirmed, is_copied;
   bool has_layout;
   HtObjectLayout layout;
   Names names;
};

static HT_VECTOR(HtElfObject*) with_files;
static HtIndex by_inode;

static HtElfObject* new_object(char* path)
{
   HtElfObject* object = ht_alloc("ht.symbols.object", sizeof *object);
   object->path = path;
   object->kind = ht_object_kind(path);
   return object;
}

static char* path_when_linked(int fd)
{
   static const char mark[] = " (deleted)";
   char* path = ht_path_of_descriptor(fd);
   if (!path)
      return strdup("");
   char* end = path + strlen(path);
   if (end - path >= (ptrdiff_t)sizeof mark && strcmp(end + 1 - sizeof mark, mark) == 0)
      *(end + 1 - sizeof mark) = '\0';
   return path;
}

static bool is_same_file(const struct stat* a, const struct stat* b)
{
   return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
          memcmp(&a->st_mtim, &b->st_mtim, sizeof a->st_mtim) == 0 &&
          memcmp(&a->st_ctim, &b->st_ctim, sizeof a->st_ctim) == 0;
}

HtElfObject* ht_object_of_file(int fd)
{
   if (fd < 0)
      return NULL;
   HtElfFile file = ht_elf_file(fd);
   const uint32_t hash = ht_hash(file.status.st_ino, (uint64_t)file.status.st_ctim.tv_nsec);
   for (HtProbe probe = ht_index_probe(&by_inode, hash); ht_index_next(&probe);) {
      HtElfObject* object = with_files.at[probe.number];
      if (!is_same_file(&object->file.status, &file.status) ||
          (object->digest && object->digest != ht_file_digest(fd)))
         continue;
      if (object->file.is_open || object->is_copied)
         ht_elf_file_close(&file);
      else
         object->file = file;
      return object;
   }
   HtElfObject* object = new_object(path_when_linked(fd));
   object->file = file;
   ht_index_add(&by_inode, hash, (uint32_t)with_files.n);
   *ht_push(with_files) = object;
   object->number = with_files.n;
   return object;
}

HtElfObject* ht_object_without_file(const char* path, const char* build_id)
{
   HtElfObject* object = new_object(strdup(path));
   object->build_id = build_id ? strdup(build_id) : NULL;
   object->is_confirmed = true;
   return object;
}

static void forget_names(HtElfObject* object)
{
   Names* names = &object->names;
   ht_source_lines_free(names->lines);
   dwarf_end(names->dwarf);
   dwarf_end(names->shared_dwarf);
   for (size_t kind = 0; kind < HT_N_SYMBOL_KINDS; kind++)
      ht_free(names->symbols[kind].at);
   ht_elf_file_close(&names->debug_file);
   ht_elf_file_close(&names->shared_file);
   ht_elf_file_end_reading(&object->file);
   *names = (Names){0};
}

/* Call before each reading. */
static void check_files(HtElfObject* object)
{
   const bool has_changed = ht_elf_file_has_changed(&object->file);
   if (has_changed || ht_elf_file_has_changed(&object->names.debug_file) ||
       ht_elf_file_has_changed(&object->names.shared_file))
      forget_names(object);
   if (has_changed)
      ht_elf_file_close(&object->file);
}

static Elf* own_elf(HtElfObject* object)
{
   return ht_elf_of(&object->file, object->is_copied);
}

bool ht_object_confirm(HtElfObject* object, const char* build_id)
{
   if (object->is_confirmed)
      return build_id && object->build_id ? strcmp(build_id, object->build_id) == 0
                                          : build_id == object->build_id;
   check_files(object);
   if (!own_elf(object) || (build_id && !ht_elf_has_build_id(own_elf(object), build_id)))
      return false;
   object->build_id = build_id ? strdup(build_id) : NULL;
   object->is_confirmed = true;
   return true;
}

static bool has_dwarf(Elf* elf)
{
   return ht_has_section(elf, ".debug_info") || ht_has_section(elf, ".zdebug_info");
}

static Elf* debug_elf(HtElfObject* object)
{
   Names* names = &object->names;
   if (!names->has_sought_debug_file && !has_dwarf(own_elf(object)))
      names->debug_file =
         ht_find_debug_file(&object->file, object->path, object->build_id, object->is_copied);
   names->has_sought_debug_file = true;
   return names->debug_file.elf;
}

const HtAddressSpan* ht_object_symbol_at(HtElfObject* object, HtSymbolKind kind, uint64_t offset)
{
   check_files(object);
   Names* names = &object->names;
   if (!names->has_symbols[kind])
      names->symbols[kind] = ht_read_symbols(own_elf(object), debug_elf(object), kind);
   names->has_symbols[kind] = true;
   return ht_span_around(&names->symbols[kind], offset);
}

const HtAddressSpan* ht_object_function_named(HtElfObject* object, const char* name)
{
   ht_object_symbol_at(object, HT_FUNCTIONS, 0);
   const HtAddressSpans* functions = &object->names.symbols[HT_FUNCTIONS];
   for (size_t i = 0; i < functions->n; i++)
      if (ht_streq(functions->at[i].name, name))
         return &functions->at[i];
   return NULL;
}

static void read_lines(HtElfObject* object)
{
   Names* names = &object->names;
   HtElfFile* holder = debug_elf(object) ? &names->debug_file : &object->file;
   if (!has_dwarf(holder->elf) || !(names->dwarf = ht_dwarf_of(holder)))
      return;
   /* Left without its shared file, libdw would look for one with the collector's rights. */
   if (!ht_find_shared_debug_file(names->dwarf, holder, object->is_copied, &names->shared_file))
      return;
   if (names->shared_file.elf) {
      names->shared_dwarf = ht_dwarf_of(&names->shared_file);
      if (!names->shared_dwarf || ht_has_section(names->shared_file.elf, ".gnu_debugaltlink"))
         return;
      dwarf_setalt(names->dwarf, names->shared_dwarf);
   }
   names->lines = ht_source_lines_new(names->dwarf);
}

HtSourceLines* ht_object_lines(HtElfObject* object)
{
   check_files(object);
   if (!object->names.has_sought_lines)
      read_lines(object);
   object->names.has_sought_lines = true;
   return object->names.lines;
}

Dwarf_CFI* ht_object_debug_frame(HtElfObject* object)
{
   check_files(object);
   Elf* elf = debug_elf(object) ? debug_elf(object) : own_elf(object);
   if (!ht_has_section(elf, ".debug_frame") && !ht_has_section(elf, ".zdebug_frame"))
      return NULL;
   ht_object_lines(object);
   return dwarf_getcfi(object->names.dwarf);
}

void ht_object_unloaded(HtElfObject* object)
{
   if (object->is_copied)
      return;
   forget_names(object);
   if (object->is_confirmed) {
      object->is_copied = true;
      if (!object->build_id && object->file.is_open)
         object->digest = ht_file_digest(object->file.fd);
      ht_object_layout(object);
      for (HtSymbolKind kind = 0; kind < HT_N_SYMBOL_KINDS; kind++)
         ht_object_symbol_at(object, kind, 0);
      ht_object_lines(object);
   }
   ht_elf_file_let_go(&object->file);
   ht_elf_file_let_go(&object->names.debug_file);
   ht_elf_file_let_go(&object->names.shared_file);
}

HtObjectFile ht_object_file(const HtElfObject* object)
{
   return (HtObjectFile){object->path, object->build_id, (uint64_t)object->file.status.st_mtime,
                         object->build_id ? 0 : object->number};
}

HtObjectKind ht_kind_of_object(const HtElfObject* object)
{
   return object->kind;
}

HtObjectLayout ht_object_layout(HtElfObject* object)
{
   if (object->has_layout)
      return object->layout;
   check_files(object);
   HtObjectLayout* layout = &object->layout;
   GElf_Phdr segment;
   for (int i = 0; own_elf(object) && gelf_getphdr(own_elf(object), i, &segment); i++) {
      if (segment.p_type != PT_LOAD)
         continue;
      if (layout->whole.end == 0)
         layout->whole.start = segment.p_vaddr;
      layout->whole.end = segment.p_vaddr + segment.p_memsz;
      if (segment.p_memsz > segment.p_filesz)
         layout->bss =
            (HtAddressSpan){.start = segment.p_vaddr + segment.p_filesz, .end = layout->whole.end};
   }
   object->has_layout = true;
   return *layout;
}
