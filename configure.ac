# Builds heapthr against an installed Valgrind, or without one. See heapthr/docs/building.md.
#
# SPDX-License-Identifier: GPL-2.0-or-later

AC_PREREQ([2.69])
m4_include([heapthr/configure.m4])
AC_INIT([heapthr], HT_VERSION_NUMBER)
AC_CONFIG_SRCDIR([heapthr/tool/compat.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.13 foreign subdir-objects tar-ustar no-define])
AM_SILENT_RULES([yes])

AC_ARG_WITH([valgrind],
   [AS_HELP_STRING([--with-valgrind=PREFIX],
      [build against the Valgrind installed in PREFIX (default: the one on PATH)])
AS_HELP_STRING([--without-valgrind], [build the native recorder and the reports alone])],
   [], [with_valgrind=yes])
AM_CONDITIONAL([HT_TOOL], [test "$with_valgrind" != no])
AM_CONDITIONAL([HT_IN_VALGRIND_TREE], [false])

AS_IF([test "$with_valgrind" != no], [
   HT_DROP_FLAGS([CPPFLAGS])
   AS_IF([test -n "$CFLAGS"], [HT_DROP_FLAGS([CFLAGS])])
   HT_DROP_FLAGS([LDFLAGS])
])
AC_PROG_CC
AC_PROG_AWK
HT_CONFIGURE

AS_IF([test "$with_valgrind" != no], [
   HT_FIND_VALGRIND
   AC_SUBST([VALGRIND_CPPFLAGS], ["-isystem $VALGRIND_INCLUDE_DIR"])
   HT_CONFIGURE_TOOL([$valgrind_version], [$VALGRIND_CPPFLAGS])
   HT_IF_TOOL_LINKS([whether a tool links], [$valgrind_platform], [], [],
      [AC_MSG_ERROR([can't link a tool with Valgrind $valgrind_version, which takes GNU ld; config.log says why])])
   HT_FIND_SECONDARY_PLATFORM
], [
   # The makefiles' variables for the tool are unused, but need names.
   VGCONF_ARCH_PRI=none VGCONF_OS=linux VGCONF_PLATFORM_PRI_CAPS=NONE
   ht_why_no_secondary="that takes Valgrind"
])
AM_CONDITIONAL([VGCONF_HAVE_PLATFORM_SEC], [test -z "$ht_why_no_secondary"])
AC_SUBST([FLAG_T_TEXT], [-Ttext-segment])

HT_FIND_NATIVE_LIBRARIES
AS_IF([test "$with_valgrind" = no && test -n "$ht_why_no_native"],
   [AC_MSG_ERROR([--without-valgrind leaves only the native recorder, but $ht_why_no_native])])

HT_ACCEPTED_FLAGS([OPTIONAL_WARNINGS],
   [-Wformat-signedness -Wlogical-op -Wimplicit-fallthrough=2 -Wenum-conversion])
HT_ACCEPTED_FLAGS([FLAG_FNO_IPA_ICF], [-fno-ipa-icf])
HT_ACCEPTED_FLAGS([PREFERRED_STACK_BOUNDARY_2], ["-m32 -mpreferred-stack-boundary=2"])

# An allocation passes through several small files, which only the linker can inline into one.
AC_ARG_ENABLE([lto], [AS_HELP_STRING([--disable-lto], [don't optimise at link time])])
AS_IF([test "$enable_lto" = no], [],
   [test "$with_valgrind" = no], [HT_ACCEPTED_FLAGS([LTO_CFLAGS], ["-flto -flto-partition=one"])],
   [HT_IF_TOOL_LINKS([whether a tool links with -flto], [$valgrind_platform],
      [-Werror -flto -flto-partition=one], [LTO_CFLAGS="-flto -flto-partition=one"])])
AC_SUBST([LTO_CFLAGS])

# Plain `valgrind --tool=heapthr` looks only in Valgrind's own folder. Any other prefix gets a
# folder of its own, which the launcher points Valgrind to.
AS_IF([test "$with_valgrind" = no], [HT_TOOL_DIR='${pkglibexecdir}' ht_command=heapthr],
   [test "$prefix" = NONE || test "$prefix" -ef "$valgrind_prefix"],
   [HT_TOOL_DIR=$VALGRIND_TOOL_DIR ht_command="valgrind --tool=heapthr, or heapthr"],
   [HT_TOOL_DIR='${pkglibexecdir}' ht_command="$prefix/bin/heapthr"])
AC_SUBST([HT_TOOL_DIR])
AM_CONDITIONAL([PRIVATE_TOOL_DIR], [test "$HT_TOOL_DIR" != "$VALGRIND_TOOL_DIR"])

AC_ARG_VAR([PYTHON], [the Python, with pytest, that runs the tests and the benchmark])
AC_MSG_CHECKING([for a Python with pytest])
AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
   [AS_IF(["$ac_path_PYTHON" -c 'import pytest' 2>/dev/null],
      [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
   [ac_cv_path_PYTHON=], [$PATH$PATH_SEPARATOR/usr/bin])
AC_MSG_RESULT([${ac_cv_path_PYTHON:-none, so make check won't run}])
PYTHON=${ac_cv_path_PYTHON:-python3}

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

cat <<END

heapthr $PACKAGE_VERSION
  the Valgrind tool:        $(test "$with_valgrind" = no && echo no || echo "for $valgrind_version ($valgrind_platform)")
  also for 32-bit programs: $(test -z "$ht_why_no_secondary" && echo yes || echo "no, $ht_why_no_secondary")
  the native recorder:      $(test -z "$ht_why_no_native" && echo yes || echo "no, $ht_why_no_native")
  after make install, run:  $ht_command
END
