/* Reading options, and passing them on.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/arguments.h"

#include "engine/control/options.h"
#include "engine/control/quantities.h"
#include "native/collector/process.h"
#include "native/events.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct HtArguments ht_arguments;

static HT_VECTOR(const char*) given;

static void print_out(const char* text)
{
   fputs(text, stdout);
}

/* These have the names and meanings of Valgrind's core options, so the engine's table lacks them.
 */
static const struct {
   const char *name, *help;
   bool* value;
} flags[] = {
   {"--trace-children=", "also record the programs that it starts", &ht_arguments.trace_children},
   {"--show-below-main=", "keep the start-up code in stacks", &ht_arguments.show_below_main},
};

static void show_help(void)
{
   ht_options_print_help(print_out);
   for (size_t i = 0; i < HT_COUNT_OF(flags); i++)
      printf("    %-30s  %s [no]\n", ht_format("%sno|yes", flags[i].name), flags[i].help);
   printf("    %-30s  %s\n", "-q --quiet", "print no summary");
   exit(0);
}

static bool read_flag(const char* word)
{
   for (size_t i = 0; i < HT_COUNT_OF(flags); i++) {
      if (!ht_starts_with(word, flags[i].name))
         continue;
      const char* value = word + strlen(flags[i].name);
      if (!ht_streq(value, "yes") && !ht_streq(value, "no"))
         ht_refuse(word, "The value must be one of no|yes.");
      *flags[i].value = ht_streq(value, "yes");
      return true;
   }
   return false;
}

static bool read_attach_option(const char* word)
{
   const char* value = strchrnul(word, '=');
   value += *value == '=';
   if (ht_streq(word, "--attach") || ht_starts_with(word, "--attach=")) {
      ht_arguments.attach_pid = strlen(value) <= 9 ? atoi(value) : 0;
      if (ht_arguments.attach_pid <= 0 || value[strspn(value, "0123456789")])
         ht_refuse(word, "The value must be the number of one process, as in --attach=1234.");
   } else if (ht_streq(word, "--duration") || ht_starts_with(word, "--duration=")) {
      if (!ht_read_time(value, &ht_arguments.duration_us) || ht_arguments.duration_us == 0)
         ht_refuse(word, "The value must be a time with its unit, as in --duration=60s or 5m.");
   } else {
      return false;
   }
   return true;
}

static void read_option(const char* word)
{
   if (ht_streq(word, "--help") || ht_streq(word, "-h"))
      show_help();
   else if (ht_streq(word, "--quiet") || ht_streq(word, "-q"))
      ht_clo.verbosity--;
   else if (ht_streq(word, "--verbose") || ht_streq(word, "-v"))
      ht_clo.verbosity++;
   else if (!ht_streq(word, "--native") && !read_flag(word) && !read_attach_option(word) &&
            !ht_option_read(word))
      ht_refuse(word, "The native recorder has no such option: see heapthr --native --help. "
                      "Valgrind's own options work only without --native.");
}

static void settle(void)
{
   ht_native_process.options = (HtWords){given.at, given.n};
   const char* slash = strrchr(ht_arguments.launcher, '/');
   if (slash)
      ht_clo.valgrind_folder =
         strndup(ht_arguments.launcher, (size_t)(slash - ht_arguments.launcher));
   ht_options_settle();
   if (ht_clo.leak_check && ht_arguments.attach_pid)
      ht_refuse(NULL,
                "--leak-check can't work after an attach: heapthr doesn't know the older "
                "blocks, which may keep newer ones. Start the program with heapthr --native.");
   if (ht_arguments.duration_us && !ht_arguments.attach_pid)
      ht_refuse(NULL, "--duration needs --attach=PID.");
   if (ht_arguments.trace_children && ht_arguments.attach_pid)
      ht_refuse(NULL,
                "--attach records one process. Leave out --trace-children, and attach to each.");
   size_t szB = 0;
   for (size_t i = 0; i < given.n && ht_arguments.trace_children; i++) {
      szB += strlen(given.at[i]) + 1;
      if (strchr(given.at[i], HT_OPTION_END) || szB > HT_MOST_OPTIONS_szB / 2)
         ht_refuse(given.at[i], "With --trace-children=yes, the options may take 8 KiB in all, and "
                                "can't hold the control character 0x1F.");
   }
}

char** ht_arguments_read(char** words)
{
   ht_clo.verbosity = 1;
   for (; *words && **words == '-' && !ht_streq(*words, "--"); words++) {
      read_option(*words);
      *ht_push(given) = *words;
   }
   settle();
   return *words && ht_streq(*words, "--") ? words + 1 : words;
}

/* An empty word parts the user's options from the lineage. */
void ht_arguments_inherit(const char* value)
{
   static const char separator[] = {HT_OPTION_END, '\0'};
   char* rest = ht_format("%s", value);
   bool is_users = true;
   ht_clo.verbosity = 1;
   ht_arguments.launcher = strsep(&rest, separator);
   for (const char* word; (word = strsep(&rest, separator));) {
      is_users &= *word != '\0';
      if (*word)
         read_option(word);
      if (is_users)
         *ht_push(given) = word;
   }
   settle();
}

char* ht_arguments_for_successor(HtWords lineage)
{
   char* entry = ht_format(HT_OPTIONS_VARIABLE "=%s%c", ht_arguments.launcher, HT_OPTION_END);
   for (size_t i = 0; i < given.n; i++)
      ht_append(&entry, "%s%c", given.at[i], HT_OPTION_END);
   for (size_t i = 0; i < lineage.n; i++)
      ht_append(&entry, "%c%s", HT_OPTION_END, lineage.at[i]);
   return entry;
}
