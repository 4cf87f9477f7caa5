#!/bin/sh
# Runs pytest once under heapthr, then holds each test to its limit. See docs/gates.md.
#
#   heap_gate.sh [PYTEST-ARGUMENT...]
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

HEAP_LIMITS=$work/limits heapthr -q --heapthr-out-file="$work/%p.prof" \
    --python="${PYTHON:-python3}" -m pytest "$@" &
profile=$work/$!.prof
wait $!

status=0
while IFS=$(printf '\t') read -r limit test; do
    heapthr_print --from="before-$test" --to="after-$test" --fail-if="total:peak>$limit" \
        -o /dev/null "$profile" || { status=$? && echo "FAILED $test" >&2; }
done <"$work/limits"
exit $status
