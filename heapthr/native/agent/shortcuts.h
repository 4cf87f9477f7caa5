/* Under --sample, shortcuts lead from the C++ library's plain `new` and `delete` straight to libc's
 * allocator, for a block that is passed over. The library's own operators take up to three indirect
 * jumps to reach a wrapper, so a shortcut saves about what the wrapper costs. Any other block goes
 * on to the real operator.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_SHORTCUTS_H
#define HT_AGENT_SHORTCUTS_H

#include "native/agent/wrappers.h"

extern const HtWrapper __start_ht_shortcuts[] __attribute__((visibility("hidden")));
extern const HtWrapper __stop_ht_shortcuts[] __attribute__((visibility("hidden")));

/* An address in the C++ library, if shortcuts do the same as its operators. NULL if the program
 * has no such library, another allocator, or a malloc or operator of its own. */
const void* ht_shortcuts_prepare(void);

#endif
