/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/family.h"

struct HtFamily ht_family;
