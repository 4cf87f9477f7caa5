#!/bin/sh
# Knows which files under heapthr/ are source, and which a build or a run left there.
#
#   sources.sh list [FOLDER...]   prints the source files, for the tarball and the graft
#   sources.sh shared             prints those that the Python commands need once installed
#   sources.sh update             writes sources.am, the lists that automake needs spelt out
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
cd "$(dirname "$0")/.."
export LC_ALL=C

list() {
    [ $# -gt 0 ] || set -- *
    find "$@" \( -name '.*' -o -name __pycache__ -o -name node_modules -o -name '*~' \
        -o -name Makefile -o -name Makefile.in -o -name '*.o' -o -name '*.so' -o -name '*.1' \
        -o -name 'heapthr-*-linux' -o -name heapthr-native -o -name heapthr-members \
        -o -name '*heapthr.out.*' -o -name ht_config.h \
        -o -path tests/regtest/scenes \) \
        -prune -o -type f -print | sort
}

# product PATTERN: the files that match, of those that make up what is installed.
product() {
    list | grep -Ev '^(tests|bench|examples|docs)/' | grep -E "$1"
}

# variable NAME PATTERN
variable() {
    printf '\n%s =' "$1"
    product "$2" | while read -r file; do printf ' \\\n\t%s' "$file"; done
    echo
}

automake_lists() {
    echo "# Written by \`scripts/sources.sh update\`. A test fails when it is out of date."
    variable HT_ENGINE_FILES '^engine/.*\.c$'
    variable HT_UNWIND_FILES '^unwind/.*\.c$'
    variable HT_TOOL_FILES '^tool/((host|hooks|instrument|heap)/.*|[^/]*)\.c$'
    variable HT_PRELOAD_FILES '^tool/preload/.*\.c$'
    variable HT_AGENT_FILES '^native/((agent|common)/.*|[^/]*)\.c$'
    variable HT_COLLECTOR_FILES '^native/((collector|attach|common)/.*|[^/]*)\.c$'
    variable HT_MEMBER_FINDER_FILES '^report/.*\.c$'
    variable HT_PYTHON_HOOK_FILES '^client/python/.*\.c$'
}

case ${1-} in
list)
    shift
    list "$@"
    ;;
shared) product '\.(py|js|css|html)$|/vendor/' ;;
update) automake_lists >sources.am ;;
*)
    echo "usage: $0 list [FOLDER...] | shared | update" >&2
    exit 2
    ;;
esac
