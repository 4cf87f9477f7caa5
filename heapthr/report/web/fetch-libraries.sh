#!/bin/sh
# Fetches the HTML page's drawing libraries by the lockfile, and joins what the page embeds into
# three files in vendor/: libraries.js, libraries.css and LICENSES.txt. A release tarball carries
# those three, so only a build from the repository needs npm.
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
cd "$(dirname "$0")"

# In order of dependence: each one finds the ones before it in the global d3.
d3="d3-array d3-color d3-dispatch d3-ease d3-format d3-hierarchy d3-interpolate d3-time
    d3-time-format d3-scale d3-selection d3-timer d3-transition"

up_to_date() {
    for file in vendor/libraries.js vendor/libraries.css vendor/LICENSES.txt; do
        [ -s "$file" ] || return 1
        [ -z "$(find package-lock.json fetch-libraries.sh -newer "$file")" ] || return 1
    done
}

up_to_date && exit 0

if ! command -v npm >/dev/null; then
    echo "heapthr: npm is not installed, so heapthr_print will have no --format=html." >&2
    echo "Install npm and run $0 again, or build from a release tarball." >&2
    exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp package.json package-lock.json "$work"
(
    cd "$work"
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
    mkdir vendor
    cd node_modules
    for package in $d3; do
        cat "$package/dist/$package.min.js"
        echo
    done >../vendor/libraries.js
    for file in d3-flame-graph/dist/d3-flamegraph.umd.min.js uplot/dist/uPlot.iife.min.js; do
        cat "$file"
        echo
    done >>../vendor/libraries.js
    cp uplot/dist/uPlot.min.css ../vendor/libraries.css
    for package in *; do
        version=$(node -p "require('./$package/package.json').version")
        printf '==== %s %s ====\n\n' "$package" "$version"
        cat "$package/LICENSE"
        echo
    done >../vendor/LICENSES.txt
)
rm -rf vendor
mv "$work/vendor" vendor
