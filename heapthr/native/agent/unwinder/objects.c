/* The table of objects is keyed by the loader's handle, its link_map. It has no lock: a slot is
 * claimed atomically, and at worst two threads both announce an object.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/unwinder/objects.h"

#include "native/agent/pages.h"
#include "native/agent/send.h"
#include "native/agent/unwinder/bounds.h"
#include "native/agent/unwinder/tables.h"
#include "native/stack_events.h"

#include <string.h>
#include <sys/auxv.h>

enum {
   SLOT_BITS = 13,
   WINDOW = 32, /* of slots that a handle may be in */
   SHORT_PATH_szB = 256,
   LONGEST_PATH_szB = HT_MOST_PAYLOAD_szB - sizeof(HtObjectEvent),
};

typedef struct {
   uintptr_t address; /* any in the object; 0 until it is used */
   uint64_t salt;
   uint32_t announced; /* the `round_now` in which it was last sent */
} Object;

/* Apart from the rest, so that a search reads few cache lines. NULL in a free slot. */
static const struct link_map* handles[(1 << SLOT_BITS) + WINDOW];
static Object objects[HT_COUNT_OF(handles)];
static uint32_t round_now = 1; /* goes up when all objects must be sent again */

static uint32_t n_unloads;
static uintptr_t salted_start = UINTPTR_MAX, salted_end; /* around all objects that have a salt */

static bool noticing;
static const struct link_map* last_noticed;

static size_t window_of(const void* handle)
{
   return ((uintptr_t)handle * 0x9E3779B97F4A7C15u) >> (64 - SLOT_BITS);
}

static Object* find(const struct link_map* handle)
{
   for (size_t i = window_of(handle), end = i + WINDOW; handle && i < end; i++)
      if (__atomic_load_n(&handles[i], __ATOMIC_ACQUIRE) == handle)
         return &objects[i];
   return NULL;
}

static Object* find_or_add(const struct link_map* handle)
{
   Object* object = find(handle);
   for (size_t i = window_of(handle), end = i + WINDOW; !object && i < end; i++) {
      const struct link_map* found = NULL;
      if (__atomic_compare_exchange_n(&handles[i], &found, handle, false, __ATOMIC_ACQ_REL,
                                      __ATOMIC_ACQUIRE) ||
          found == handle)
         object = &objects[i];
   }
   return object;
}

/* The program has no name in the loader's list. */
static const char* path_of(const struct link_map* map)
{
   return map->l_prev || map->l_name[0] ? map->l_name : (const char*)getauxval(AT_EXECFN);
}

/* Reads no further than it safely can. */
static size_t length_of(const char* path)
{
   size_t length = 0;
   while (length < LONGEST_PATH_szB && ht_is_readable((uintptr_t)path + length, 1)) {
      const size_t in_page = HT_PROBED_PAGE_szB - ((uintptr_t)path + length) % HT_PROBED_PAGE_szB;
      const size_t found = strnlen(path + length, in_page);
      length += found;
      if (found < in_page)
         break;
   }
   return HT_MIN(length, LONGEST_PATH_szB);
}

static uint64_t hash_of(const void* bytes, size_t szB)
{
   uint64_t hash = 0xCBF29CE484222325u;
   for (size_t i = 0; i < szB; i++)
      hash = (hash ^ ((const uint8_t*)bytes)[i]) * 0x100000001B3u;
   return hash;
}

/* Sends an object's event, with the details if `loaded` is given. Returns a word that only this
 * object at this address has. Without a build ID, another file may have taken its path. */
static uint64_t send_object(const struct link_map* map, const HtLoaded* loaded)
{
   const char* path = path_of(map);
   const size_t length = length_of(path), szB = sizeof(HtObjectEvent) + length;
   uint64_t small[(sizeof(HtObjectEvent) + SHORT_PATH_szB) / sizeof(uint64_t)] = {0};
   HtObjectEvent* event = szB <= sizeof small ? (void*)small : ht_agent_map(HT_MOST_PAYLOAD_szB);
   if (!event)
      return 0;
   event->bias = map->l_addr;
   event->is_program = !map->l_prev;
   memcpy(event->path, path, length);
   if (loaded) {
      ht_loaded_range(loaded, &event->start, &event->end);
      event->build_id_szB = ht_loaded_build_id(loaded, event->build_id, sizeof event->build_id);
   }
   ht_send(HT_EVENT_OBJECT, 0, (uintptr_t)map, event, offsetof(HtObjectEvent, path) + length);
   const uint64_t identity = hash_of(event, szB) + (event->build_id_szB ? 0 : n_unloads);
   if (event != (void*)small)
      ht_agent_unmap(event, HT_MOST_PAYLOAD_szB);
   return identity;
}

