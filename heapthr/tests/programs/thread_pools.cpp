/* Three pools of std::thread, five threads each, that all start in the same function of the
 * library.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <cstdlib>
#include <thread>
#include <vector>

static void* volatile kept;

__attribute__((noinline)) void read_requests()
{
   kept = malloc(1000);
}

__attribute__((noinline)) void compress(bool busy)
{
   kept = busy ? malloc(20000) : nullptr;
}

__attribute__((noinline)) void write_replies()
{
   kept = malloc(300000);
}

int main()
{
   std::vector<std::thread> threads;
   for (volatile int i = 0; i < 5; i = i + 1) {
      threads.emplace_back(read_requests);
      threads.emplace_back(compress, i > 0); /* the first one allocates nothing */
      threads.emplace_back([] { write_replies(); });
   }
   for (std::thread& thread : threads)
      thread.join();
   return 0;
}
