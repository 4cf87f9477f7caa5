/* The agent's side of unwind/code.h: finds the role and the rule of a new address.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_AGENT_UNWINDER_LEARN_H
#define HT_NATIVE_AGENT_UNWINDER_LEARN_H

#include "engine/host/port.h"

void ht_learn_start(void);
void ht_learn_interpreter(uintptr_t address);

#endif
