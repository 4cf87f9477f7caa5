/* A library counts as the same only if it has a build ID, or a version (see objects.c).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/reloads.h"

#include "engine/model/containers.h"
#include "tool/compat.h"

/* An object at an address. */
typedef struct {
   HtObjectId object;
   Addr text;
   SizeT text_szB;
   Bool is_loaded;
   HtEpoch archived; /* the last epoch of the copy that the core has archived, or 0 */
   HtEpoch last;     /* of its latest loading that has ended */
   SizeT stay;       /* one more than the index of its open stay, or 0 */
} Place;

/* A stay is the epochs in which an address range is named from an archived copy. */
typedef struct {
   Addr text;
   SizeT text_szB;
   HtEpoch first, last, archived;
} Stay;

static HT_VECTOR(Place) places;
static HT_VECTOR(Stay) stays;
static Bool is_discarding;

static Bool overlaps(const Place* place, Addr start, SizeT szB)
{
   return place->text < start + szB && start < place->text + place->text_szB;
}

/* Archives the library's stacks, so that they don't pass for those of the next one at its
 * address. */
static void end_stay(Place* place)
{
   stays.at[place->stay - 1].last = place->last;
   place->stay = 0;
   VG_(archive_ExeContext_in_range)((DiEpoch){place->last}, place->text, place->text_szB);
}

void ht_reloads_loaded(HtObjectId object, Addr text, SizeT text_szB)
{
   Place* own = NULL;
   for (Place* place = places.at; place < places.at + places.n; place++) {
      if (place->object == object && place->text == text) {
         own = place;
      } else if (overlaps(place, text, text_szB)) {
         place->is_loaded = False;
         if (place->stay)
            end_stay(place);
      }
   }
   if (!own)
      *(own = ht_push(places)) = (Place){.object = object, .text = text, .text_szB = text_szB};
   own->is_loaded = True;
   if (own->archived && !own->stay) {
      *ht_push(stays) = (Stay){text, text_szB, ht_symbols_epoch(), UINT32_MAX, own->archived};
      own->stay = stays.n;
   }
}

Bool ht_reloads_unmapping(Addr start, SizeT szB)
{
   if (!VG_(clo_keep_debuginfo))
      return True;
   SizeT n_going = 0, n_archived = 0;
   for (Place* place = places.at; place < places.at + places.n; place++) {
      if (!place->is_loaded || !overlaps(place, start, szB))
         continue;
      n_going++;
      n_archived += place->archived != 0;
      place->is_loaded = False;
      place->last = ht_symbols_epoch();
      const HtObject* object = ht_object(place->object);
      if (!place->archived && (object->build_id || object->version))
         place->archived = place->last;
   }
   is_discarding = n_going > 0 && n_archived == n_going;
   VG_(clo_keep_debuginfo) = !is_discarding;
   return is_discarding;
}

void ht_reloads_after_syscall(void)
{
   if (HT_UNLIKELY(is_discarding))
      VG_(clo_keep_debuginfo) = True;
   is_discarding = False;
}

DiEpoch ht_naming_epoch(HtEpoch epoch, Addr ip)
{
   for (SizeT i = stays.n; i-- > 0;) {
      const Stay* stay = &stays.at[i];
      if (ip - stay->text < stay->text_szB && stay->first <= epoch && epoch <= stay->last)
         return (DiEpoch){stay->archived};
   }
   return (DiEpoch){epoch};
}
