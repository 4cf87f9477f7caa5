# Finds what the native recorder is built on.
#
# SPDX-License-Identifier: GPL-2.0-or-later

# HT_FIND_NATIVE_LIBRARIES
# Sets the conditional HT_NATIVE, and ht_why_no_native where that is false.
AC_DEFUN([HT_FIND_NATIVE_LIBRARIES], [
   ht_saved_LIBS=$LIBS
   LIBS="-ldw -lelf -liberty -lz $LIBS"
   AC_MSG_CHECKING([for libdw, libelf and libiberty])
   AC_LINK_IFELSE(
      [AC_LANG_PROGRAM([[#include <elfutils/libdwfl.h>
                         #include <libiberty/demangle.h>]],
         [[return dwfl_errno() + elf_errno() + !cplus_demangle("", 0);]])],
      [AC_MSG_RESULT([yes]); ht_why_no_native=],
      [AC_MSG_RESULT([no])
       ht_why_no_native="it needs libdw and libiberty (Debian: libdw-dev, libiberty-dev)"])
   LIBS=$ht_saved_LIBS
   AC_CHECK_HEADER([libdeflate.h], [AC_CHECK_LIB([deflate], [libdeflate_zlib_decompress],
      [AC_DEFINE([HT_HAVE_LIBDEFLATE], [1], [Define to decompress debug files with libdeflate.])
       HT_DEFLATE_LIBS=-ldeflate])])
   AC_SUBST([HT_DEFLATE_LIBS])
   AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#if !defined(__x86_64__) && !defined(__aarch64__)
                                       #error
                                       #endif]])],
      [], [ht_why_no_native="it is for x86-64 and arm64"])
   AM_CONDITIONAL([HT_NATIVE], [test -z "$ht_why_no_native"])
])
