/* Nothing is remembered of a patch. A slot is known by its value, which is the real function or the
 * wrapper, so removal also finds those that the loader bound in the meantime, and never goes to an
 * object that has been unloaded.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/patches.h"
#include "native/agent/allocators.h"
#include "native/agent/unwinder/loaded.h"
#include "native/agent/wrappers.h"
#include "native/common/dynamic.h"
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

typedef enum { TO_WRAPPER, TO_REAL } Direction;

typedef struct {
   HtLoaded loaded;
   HtDynamic dynamic;
   Direction direction;
   uintptr_t open_page; /* one that we have made writable, or 0 */
   int protection;      /* what that had */
} Object;

static pthread_mutex_t* loader_lock;
static bool is_patched;
static int first_error;

/* The wrappers of libc's functions, and then those of the allocator's own entries. */
static const HtWrapper* row_after(const HtWrapper* row)
{
   const bool is_own = row >= __start_ht_own_entries && row < __stop_ht_own_entries;
   if (row + 1 != (is_own ? __stop_ht_own_entries : __stop_ht_wrappers))
      return row + 1;
   return is_own ? NULL : __start_ht_own_entries;
}

#define EACH_ROW(each) \
   for (const HtWrapper* each = __start_ht_wrappers; each; each = row_after(each))

/*--- Writing to read-only pages ---*/

static uintptr_t page_of(uintptr_t address)
{
   return address & -(uintptr_t)getpagesize();
}

static void close_page(Object* object)
{
   if (object->open_page)
      ht_system(SYS_mprotect, object->open_page, getpagesize(), object->protection);
   object->open_page = 0;
}

static bool open_page(Object* object, uintptr_t address)
{
   const int protection = ht_protection_at(object->loaded.segments, object->loaded.n_segments,
                                           object->dynamic.bias, address);
   if (protection & PROT_WRITE || page_of(address) == object->open_page)
      return true;
   close_page(object);
   const long result =
      ht_system(SYS_mprotect, page_of(address), getpagesize(), protection | PROT_WRITE);
   if (result < 0) {
      first_error = first_error ?: (int)-result;
      return false;
   }
   object->open_page = page_of(address);
   object->protection = protection;
   return true;
}

/* Changes a word from the real function to the wrapper, or back, as `direction` says. Any other
 * value stays. The word holds an address less `bias`. */
static void turn(Object* object, uintptr_t* word, uintptr_t bias, const HtWrapper* wrapper)
{
   const uintptr_t ends[] = {(uintptr_t)*wrapper->real - bias, (uintptr_t)wrapper->wrapper - bias};
   uintptr_t from = ends[object->direction];
   if (*wrapper->real && wrapper->wrapper && HT_LOAD(*word) == from &&
       open_page(object, (uintptr_t)word))
      __atomic_compare_exchange_n(word, &from, ends[!object->direction], false, __ATOMIC_SEQ_CST,
                                  __ATOMIC_RELAXED);
}

/*--- One object ---*/

/* False for the agent itself. */
static bool open_object(const struct link_map* map, Direction direction, Object* object)
{
   *object = (Object){.direction = direction};
   if (map->l_ld == _DYNAMIC || !ht_loaded_at((uintptr_t)map->l_ld, &object->loaded))
      return false;
   object->dynamic = ht_dynamic_read_own(map->l_addr, (uintptr_t)map->l_ld);
   return true;
}

/* A filter of the values that `turn` may change, which spares most slots a look at their name. */
static uint64_t value_filter[64];

static uint64_t* filter_word(uintptr_t value, uint64_t* bit)
{
   const uint64_t hash = value * 0x9e3779b97f4a7c15u >> 52;
   *bit = (uint64_t)1 << hash % 64;
   return &value_filter[hash / 64];
}

static void fill_filter(Direction direction)
{
   memset(value_filter, 0, sizeof value_filter);
   EACH_ROW(each)
   {
      uint64_t bit;
      uint64_t* word =
         filter_word((uintptr_t)(direction == TO_WRAPPER ? *each->real : each->wrapper), &bit);
      *word |= *each->real && each->wrapper ? bit : 0;
   }
}

static bool may_be_ours(uintptr_t value)
{
   uint64_t bit;
   const uint64_t* word = filter_word(value, &bit);
   return *word & bit;
}

static void turn_slots(Object* object, uintptr_t table, size_t szB, size_t first)
{
   const HtDynamic* dynamic = &object->dynamic;
   const ElfW(Rela)* relocations = (const ElfW(Rela)*)table;
   for (size_t i = first; table && i < szB / sizeof *relocations; i++) {
      const size_t index = ELF64_R_SYM(relocations[i].r_info);
      uintptr_t* slot = (uintptr_t*)(dynamic->bias + relocations[i].r_offset);
      if (!index || (uintptr_t)slot % sizeof *slot || !may_be_ours(*slot))
         continue;
      const char* name =
         (const char*)dynamic->strings + ((const ElfW(Sym)*)dynamic->symbols)[index].st_name;
      EACH_ROW(each)
      {
         if (strcmp(each->name, name) == 0)
            turn(object, slot, 0, each);
      }
   }
}

