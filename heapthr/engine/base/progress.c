/* The line goes straight to standard error, since it must stay out of a --log-file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/base/progress.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/base/linux.h"

enum { STDERR = 2, FIRST_AFTER_MS = 1500, THEN_EVERY_MS = 200 };

static uint64_t terminal; /* its device number, or 0 */
static bool running, shown;
static uint64_t due_ms;

static uint64_t terminal_now(void)
{
   char settings[64]; /* room for a termios */
   HtFileStatus status;
   if (ht_call(__NR_ioctl, STDERR, TCGETS, settings) < 0 || ht_fstat(STDERR, &status) != 0)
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
   due_ms = ht_stopwatch_us() / 1000 + FIRST_AFTER_MS;
}

void ht_progress(const char* stage, uint64_t done, uint64_t total)
{
   if (!running || ht_stopwatch_us() / 1000 < due_ms)
      return;
   due_ms = ht_stopwatch_us() / 1000 + THEN_EVERY_MS;
   char line[100];
   const uint32_t length =
      ht_format_into(line, sizeof line, "\rheapthr: writing the profile: %s, %u%%\033[K", stage,
                     (uint32_t)(done * 100 / (total ? total : 1)));
   ht_call(__NR_write, STDERR, line, length);
   shown = true;
}

void ht_progress_end(void)
{
   if (shown)
      ht_call(__NR_write, STDERR, "\r\033[K", 4);
   running = shown = false;
}
