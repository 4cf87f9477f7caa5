/* The core's own wrappers lose the errno, and its safe_fd ends the run when no descriptor is left.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/descriptors.h"

#include "engine/model/containers.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"

Int ht_open(Int folder, const HChar* path, Int flags, Int mode)
{
   flags |= HT_O_CLOEXEC | HT_O_NOCTTY | (VG_WORDSIZE == 4 ? VKI_O_LARGEFILE : 0);
   return ht_hide_descriptor(ht_call(__NR_openat, folder, path, flags, mode));
}

void ht_close(Int* fd)
{
   if (*fd >= 0)
      VG_(close)(*fd);
   *fd = -1;
}

Bool ht_await(Int fd, Short events, Int timeout_ms)
{
   struct vki_pollfd wanted = {.fd = fd, .events = events};
   return ht_result(VG_(poll)(&wanted, 1, timeout_ms)) > 0;
}

typedef HT_VECTOR(HChar) Characters;

static void add_character(HChar c, void* characters)
{
   *ht_push(*(Characters*)characters) = c;
}

HChar* ht_format(const HChar* format, ...)
{
   Characters text = {0};
   va_list arguments;
   va_start(arguments, format);
   VG_(vcbprintf)(add_character, &text, format, arguments);
   va_end(arguments);
   *ht_push(text) = '\0';
   return text.at;
}
