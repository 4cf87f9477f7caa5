/* Tells which function a call instruction leads to. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_CALLEES_H
#define HT_LEAKS_CALLEES_H

#include "engine/host/port.h"

/* The function that the call before this return address leads to, past any stub of the linker. 0 if
 * the code doesn't tell, as for a call through a register. */
uintptr_t ht_callee_before(uintptr_t return_address);

#endif
