/* The defaults are in the table of options.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/model/settings.h"

struct HtOptions ht_clo = {.verbosity = 1};
