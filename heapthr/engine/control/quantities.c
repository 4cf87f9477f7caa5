/* Units are read in either case.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/control/quantities.h"

typedef struct {
   const char* suffix;
   double factor;
} Unit;

static const Unit time_units[] = {{"ms", 1e3},   {"s", 1e6},    {"m", 60e6},
                                  {"min", 60e6}, {"h", 3600e6}, {NULL, 0}};
static const Unit size_units[] = {{"", 1},        {"B", 1},        {"K", 0x1p10},   {"KiB", 0x1p10},
                                  {"KB", 0x1p10}, {"M", 0x1p20},   {"MiB", 0x1p20}, {"MB", 0x1p20},
                                  {"G", 0x1p30},  {"GiB", 0x1p30}, {"GB", 0x1p30},  {NULL, 0}};

static bool is_digit(char c)
{
   return c >= '0' && c <= '9';
}

static bool read_quantity(const char* text, const Unit* units, uint64_t* value)
{
   if (!is_digit(*text))
      return false;
   double number = 0;
   while (is_digit(*text))
      number = number * 10 + (*text++ - '0');
   if (*text == '.')
      for (double place = 0.1; is_digit(*++text); place /= 10)
         number += (*text - '0') * place;
   text += ht_strspn(text, " ");
   for (const Unit* unit = units; unit->suffix; unit++) {
      if (ht_strcasecmp(text, unit->suffix) == 0 && number * unit->factor < 0x1p62) {
         *value = (uint64_t)(int64_t)(number * unit->factor + 0.5);
         return true;
      }
   }
   return false;
}

bool ht_read_size(const char* text, uint64_t* szB)
{
   return read_quantity(text, size_units, szB);
}

bool ht_read_time(const char* text, uint64_t* us)
{
   return read_quantity(text, time_units, us);
}
