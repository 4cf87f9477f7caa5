/* The line goes straight to standard error, since it must stay out of a --log-file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/progress.h"

#include "tool/compat.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"

enum { STDERR = 2, FIRST_AFTER_MS = 1500, THEN_EVERY_MS = 200 };

static ULong terminal; /* its device number, or 0 */
static Bool running, shown;
static UInt due_ms;

static ULong terminal_now(void)
{
   struct vki_termios settings;
   struct vg_stat status;
   if (sr_isError(ht_syscall(__NR_ioctl, STDERR, VKI_TCGETS, &settings)) ||
       VG_(fstat)(STDERR, &status) != 0)
      return 0;
   return status.rdev;
}

void ht_progress_init(void)
{
   terminal = terminal_now();
}

void ht_progress_begin(void)
{
   running = terminal != 0 && terminal_now() == terminal;
   due_ms = VG_(read_millisecond_timer)() + FIRST_AFTER_MS;
}

void ht_progress(const char* stage, uint64_t done, uint64_t total)
{
   if (!running || (Int)(VG_(read_millisecond_timer)() - due_ms) < 0)
      return;
   due_ms = VG_(read_millisecond_timer)() + THEN_EVERY_MS;
   HChar line[100];
   const UInt length =
      VG_(snprintf)(line, sizeof line, "\rheapthr: writing the profile: %s, %u%%\033[K", stage,
                    (UInt)(done * 100 / (total ? total : 1)));
   VG_(write)(STDERR, line, length);
   shown = True;
}

void ht_progress_end(void)
{
   if (shown)
      VG_(write)(STDERR, "\r\033[K", 4);
   running = shown = False;
}
