/* Shorthand for the writers of tables. Private to formats/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_TABLE_MACROS_H
#define HT_FORMATS_TABLE_MACROS_H

#include "engine/formats/json.h"
#include "engine/model/containers.h"

/* clang-format off */
#define NUMBER(key) {.name = key, .assumed = HT_ASSUME_ZERO}
#define OR_NULL(key) {.name = key, .assumed = HT_ASSUME_NULL}
/* clang-format on */
#define BEGIN_TABLE(name, ...)                      \
   static const HtColumn columns[] = {__VA_ARGS__}; \
   ht_table_begin(name, columns, HT_COUNT_OF(columns))
#define ADD_ROW(...) ht_table_add((const uint64_t[HT_COUNT_OF(columns)]){__VA_ARGS__})

static inline uint64_t null_if_0(uint64_t value)
{
   return value == 0 ? HT_NULL : value;
}

static inline uint64_t null_if_none(uint32_t value)
{
   return value == HT_NONE ? HT_NULL : value;
}

#endif
