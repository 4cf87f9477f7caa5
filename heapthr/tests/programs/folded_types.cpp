// Pairs of types of one size, whose code gcc folds into one at -O2.
//
// SPDX-License-Identifier: GPL-2.0-or-later
#include <cstdlib>
#include <vector>

struct Order {
   long id, count, price;
};
struct Customer {
   char name[24];
};
struct Apple {
   char name[40];
};
struct Pear {
   long seeds[5];
};

// Never destroyed, so that all is live at the end.
auto& orders = *new std::vector<Order>;
auto& customers = *new std::vector<Customer>;
auto& ids = *new std::vector<long>;
auto& prices = *new std::vector<double>;
void* volatile kept;

__attribute__((noinline)) static void new_apple()
{
   kept = malloc(sizeof(Apple));
}

__attribute__((noinline)) static void new_pear()
{
   kept = malloc(sizeof(Pear));
}

int main(int one, char**)
{
   for (int i = 0; i < one; i++)
      orders.push_back({});
   for (int i = 0; i < 1000 * one; i++)
      customers.push_back({});
   ids.resize(one);
   prices.resize(1000 * one);
   for (int i = 0; i < 3 * one; i++)
      new_apple();
   for (int i = 0; i < 50 * one; i++)
      new_pear();
}
