# In Valgrind's tree, the program of the cases in regtest/. Against an installed Valgrind, the
# included file runs the pytest suite instead.
#
# SPDX-License-Identifier: GPL-2.0-or-later

include $(top_srcdir)/Makefile.tool-tests.am

if HT_IN_VALGRIND_TREE
# Made by plain `make`, so that vg_regtest can run without building every other tool's tests.
noinst_PROGRAMS = regtest/scenes
regtest_scenes_CFLAGS = $(AM_CFLAGS) $(AM_FLAG_M3264_PRI) -fno-builtin -pthread
endif
