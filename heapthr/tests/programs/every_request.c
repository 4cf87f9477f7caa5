/* Each macro of heapthr.h, in what C89 and C++ have in common.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <valgrind/heapthr.h>

static int use(const char* name, void* block, int line)
{
   if (name[0] != '\0')
      HEAPTHR_START;
   else
      HEAPTHR_STOP;
   HEAPTHR_SNAPSHOT(name);
   HEAPTHR_SNAPSHOT("literal");
   HEAPTHR_THREAD_NAME(name);
   HEAPTHR_LABEL(name);
   HEAPTHR_SET_TYPE(block, name);
   HEAPTHR_PUSH_FRAME(name, __FILE__, line);
   HEAPTHR_POP_FRAME;
   HEAPTHR_LEAK_CHECK;
   HEAPTHR_LEAK_CHECK_NAMED(name);
   HEAPTHR_WRITE;
   return HEAPTHR_THREAD_LIVE_BYTES != 0;
}

int main(int argc, char** argv)
{
   char name[8] = "name";
   HEAPTHR_SNAPSHOT(name);
   HEAPTHR_SET_TYPE(&argc, "int");
   return use(argv[0], argv, argc);
}
