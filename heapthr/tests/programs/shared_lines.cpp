/* One line makes an array and calls a function that ends in malloc, which leaves no frame.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <cstdlib>
#include <vector>

void* volatile kept[3];

__attribute__((noipa)) void* raw(size_t size)
{
   return malloc(size);
}

__attribute__((noipa)) void keep(void* first, void* second)
{
   kept[0] = first;
   kept[1] = second;
}

int main()
{
   keep(new long[3], raw(444));
   keep(new short[5], nullptr);
   static char room[sizeof(std::vector<bool>)] __attribute__((aligned));
   kept[2] = new (room) std::vector<bool>(1024);
}
