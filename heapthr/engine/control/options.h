/* The one table of options, from which come parsing, defaults and help for both recorders. The
 * values land in ht_clo.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_CONTROL_OPTIONS_H
#define HT_CONTROL_OPTIONS_H

#include "engine/base/format.h"
#include "engine/model/settings.h"

/* Reads one word of the form --name=value, which must last for the whole run. false if the table
 * has no such option. Ends the recorder for a bad value, or an option of the other recorder. */
bool ht_option_read(const char* word);
/* Valgrind's core takes some options without offering them to the tool, so the tool passes every
 * word of the command line here. Reads those of the core's options that are heapthr's as well, and
 * warns of those that have no effect. */
void ht_option_read_after_core(const char* word);
/* Call after the last word: applies the defaults, refuses options that conflict, and reads the
 * suppression files. */
void ht_options_settle(void);

/* These list this recorder's options: those for users, and those for heapthr's own developers. */
void ht_options_print_help(HtPrinter* print);
void ht_options_print_debug_help(HtPrinter* print);

#endif
