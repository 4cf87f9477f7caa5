// HEAPTHR_SET_TYPE on what new[] returns, and with an argument on a pointer into a block.
//
// SPDX-License-Identifier: GPL-2.0-or-later
#include "heapthr.h"

struct Item {
   ~Item()
   {
   }
   long words[3];
};

int main(int argc, char**)
{
   Item* items = new Item[10];
   HEAPTHR_SET_TYPE(items + argc - 1, "Declared");
   delete[] items;
}
