#!/bin/sh
# Fails if this checkout's heap peaks more than 5% above the main branch's. See docs/gates.md.
#
#   against_main.sh BUILD-COMMAND PROGRAM [ARGUMENT...]      such as: 'make -s' ./app input.txt
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
build=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"; git worktree prune' EXIT

# Where this branch left main, so that main's later changes aren't blamed on it.
git worktree add --quiet --detach "$work/main" "$(git merge-base HEAD "${MAIN:-origin/main}")"
(cd "$work/main" && sh -c "$build" && heapthr -q --heapthr-out-file="$work/main.prof" "$@") || exit 2
(sh -c "$build" && heapthr -q --heapthr-out-file="$work/new.prof" "$@") || exit 2

heapthr_print --diff="$work/main.prof" --fail-if='total:peak>5%' "$work/new.prof"
