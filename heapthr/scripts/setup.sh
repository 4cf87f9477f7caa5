#!/bin/sh
# From a fresh clone to a profile, or to passing tests, in one command. Outside the checkout's
# build/ folder it changes nothing, but to install the missing ones of packages.txt.
#
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu

top=$(cd "$(dirname "$0")/../.." && pwd)
build=${HEAPTHR_BUILD_DIR:-$top/build}

usage() {
    cat <<END
usage: setup.sh run [[OPTION...] PROGRAM [ARGUMENT...]]
           Builds heapthr, profiles the program (by default, an example) and prints the report.
       setup.sh check [CONFIGURE-OPTION...]
           Builds heapthr and runs its tests. --with-valgrind=PREFIX tests against that Valgrind.
       setup.sh packages GROUP...
           Only installs those groups of heapthr/scripts/packages.txt.

The first two build in build/, or in \$HEAPTHR_BUILD_DIR, and install the Debian packages they lack.
END
}

say() {
    printf 'setup.sh: %s\n' "$*" >&2
}

fail() {
    say "$@"
    exit 1
}

# Without dpkg, only a package that has a command can be seen to be missing.
lacks() {
    if [ -n "$2" ] && command -v "$2" >/dev/null; then
        return 1
    elif command -v dpkg-query >/dev/null; then
        [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -cx installed)" = 0 ]
    else
        [ -n "$2" ]
    fi
}

missing_packages() {
    gcc_version=$(gcc -dumpversion 2>/dev/null || true)
    sed "s/-GCC-/-${gcc_version%%.*}-/" "$top/heapthr/scripts/packages.txt" |
        while read -r group package command; do
            case $package,$(uname -m) in
            *-multilib,x86_64) ;;
            *-multilib,*) continue ;;
            esac
            if [ "$group" = "$1" ] && lacks "$package" "$command"; then
                printf ' %s' "$package"
            fi
        done
}

apt_get() {
    set -- env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        -o Acquire::Retries=3 "$@"
    [ "$(id -u)" = 0 ] || set -- sudo "$@"
    "$@" >/dev/null
}

# One group at a time, since a later one's names depend on the compiler that the first installs.
install_packages() {
    for group; do
        packages=$(missing_packages "$group")
        [ -n "$packages" ] || continue
        command -v apt-get >/dev/null ||
            fail "install your system's packages for these, then run this again:$packages"
        by_hand="Run this as root, then try again: apt-get update && apt-get install$packages"
        [ "$(id -u)" = 0 ] || command -v sudo >/dev/null || fail "packages are missing. $by_hand"
        say "installing$packages"
        # One unreachable source fails the update, though the others may have all we need.
        apt_get update || true
        # shellcheck disable=SC2086 # one word for each package
        apt_get install -y --no-install-recommends $packages || fail "apt-get failed. $by_hand"
    done
}

# Runs a step of the build, and shows what it printed only if it fails.
quietly() {
    "$@" >"$build/setup.log" 2>&1 || {
        tail -n 40 "$build/setup.log" >&2
        fail "'$*' failed. All that it printed is in $build/setup.log"
    }
}

# Copies the sources with their times, and without what a build left among them.
copy_sources_to() {
    rm -rf "$1"
    mkdir "$1"
    (
        cd "$top"
        {
            printf '%s\n' configure configure.ac aclocal.m4 config.h.in Makefile.* m4 build-aux \
                heapthr/Makefile.in heapthr/tests/Makefile.in
            find . -maxdepth 1 \( -name README -o -name COPYING \)
            sh heapthr/scripts/sources.sh list | sed 's|^|heapthr/|'
        } | tar -cf - -T -
    ) | tar -xf - -C "$1"
}

# Configuring every time notices a new Valgrind or package, and make redoes only what changed.
build_heapthr() {
    say "building in $build"
    mkdir -p "$build"
    [ -x "$top/configure" ] || quietly "$top/auto-gen.sh"
    source=$top
    # Automake can't build elsewhere from a folder that has a build of its own.
    if [ -f "$top/config.status" ]; then
        source=$build/source
        copy_sources_to "$source"
    fi
    # Make can't cope with a space in the source's path, and the relative path has none.
    configure=$(realpath --relative-to="$build" "$source")/configure
    (cd "$build" && quietly "$configure" --prefix="$PWD/install" "$@")
    quietly make -C "$build" -j "$(nproc)"
}

profile_name() {
    name=heapthr.out.%p
    for argument; do
        case $argument in
        --heapthr-out-file=*) name=${argument#*=} ;;
        [!-]*) break ;;
        esac
    done
    printf '%s\n' "$name"
}

run() {
    install_packages run
    build_heapthr
    quietly make -C "$build" install
    if [ $# -eq 0 ]; then
        say "profiling heapthr/examples/uploads.c"
        quietly gcc -g -O1 -pthread "$top/heapthr/examples/uploads.c" -o "$build/uploads"
        set -- "$build/uploads"
    fi

    # Ctrl-C ends the program, and the report still follows.
    trap : INT
    # exec keeps the process number, which names the profile.
    status=0
    sh -c 'echo $$ >"$0" && exec "$@"' "$build/pid" "$build/install/bin/heapthr" "$@" || status=$?
    trap - INT
    profile=$(profile_name "$@" | sed "s/%p/$(cat "$build/pid")/g")
    if [ -f "$profile" ]; then
        "$build/install/bin/heapthr_print" "$profile"
    else
        say "there is no $profile to print."
    fi
    say "heapthr and heapthr_print are in $build/install/bin"
    exit "$status"
}

check() {
    install_packages run check ${CI:+heavy}
    # npm may have come since auto-gen.sh ran. Without it, the HTML page's tests are skipped.
    "$top/heapthr/report/web/fetch-libraries.sh" || true
    build_heapthr "$@"
    cd "$build"
    exec make check
}

verb=${1-}
[ $# -eq 0 ] || shift
case $verb in
run) run "$@" ;;
check) check "$@" ;;
packages) install_packages "$@" ;;
-h | --help) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac
