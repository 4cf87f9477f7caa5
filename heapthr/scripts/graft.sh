#!/bin/sh
# Adds heapthr to a Valgrind source tree, as one more of its tools: copies this folder there, and
# adds one line to Makefile.am and two to configure.ac. Running it again updates the copy.
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu

usage="usage: graft.sh VALGRIND_SOURCE"
case $#,${1-} in
1,-h | 1,--help) echo "$usage" && exit ;;
1,*) tree=$1 ;;
*) echo "$usage" >&2 && exit 2 ;;
esac
source=$(cd "$(dirname "$0")/.." && pwd)

refuse() {
    echo "graft.sh: $1. Nothing was changed." >&2
    exit 1
}

# expect_one FILE PATTERN WHAT
expect_one() {
    [ "$(grep -cE "$2" "$tree/$1" 2>/dev/null)" = 1 ] ||
        refuse "'$tree' is not a Valgrind source tree that I know: its $1 has no $3"
}

tools='^TOOLS[[:space:]]*='
output='^AC_OUTPUT'
expect_one configure.ac '^AC_INIT\(\[?Valgrind' "AC_INIT for Valgrind"
expect_one configure.ac "$output" "single AC_OUTPUT"
expect_one Makefile.am "$tools" "list of TOOLS"
expect_one Makefile.tool.am '^TOOL_LDADD_@VGCONF_PLATFORM_PRI_CAPS@ =' "rules for linking a tool"
for file in . configure.ac Makefile.am; do
    [ -w "$tree/$file" ] || refuse "can't write to '$tree/$file'"
done
if [ -e "$tree/heapthr" ] && [ ! -f "$tree/heapthr/configure.m4" ]; then
    refuse "'$tree/heapthr' is in the way, and is not an earlier graft"
fi

if [ "$(cd "$tree" && pwd -P)/heapthr" != "$(cd "$source" && pwd -P)" ]; then
    mkdir -p "$tree/heapthr"
    # -m: a file that is copied again must look new to make.
    sh "$source/scripts/sources.sh" list | tar -C "$source" -cf - -T - |
        tar -C "$tree/heapthr" --no-same-owner -xmf -
fi

grep -qw heapthr "$tree/Makefile.am" ||
    sed -i -E "s/$tools/& \\\\\\n\\t\\theapthr/" "$tree/Makefile.am"
grep -q HT_CONFIGURE_IN_VALGRIND_TREE "$tree/configure.ac" ||
    sed -i -E "s|$output|m4_include([heapthr/configure.m4])\\nHT_CONFIGURE_IN_VALGRIND_TREE\\n&|" \
        "$tree/configure.ac"

echo "heapthr is in $tree. Build it there: ./autogen.sh && ./configure && make"