static void turn_symbols(Object* object)
{
   EACH_ROW(each)
   {
      if (!*each->real || !ht_loaded_has_code_at(&object->loaded, (uintptr_t)*each->real))
         continue;
      const HtDefinitions found = ht_dynamic_find(&object->dynamic, each->name);
      for (size_t i = 0; i < found.n; i++)
         turn(object, (uintptr_t*)&((ElfW(Sym)*)found.entries[i])->st_value, object->dynamic.bias,
              each);
   }
}

/* The loader keeps pointers to the allocator among its read-only data, with no relocation. Its
 * frees are how the unwinder learns that an object has gone. */
static void turn_loader_pointers(Object* object)
{
   for (size_t i = 0; i < object->loaded.n_segments; i++) {
      const ElfW(Phdr)* segment = &object->loaded.segments[i];
      uintptr_t* words = (uintptr_t*)(object->dynamic.bias + segment->p_vaddr);
      for (size_t j = 0; segment->p_type == PT_GNU_RELRO && j < segment->p_memsz / sizeof *words;
           j++)
         if (may_be_ours(words[j]))
            HT_EACH_WRAPPER(each)
            {
               if (each->name[0] != '_')
                  turn(object, &words[j], 0, each);
            }
   }
}

/*--- All objects ---*/

static void turn_relocations(Object* object)
{
   const HtDynamic* dynamic = &object->dynamic;
   turn_slots(object, dynamic->relocations, dynamic->relocations_szB, dynamic->n_relative);
   turn_slots(object, dynamic->plt_relocations, dynamic->plt_relocations_szB, 0);
   if (dynamic->bias == getauxval(AT_BASE))
      turn_loader_pointers(object);
}

static void visit_objects(Direction direction, void (*visit)(Object*))
{
   for (const struct link_map* map = _r_debug.r_map; map; map = map->l_next) {
      Object object;
      if (open_object(map, direction, &object))
         visit(&object);
      close_page(&object);
   }
}

/* Symbols go first, so that a call which another thread binds meanwhile is bound the new way. */
static void turn_all(Direction direction)
{
   first_error = 0;
   fill_filter(direction);
   visit_objects(direction, turn_symbols);
   visit_objects(direction, turn_relocations);
   HT_STORE(is_patched, direction == TO_WRAPPER);
}

/* NULL if the object doesn't define it. */
static void* function_in(const HtDynamic* dynamic, const char* name)
{
   const HtDefinitions found = ht_dynamic_find(dynamic, name);
   void* function = found.n ? (void*)(dynamic->bias + found.symbol.st_value) : NULL;
   return function && ELF64_ST_TYPE(found.symbol.st_info) == STT_GNU_IFUNC
             ? ((void* (*)(void))function)()
             : function;
}

/* The loader's list is in the order of its look-ups, so the first definition is the one in use.
 * dlsym would give a stub of the executable's, if that is no PIE and takes the function's address.
 */
void ht_patches_prepare(pthread_mutex_t* lock)
{
   loader_lock = lock;
   if (is_patched)
      turn_all(TO_REAL);
   const size_t n_wrappers =
      ((uintptr_t)__stop_ht_wrappers - (uintptr_t)__start_ht_wrappers) / sizeof(HtWrapper);
   bool is_found[n_wrappers], has_allocator = false;
   memset(is_found, false, sizeof is_found);
   for (const struct link_map* map = _r_debug.r_map; map; map = map->l_next) {
      Object object;
      if (!open_object(map, TO_WRAPPER, &object))
         continue;
      for (size_t i = 0; i < n_wrappers; i++) {
         void* real =
            is_found[i] ? NULL : function_in(&object.dynamic, __start_ht_wrappers[i].name);
         if (real)
            HT_STORE(*__start_ht_wrappers[i].real, real);
         is_found[i] |= real != NULL;
      }
      if (has_allocator || !(has_allocator = function_in(&object.dynamic, "malloc")))
         continue;
      HT_EACH_OWN_ENTRY(each)
      {
         HT_STORE(*each->real, function_in(&object.dynamic, each->name));
      }
   }
}

int ht_patches_apply(void)
{
   turn_all(TO_WRAPPER);
   const int error = first_error;
   if (error)
      turn_all(TO_REAL);
   return error;
}

/* The lock is recursive, and a count above 1 means that this very thread is in the loader. A child
 * that was forked in the middle of another thread's dlclose has a list that it can never walk; its
 * wrappers stay, and pass calls on. */
bool ht_patches_remove(void)
{
   if (!HT_LOAD(is_patched))
      return true;
   if (pthread_mutex_trylock(loader_lock) != 0)
      return false;
   const bool is_idle = loader_lock->__data.__count == 1;
   if (is_idle && is_patched && !HT_LOAD(ht_gate.shared) && _r_debug.r_state == RT_CONSISTENT)
      turn_all(TO_REAL);
   pthread_mutex_unlock(loader_lock);
   return is_idle;
}
