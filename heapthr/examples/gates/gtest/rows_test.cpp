/* Three cases that free all they allocate. The first owns the process's peak.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <gtest/gtest.h>
#include <vector>

static std::vector<char> load(size_t mebibytes)
{
   return std::vector<char>(mebibytes << 20);
}

TEST(Rows, LoadAll)
{
   EXPECT_EQ(load(32).back(), 0);
}

TEST(Rows, SortOne)
{
   EXPECT_EQ(load(9).back(), 0);
}

TEST(Rows, LoadNone)
{
   EXPECT_TRUE(load(0).empty());
}
