/* Answers questions on function names as the recorders do. For each four arguments, PATTERN SYMBOL
 * FILE INLINED, it prints whether the pattern matches, and whether the frame is a library's.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/function_names.h"
#include "engine/frames/libraries.h"

#include <stdio.h>

int main(int count, char** words)
{
   for (int i = 1; i + 3 < count; i += 4) {
      const char *pattern = words[i], *symbol = words[i + 1], *file = words[i + 2];
      const bool inlined = words[i + 3][0] == '1';
      HtFunctionName name = ht_function_name_parse(symbol);
      const bool matches = ht_function_name_matches(&name, pattern) ||
                           (inlined && ht_function_name_matches_inlined(&name, pattern));
      printf("%d %d\n", matches, ht_is_standard_library(symbol, *file ? file : NULL, inlined));
      ht_function_name_free(&name);
   }
   return 0;
}
