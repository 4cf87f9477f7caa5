# What both builds ask of configure. heapthr's own configure.ac includes this file, and graft.sh
# makes Valgrind's include it.
#
# SPDX-License-Identifier: GPL-2.0-or-later

m4_define([HT_VERSION_NUMBER], [0.1.0])
m4_define([HT_OLDEST_VALGRIND], [3.17.0])

# HT_IF_COMPILES(QUESTION, HEADER, STATEMENTS, IF-YES, [IF-NO])
# The tests only compile, since in Valgrind's tree there is no core to link with yet.
m4_define([HT_IF_COMPILES], [
   AC_MSG_CHECKING([$1])
   AC_COMPILE_IFELSE(
      [AC_LANG_PROGRAM([[#include "pub_tool_basics.h"
                         #include "$2"]], [[$3]])],
      [AC_MSG_RESULT([yes]); $4],
      [AC_MSG_RESULT([no]); $5])
])

# HT_FEATURE(NAME, QUESTION, HEADER, STATEMENTS)
# Defines HT_HAVE_NAME, for compat.h, if the statements compile.
m4_define([HT_FEATURE], [
   HT_IF_COMPILES([whether $2], [$3], [$4], [AC_DEFINE([HT_HAVE_$1], [1], [Defined if $2.])])
])

# HT_REGISTER_ALLOCATOR(ALIGNED-NEW): statements that compile if aligned new has that type.
m4_define([HT_REGISTER_ALLOCATOR], [[
   typedef void* AlignedNew$1;
   typedef void Register(
      void* (*)(ThreadId, SizeT), void* (*)(ThreadId, SizeT), AlignedNew*,
      void* (*)(ThreadId, SizeT), AlignedNew*, AlignedNew*, void* (*)(ThreadId, SizeT, SizeT),
      void (*)(ThreadId, void*), void (*)(ThreadId, void*), void (*)(ThreadId, void*, SizeT),
      void (*)(ThreadId, void*), void (*)(ThreadId, void*, SizeT),
      void* (*)(ThreadId, void*, SizeT), SizeT (*)(ThreadId, void*), SizeT);
   _Static_assert(__builtin_types_compatible_p(Register, __typeof__(VG_(needs_malloc_replacement))),
                  "another signature");
]])

# HT_CONFIGURE: what every build needs.
m4_define([HT_CONFIGURE], [
   AC_SUBST([HT_VERSION], [HT_VERSION_NUMBER])
   AC_DEFINE([HT_VERSION], ["HT_VERSION_NUMBER"], [The version of heapthr.])
   AC_CONFIG_FILES([heapthr/Makefile heapthr/tests/Makefile])
])

# HT_CONFIGURE_TOOL(VALGRIND-VERSION, CPPFLAGS-THAT-FIND-ITS-HEADERS)
# VGCONF_ARCH_PRI and VGCONF_OS name the platform.
m4_define([HT_CONFIGURE_TOOL], [
   AC_DEFINE_UNQUOTED([HT_VALGRIND_VERSION], ["$1"], [The Valgrind whose core heapthr contains.])

   ht_saved_CPPFLAGS=$CPPFLAGS
   CPPFLAGS="$CPPFLAGS $2 -DVGA_$VGCONF_ARCH_PRI=1 -DVGO_$VGCONF_OS=1"
   CPPFLAGS="$CPPFLAGS -DVGP_${VGCONF_ARCH_PRI}_$VGCONF_OS=1"

   HT_IF_COMPILES([whether Valgrind's tool headers compile], [pub_tool_tooliface.h], [], [],
      [AC_MSG_ERROR([the headers of Valgrind $1 don't compile; config.log says why])])
   HT_IF_COMPILES([whether aligned new is told the program's own alignment],
      [pub_tool_tooliface.h], HT_REGISTER_ALLOCATOR([(ThreadId, SizeT, SizeT, SizeT)]),
      [AC_DEFINE([HT_HAVE_ORIG_ALIGN], [1], [Defined if aligned new is told both alignments.])],
      [HT_IF_COMPILES([whether a tool can replace aligned new],
         [pub_tool_tooliface.h], HT_REGISTER_ALLOCATOR([(ThreadId, SizeT, SizeT)]), [],
         [AC_MSG_ERROR([heapthr needs Valgrind HT_OLDEST_VALGRIND or newer, and doesn't know how to replace the allocator in $1])])])
   HT_FEATURE([SHADOW_ALLOC_SYSRES], [am_shadow_alloc returns a SysRes],
      [pub_tool_aspacemgr.h], [SysRes result = VG_(am_shadow_alloc)(0); (void)result;])

   CPPFLAGS=$ht_saved_CPPFLAGS
])

# HT_CONFIGURE_IN_VALGRIND_TREE: the one line that Valgrind's configure.ac needs.
m4_define([HT_CONFIGURE_IN_VALGRIND_TREE], [
   HT_CONFIGURE
   HT_CONFIGURE_TOOL([$PACKAGE_VERSION], [-I$srcdir/include -I$srcdir/VEX/pub])
   AC_SUBST([HT_VALGRIND], ['${bindir}/valgrind'])
   AC_SUBST([HT_TOOL_DIR], ['${pkglibexecdir}'])
   AM_CONDITIONAL([HT_IN_VALGRIND_TREE], [true])
   AM_CONDITIONAL([HT_TOOL], [true])
   AM_CONDITIONAL([HT_NATIVE], [false])
])
