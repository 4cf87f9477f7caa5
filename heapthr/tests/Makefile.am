# In Valgrind's tree, the program of the cases in regtest/. Against an installed Valgrind, the
# included file runs the pytest suite instead.
#
# SPDX-License-Identifier: GPL-2.0-or-later

include $(top_srcdir)/Makefile.tool-tests.am

if HT_IN_VALGRIND_TREE
# Plain `make` builds this and vg_regtest's helpers, so that the cases can run without the long
# `make check` of every other tool.
noinst_PROGRAMS = regtest/scenes
regtest_scenes_CFLAGS = $(AM_CFLAGS) $(AM_FLAG_M3264_PRI) -fno-builtin -pthread

all-local:
	$(MAKE) $(AM_MAKEFLAGS) -C $(top_builddir)/tests arch_test os_test platform_test
endif
