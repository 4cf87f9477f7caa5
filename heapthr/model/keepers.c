/* The tables of keepers.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/keepers.h"

struct HtKeepers ht_keepers;
