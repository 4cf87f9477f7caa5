/* The agent's entry for an attach. A borrowed thread of the program calls it, right after dlopen,
 * with its signals blocked and the loader's lock held (native/attach/inject.c).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/patches.h"
#include "native/agent/unwinder/loaded.h"
#include "native/agent/unwinder/tables.h"
#include "native/agent/wrappers.h"
#include <errno.h>
#include <string.h>

/* A debugger opens each library by its name. That of a descriptor, long closed, would lead it to
 * some pipe of its own, and make it wait. */
static void disown_descriptor_name(void)
{
   char* name = ht_link_map_at((uintptr_t)_DYNAMIC)->l_name;
   if (strncmp(name, "/proc/", strlen("/proc/")) == 0 && strlen(name) >= strlen(HT_AGENT_NAME))
      strcpy(name, HT_AGENT_NAME);
}

/* Returns 0 or an errno, as ht_session_start does. */
HT_EXPORT int heapthr_agent_attach(int memfd, pthread_mutex_t* loader_lock);

int heapthr_agent_attach(int memfd, pthread_mutex_t* loader_lock)
{
   HtShared* current = HT_LOAD(ht_gate.shared);
   if (current && !ht_shared_is_abandoned(current))
      return EBUSY;
   ht_self.muted++;
   disown_descriptor_name();
   ht_session_end(current);
   if (HT_LOAD(ht_gate.session) == 0)
      ht_tables_after_fork(); /* this may be a child that no wrapper has seen */
   ht_patches_prepare(loader_lock);
   ht_wrappers_adopt();
   /* Nothing is recorded until all calls are patched, or a block's free could go unseen. */
   const int error =
      ht_session_begin(NULL, false) ? ht_patches_apply() ?: ht_session_start(memfd) : ENOSYS;
   if (error)
      ht_patches_prepare(loader_lock);
   ht_self.muted--;
   return error;
}
