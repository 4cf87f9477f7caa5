/* Hands the command line to the engine's table, and sets the core's own options.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOOKS_OPTIONS_H
#define HT_TOOL_HOOKS_OPTIONS_H

/* Registers the options, and changes the defaults of the core's. Call before they are read. */
void ht_tool_options_register(void);
/* Call once they are read. */
void ht_tool_options_settle(void);

#endif
