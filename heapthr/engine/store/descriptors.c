/* The core's own wrappers lose the errno, and its safe_fd ends the run when no descriptor is left.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/descriptors.h"

#include "engine/model/containers.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"

Int ht_hide_descriptor(Word fd)
{
   if (fd < 0 || fd >= VG_(fd_hard_limit))
      return fd;
   const Word hidden = ht_call(__NR_fcntl, fd, VKI_F_DUPFD_CLOEXEC, VG_(fd_hard_limit));
   if (hidden < 0)
      return fd;
   VG_(close)(fd);
   return hidden;
}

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

const HChar* ht_error_text(Int error)
{
   static const struct {
      Int error;
      const HChar* text;
   } unknown_to_the_core[] = {
      {HT_ENAMETOOLONG, "File name too long"},     {VKI_ELOOP, "Too many symbolic links"},
      {HT_EDQUOT, "Disk quota exceeded"},          {HT_ENETUNREACH, "Network is unreachable"},
      {HT_ECONNRESET, "Connection reset by peer"}, {HT_ETIMEDOUT, "Timed out"},
      {HT_ECONNREFUSED, "Connection refused"},     {HT_EHOSTUNREACH, "No route to host"},
   };
   for (UInt i = 0; i < HT_COUNT_OF(unknown_to_the_core); i++)
      if (unknown_to_the_core[i].error == error)
         return unknown_to_the_core[i].text;
   if (error <= VKI_ERANGE)
      return VG_(strerror)(error);
   static HChar number[24];
   VG_(sprintf)(number, "Error %d", error);
   return number;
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
