/* Link this into a GoogleTest program to take a snapshot before and after each case.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <cstdio>
#include <gtest/gtest.h>
#include <heapthr.h>

namespace
{

void snapshot(const char* when, const testing::TestInfo& test)
{
   char name[256];
   std::snprintf(name, sizeof name, "%s-%s.%s", when, test.test_suite_name(), test.name());
   HEAPTHR_SNAPSHOT(name);
}

struct HeapSnapshots : testing::EmptyTestEventListener {
   void OnTestStart(const testing::TestInfo& test) override
   {
      snapshot("before", test);
   }
   void OnTestEnd(const testing::TestInfo& test) override
   {
      snapshot("after", test);
   }
};

const bool listening =
   (testing::UnitTest::GetInstance()->listeners().Append(new HeapSnapshots), true);

} // namespace
