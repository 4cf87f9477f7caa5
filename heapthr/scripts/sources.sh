#!/bin/sh
# Knows which files under heapthr/ are source, and which a build or a run left there.
#
#   sources.sh list [FOLDER...]   prints the source files, for the tarball and the graft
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
        -o -name 'heapthr-*-linux' -o -name '*heapthr.out.*' -o -path tests/regtest/scenes \) \
        -prune -o -type f -print | sort
}

# variable NAME PATTERN: an automake variable of the files that match.
variable() {
    printf '\n%s =' "$1"
    list | grep -Ev '^(tests|bench|examples|docs|man)/|/vendor/' | grep -E "$2" |
        while read -r file; do printf ' \\\n\t%s' "${file#"${3-}"}"; done
    echo
}

automake_lists() {
    echo "# Written by \`scripts/sources.sh update\`. A test fails when it is out of date."
    variable HT_TOOL_FILES '^((hooks|control|output|leaks|stacks|heap|model)/.*|[^/]*)\.c$'
    variable HT_PRELOAD_FILES '^client/preload.*\.c$'
    variable HT_CLIENT_FILES '^client/heapthr\.h'
    variable HT_PYTHON_FILES '\.(py|js|css|html)$'
    variable HT_PYTHON_COMMANDS '^scripts/heapthr_[a-z]*$' scripts/
}

case ${1-} in
list)
    shift
    list "$@"
    ;;
update) automake_lists >sources.am ;;
*)
    echo "usage: $0 list [FOLDER...] | update" >&2
    exit 2
    ;;
esac
