// Containers whose allocator is polymorphic. A resource's own chunk has no type.
//
// SPDX-License-Identifier: GPL-2.0-or-later
#include <map>
#include <memory_resource>
#include <string>
#include <vector>

struct Item {
   int words[5];
};

int main()
{
   std::pmr::vector<Item> items(9);
   std::pmr::map<int, Item> by_key;
   by_key[1] = Item();
   std::pmr::string text(100, 'x');
   std::pmr::monotonic_buffer_resource arena;
   std::pmr::vector<short> in_chunk(10, &arena);
}
