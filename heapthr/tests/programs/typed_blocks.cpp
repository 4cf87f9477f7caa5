// Each function allocates in one way, for a type of its own, so that the right type of every site
// can be read here.
// SPDX-License-Identifier: GPL-2.0-or-later
#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#define CASE __attribute__((noinline)) void

template <int N> struct Item {
   long key = 0;
   char bytes[8 * N] = {};
   bool operator<(const Item& other) const
   {
      return key < other.key;
   }
};

struct Named {
   std::string name = std::string(100, 'x');
};

void* volatile sink;
volatile int count = 50;

CASE in_vector()
{
   static std::vector<Item<1>> items;
   for (int i = 0; i < count; i++)
      items.push_back({});
}

CASE in_list()
{
   static std::list<Item<2>> items;
   items.resize(count);
}

CASE in_set()
{
   static std::set<Item<3>> items;
   for (int i = 0; i < count; i++)
      items.insert({i, {}});
}

CASE in_map()
{
   static std::map<int, Item<4>> items;
   for (int i = 0; i < count; i++)
      sink = &items[i];
}

CASE in_hash_map()
{
   static std::unordered_map<int, Item<5>> items;
   for (int i = 0; i < count; i++)
      sink = &items[i];
}

CASE in_deque()
{
   static std::deque<Item<6>> items;
   items.resize(10 * count);
}

CASE shared()
{
   static auto item = std::make_shared<Item<7>>();
   sink = item.get();
}

CASE unique()
{
   sink = std::make_unique<Item<8>>().release();
}

CASE plain_new()
{
   sink = new Item<9>;
}

CASE plain_malloc()
{
   sink = std::malloc(count * sizeof(Item<10>));
}

// The elements' own allocations must not be taken for the container's.
CASE strings_in_vector()
{
   static std::vector<Named> items;
   items.resize(count);
}

CASE string_keys()
{
   static std::map<std::string, int> items;
   const std::string key(200, 'k');
   items[key] = 1;
}

CASE vectors_in_vector()
{
   static std::vector<std::vector<Item<11>>> rows;
   const std::vector<Item<11>> row(count);
   for (int i = 0; i < count; i++)
      rows.push_back(row);
}

int main()
{
   for (auto run : {in_vector, in_list, in_set, in_map, in_hash_map, in_deque, shared, unique,
                    plain_new, plain_malloc, strings_in_vector, string_keys, vectors_in_vector})
      run();
}
