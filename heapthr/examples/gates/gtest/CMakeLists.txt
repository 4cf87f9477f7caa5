# A heap limit for each GoogleTest case, from one profiled run. See docs/gates.md.
#
# SPDX-License-Identifier: GPL-2.0-or-later
cmake_minimum_required(VERSION 3.16)
project(rows CXX)
enable_testing()
include(GoogleTest)
find_package(GTest REQUIRED)
find_path(HEAPTHR_HEADERS heapthr.h PATH_SUFFIXES valgrind)

add_executable(rows_test rows_test.cpp heap_snapshots.cpp)
target_compile_options(rows_test PRIVATE -g)
target_include_directories(rows_test PRIVATE ${HEAPTHR_HEADERS})
target_link_libraries(rows_test GTest::GTest GTest::Main)
gtest_add_tests(TARGET rows_test TEST_LIST cases)

set(default_limit 1M)
set(limit_Rows.LoadAll 40M)
set(limit_Rows.SortOne 10M)

add_test(NAME heap.record COMMAND heapthr -q --heapthr-out-file=rows.prof $<TARGET_FILE:rows_test>)
set_tests_properties(heap.record PROPERTIES FIXTURES_SETUP heap)
foreach(case IN LISTS cases)
  if(NOT DEFINED limit_${case})
    set(limit_${case} ${default_limit})
  endif()
  add_test(NAME heap.${case}
           COMMAND heapthr_print --from=before-${case} --to=after-${case}
                   "--fail-if=total:peak>${limit_${case}}" -o /dev/null rows.prof)
  set_tests_properties(heap.${case} PROPERTIES FIXTURES_REQUIRED heap)
endforeach()
