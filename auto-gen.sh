#!/bin/sh
# Makes ./configure in a clone of the repository. A release tarball has it already.
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
cd "$(dirname "$0")"

for program in autoreconf automake; do
    if ! command -v $program >/dev/null; then
        echo "heapthr: $program is missing: install autoconf and automake." >&2
        exit 1
    fi
done
autoreconf --install --force

# On failure it says what will be missing, and everything else still builds.
heapthr/report/web/fetch-libraries.sh || true