/* This runs without the loader's lock, though nearly always in the thread that holds it. So it
 * checks each pointer, and what it sends is only a hint. */
void ht_objects_notice_new(void)
{
   if (__atomic_exchange_n(&noticing, true, __ATOMIC_ACQUIRE))
      return;
   const struct link_map* last = __atomic_load_n(&last_noticed, __ATOMIC_RELAXED);
   const struct link_map* map = !last ? ht_link_map_at(getauxval(AT_PHDR))
                                : ht_is_readable((uintptr_t)last, sizeof *last) ? last->l_next
                                                                                : NULL;
   size_t n_sent = 0;
   for (; n_sent < HT_COUNT_OF(handles) && ht_is_readable((uintptr_t)map, sizeof *map) &&
          ht_is_readable((uintptr_t)map->l_name, 1);
        map = map->l_next, n_sent++) {
      find_or_add(map);
      send_object(map, NULL);
      __atomic_store_n(&last_noticed, map, __ATOMIC_RELAXED);
   }
   __atomic_store_n(&noticing, false, __ATOMIC_RELEASE);
   /* A program may delete a library as soon as it has loaded it. Those that an attach finds were
    * loaded long ago, and may be hundreds. */
   if (n_sent > 0 && (last || !ht_settings.attached))
      ht_send_hurry();
}

static void widen_salted_range(const HtLoaded* loaded)
{
   uint64_t start, end;
   ht_loaded_range(loaded, &start, &end);
   for (uintptr_t old = salted_start; start < old;)
      __atomic_compare_exchange_n(&salted_start, &old, start, false, __ATOMIC_SEQ_CST,
                                  __ATOMIC_SEQ_CST);
   for (uintptr_t old = salted_end; end > old;)
      __atomic_compare_exchange_n(&salted_end, &old, end, false, __ATOMIC_SEQ_CST,
                                  __ATOMIC_SEQ_CST);
}

HtObjectUse ht_objects_use(const HtLoaded* loaded)
{
   const uint32_t round = __atomic_load_n(&round_now, __ATOMIC_RELAXED);
   Object* object = find_or_add(loaded->map);
   if (object && __atomic_load_n(&object->announced, __ATOMIC_ACQUIRE) == round)
      return HT_OBJECT_KNOWN;
   if (!__atomic_load_n(&last_noticed, __ATOMIC_RELAXED))
      ht_objects_notice_new();
   const uint64_t identity = send_object(loaded->map, loaded);
   if (!object)
      return HT_OBJECT_UNWATCHED;
   if (__atomic_load_n(&n_unloads, __ATOMIC_RELAXED) > 0) {
      object->salt = identity;
      widen_salted_range(loaded);
   }
   object->address = (uintptr_t)loaded->segments;
   __atomic_store_n(&object->announced, round, __ATOMIC_RELEASE);
   return HT_OBJECT_NEW;
}

uint64_t ht_objects_salt(const uintptr_t* ips, size_t n_ips)
{
   const uintptr_t start = __atomic_load_n(&salted_start, __ATOMIC_ACQUIRE);
   const uintptr_t end = __atomic_load_n(&salted_end, __ATOMIC_ACQUIRE);
   uint64_t salt = 0;
   for (size_t i = 0; start < end && i < n_ips; i++) {
      const Object* object = ips[i] >= start && ips[i] < end ? find(ht_link_map_at(ips[i])) : NULL;
      if (object && object->salt)
         salt = salt * 0x9E3779B97F4A7C15u + object->salt;
   }
   return salt;
}

static void drop(Object* object)
{
   const struct link_map** handle = &handles[object - objects];
   const bool was_used = object->address != 0;
   ht_send(HT_EVENT_OBJECT_GONE, 0, (uintptr_t)*handle, NULL, 0);
   *object = (Object){0};
   __atomic_store_n(handle, NULL, __ATOMIC_RELEASE);
   if (was_used) {
      __atomic_fetch_add(&n_unloads, 1, __ATOMIC_RELAXED);
      ht_tables_expire(false);
      /* The collector reads what it needs of the file before the program can overwrite that. */
      ht_send_hurry();
   }
}

void ht_objects_loader_frees(const void* block)
{
   const struct link_map* map = block;
   if (map && map == __atomic_load_n(&last_noticed, __ATOMIC_RELAXED))
      __atomic_store_n(&last_noticed, map->l_prev, __ATOMIC_RELAXED);
   for (Object* object; (object = find(map));)
      drop(object);
   ht_objects_notice_new();
}

void ht_objects_restart(bool new_collector)
{
   __atomic_fetch_add(&round_now, 1, __ATOMIC_RELAXED);
   noticing = false;
   if (new_collector)
      last_noticed = NULL;
}
