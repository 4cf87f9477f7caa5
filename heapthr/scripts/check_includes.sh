#!/bin/sh
# Checks that includes go one way, as docs/architecture.md lays them out. Prints each that doesn't.
#
#   check_includes.sh [FOLDER]   FOLDER stands for heapthr/
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
cd "${1-$(dirname "$0")/..}"

find . \( -path './engine/*' -o -path './unwind/*' -o -path './tool/*' -o -path './native/*' \) \
    -name '*.[ch]' -exec awk '
BEGIN {
    n = split("host base model frames leaks formats store track control", layers)
    for (i = 1; i <= n; i++)
        rank[layers[i]] = i
    # Beside its own files. The header for programs, in client/, includes that of Valgrind.
    allowed["tool"] = "engine unwind client"
    allowed["native"] = "engine unwind client"
}

function fault(from, path,    to) {
    split(path, to, "/")
    if (path ~ /(^|\/)\.\.\//)
        return "give the path from heapthr/"
    if (path ~ /(^|\/)(pub_(tool|core)_|libvex)/ && from[2] != "tool")
        return "only tool/ may use the core of Valgrind"
    if (path ~ /(^|\/)valgrind\.h$|^valgrind\// && (from[2] == "engine" || from[2] == "unwind"))
        return from[2] "/ may use no header of Valgrind"
    if (from[2] == "engine" && !(from[3] in rank))
        return "engine/" from[3] " has no place in the order of folders"
    if (to[1] !~ /^(engine|unwind|tool|native|client)$/)
        return ""
    if (from[2] == "engine" && to[1] == "engine")
        return to[2] in rank && rank[to[2]] <= rank[from[3]] ? "" : \
            "engine/" from[3] " may use only the folders before it"
    if (from[2] == to[1] || index(allowed[from[2]], to[1]))
        return ""
    if (from[2] == "unwind" && to[2] == "host" && to[1] == "engine")
        return ""
    return from[2] "/ may not use " to[1] "/"
}

/^[ \t]*#[ \t]*include[ \t]*["<]/ {
    split($0, quoted, /["<>]/)
    split(FILENAME, from, "/")
    why = fault(from, quoted[2])
    if (why != "") {
        print substr(FILENAME, 3) ":" FNR ": includes " quoted[2] ": " why
        failed = 1
    }
}

END { exit failed }' {} +
