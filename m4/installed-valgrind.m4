# Finds an installed Valgrind, and sets what Valgrind's own configure would have set for a tool.
#
# SPDX-License-Identifier: GPL-2.0-or-later

# HT_FIND_VALGRIND
# Sets HT_VALGRIND, the folders VALGRIND_{INCLUDE,LIB,TOOL}_DIR, valgrind_prefix, valgrind_version
# and the primary platform.
AC_DEFUN([HT_FIND_VALGRIND], [
   AS_IF([test "$with_valgrind" = yes], [
      AC_PATH_PROG([HT_VALGRIND], [valgrind])
      AS_IF([test -z "$HT_VALGRIND"],
         [AC_MSG_ERROR([no valgrind on PATH: install it, name its folder with --with-valgrind=PREFIX, or build the native recorder alone with --without-valgrind])])
      with_valgrind=$(dirname "$(readlink -f "$HT_VALGRIND")")/..
   ])
   AS_IF([test ! -x "$with_valgrind/bin/valgrind"],
      [AC_MSG_ERROR([there is no $with_valgrind/bin/valgrind: give --with-valgrind the prefix that Valgrind was installed in])])
   valgrind_prefix=$(cd "$with_valgrind" && pwd)
   HT_VALGRIND=$valgrind_prefix/bin/valgrind

   AC_PATH_TOOL([PKG_CONFIG], [pkg-config])
   AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install it])])
   AC_MSG_CHECKING([for Valgrind's tool libraries])
   for valgrind_pc in "$valgrind_prefix"/lib/$($CC -print-multiarch 2>/dev/null)/pkgconfig/valgrind.pc \
      "$valgrind_prefix"/lib64/pkgconfig/valgrind.pc "$valgrind_prefix"/lib/pkgconfig/valgrind.pc ""
   do
      test -f "$valgrind_pc" && break
   done
   AS_IF([test -z "$valgrind_pc"],
      [AC_MSG_ERROR([$valgrind_prefix has no valgrind.pc: install Valgrind's files for tool writers (on Fedora and its kin, valgrind-tools-devel or valgrind-devel)])])
   valgrind_variable() {
      $PKG_CONFIG --define-variable=prefix="$valgrind_prefix" --variable="$[]1" "$valgrind_pc"
   }
   valgrind_version=$($PKG_CONFIG --modversion "$valgrind_pc")
   AC_SUBST([VALGRIND_INCLUDE_DIR], [$(valgrind_variable includedir)])
   AC_SUBST([VALGRIND_LIB_DIR], [$(valgrind_variable libdir)/valgrind])
   AC_SUBST([VALT_LOAD_ADDRESS_PRI], [$(valgrind_variable valt_load_address)])
   AC_SUBST([VGCONF_ARCH_PRI], [$(valgrind_variable arch)])
   AC_SUBST([VGCONF_OS], [$(valgrind_variable os)])
   valgrind_platform=$VGCONF_ARCH_PRI-$VGCONF_OS
   AC_SUBST([VGCONF_PLATFORM_PRI_CAPS], [$(echo "$valgrind_platform" | tr a-z- A-Z_)])
   AS_IF([test ! -f "$VALGRIND_LIB_DIR/libcoregrind-$valgrind_platform.a"],
      [AC_MSG_ERROR([$VALGRIND_LIB_DIR has no libcoregrind-$valgrind_platform.a: install Valgrind's files for tool writers (on Fedora and its kin, valgrind-tools-devel)])])
   AC_MSG_RESULT([$valgrind_version for $valgrind_platform, in $VALGRIND_LIB_DIR])
   AS_CASE([$valgrind_platform], [amd64-linux | x86-linux | arm64-linux], [],
      [AC_MSG_ERROR([heapthr is for Linux on amd64, x86 and arm64, not for $valgrind_platform])])

   # valgrind.pc doesn't name the folder of the tools.
   for VALGRIND_TOOL_DIR in "$valgrind_prefix/libexec/valgrind" "$VALGRIND_LIB_DIR" \
      "$valgrind_prefix/lib/valgrind" ""
   do
      test -f "$VALGRIND_TOOL_DIR/vgpreload_core-$valgrind_platform.so" && break
   done
   AS_IF([test -z "$VALGRIND_TOOL_DIR"],
      [AC_MSG_ERROR([can't find vgpreload_core-$valgrind_platform.so in $valgrind_prefix: reinstall Valgrind])])
   AC_SUBST([VALGRIND_TOOL_DIR])
])

# HT_DROP_FLAGS(VARIABLE)
# A tool has no libc and no loader, and stands at a fixed address. The user's flags come last on
# each command line, so those that assume otherwise must be taken out, not overridden.
AC_DEFUN([HT_DROP_FLAGS], [
   ht_kept=
   for ht_flag in $$1; do
      AS_CASE([$ht_flag],
         [-fstack-protector* | -fsanitize=* | -fPIE | -fpie | -pie | -static-pie | -fuse-ld=* | \
          -Wl,-z,defs | -Wl,--no-undefined | -Wl,-z,pack-relative-relocs],
         [AC_MSG_NOTICE([leaving $ht_flag out of $1: a Valgrind tool can't be built with it])],
         [ht_kept="$ht_kept${ht_kept:+ }$ht_flag"])
   done
   $1=$ht_kept
])

# HT_ACCEPTED_FLAGS(VARIABLE, FLAGS): sets VARIABLE to those of FLAGS that the compiler knows.
AC_DEFUN([HT_ACCEPTED_FLAGS], [
   ht_saved_CFLAGS=$CFLAGS
   $1=
   for ht_flag in $2; do
      CFLAGS="$ht_saved_CFLAGS -Werror $ht_flag"
      AC_COMPILE_IFELSE([AC_LANG_SOURCE([extern int unused;])], [$1="$$1 $ht_flag"])
   done
   CFLAGS=$ht_saved_CFLAGS
   AC_SUBST([$1])
])

# HT_IF_TOOL_LINKS(QUESTION, PLATFORM, FLAGS, IF-YES, [IF-NO])
# Links an empty tool that needs each of the core's symbols that compat.h declares by itself.
AC_DEFUN([HT_IF_TOOL_LINKS], [
   AC_MSG_CHECKING([$1])
   ht_saved_LDFLAGS=$LDFLAGS ht_saved_LIBS=$LIBS
   LDFLAGS="$LDFLAGS $3 -static -nodefaultlibs -nostartfiles -u _start -L$VALGRIND_LIB_DIR"
   LDFLAGS="$LDFLAGS -Wl,-Ttext-segment=$VALT_LOAD_ADDRESS_PRI"
   for ht_symbol in $(sed -n 's/^extern .*VG_(\([[a-zA-Z0-9_]]*\)).*/\1/p' "$srcdir/heapthr/tool/compat.h"); do
      LDFLAGS="$LDFLAGS -Wl,--require-defined=vgPlain_$ht_symbol"
   done
   LIBS="-lcoregrind-$2 -lvex-$2 -lgcc -lgcc-sup-$2"
   AC_LINK_IFELSE([AC_LANG_SOURCE([[void (*vgPlain_tl_pre_clo_init)(void);]])],
      [AC_MSG_RESULT([yes]); $4], [AC_MSG_RESULT([no]); $5])
   LDFLAGS=$ht_saved_LDFLAGS LIBS=$ht_saved_LIBS
])

# HT_FIND_SECONDARY_PLATFORM
# An amd64 build also makes the tool for 32-bit programs, if Valgrind and the compiler can.
# Where it doesn't, sets ht_why_no_secondary.
AC_DEFUN([HT_FIND_SECONDARY_PLATFORM], [
   AC_ARG_ENABLE([only64bit],
      [AS_HELP_STRING([--enable-only64bit], [don't build the tool for 32-bit programs])])
   ht_why_no_secondary=
   AS_IF([test "$enable_only64bit" = yes], [ht_why_no_secondary="--enable-only64bit was given"],
      [test "$valgrind_platform" != amd64-linux], [ht_why_no_secondary="only amd64 has both kinds"],
      [test ! -f "$VALGRIND_LIB_DIR/libcoregrind-x86-linux.a"],
      [ht_why_no_secondary="this Valgrind has no x86 platform"],
      [ht_why_no_secondary="$CC can't build with -m32 (Debian's package is gcc-multilib)"
       # Only gcc-multilib has the link /usr/include/asm, and it can't stand beside a cross compiler.
       AC_SUBST([CPPFLAGS_SEC], ["-idirafter /usr/include/x86_64-linux-gnu"])
       ht_saved_CFLAGS=$CFLAGS
       CFLAGS="$CFLAGS -m32 $CPPFLAGS_SEC"
       AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <errno.h>])],
          [HT_IF_TOOL_LINKS([whether a 32-bit tool links], [x86-linux], [], [ht_why_no_secondary=])])
       CFLAGS=$ht_saved_CFLAGS])
   # Unused without the conditional, but they must not repeat the primary platform's names.
   AS_IF([test -z "$ht_why_no_secondary"], [VGCONF_ARCH_SEC=x86 VGCONF_PLATFORM_SEC_CAPS=X86_LINUX])
   AC_SUBST([VGCONF_ARCH_SEC])
   AC_SUBST([VGCONF_PLATFORM_SEC_CAPS])
   AC_SUBST([VALT_LOAD_ADDRESS_SEC], [$VALT_LOAD_ADDRESS_PRI])
])
