// A label whose text is gone at the end of the statement that sets it.
//
// SPDX-License-Identifier: GPL-2.0-or-later
#include "heapthr.h"

#include <cstdlib>
#include <string>

struct Route {
   std::string text;
   ~Route()
   {
      static_cast<volatile char&>(text[0]) = '!';
   }
};

static __attribute__((noinline)) void take(size_t size)
{
   void* volatile block = malloc(size);
   (void)block;
}

int main()
{
   HEAPTHR_LABEL(Route{std::string("a tenant with a long name") + "/get"}.text.c_str());
   take(100);
}
