# shellcheck shell=bash
# Bash completion for heapthr, heapthr_print and heapthr_control. It reads each command's --help,
# so it has no list of its own to fall out of date.
#
# SPDX-License-Identifier: GPL-2.0-or-later

# The options in a help text, with = after those that take a value.
_heapthr_options() {
    sed -En 's/^ {2,4}(-[a-z]( [A-Z]+)?,? +)?(--[a-z][-a-z]*)(=| [A-Z{])?.*/\3\4/p' | sed 's/ .$/=/'
}

# The words that an option accepts, written a|b|c or {a,b,c}.
_heapthr_values() {
    sed -En "s/^ +$1[= ][{]?([-a-z0-9]+([|,][-a-z0-9]+)+).*/\\1/p" | tr '|,' '  '
}

_heapthr_verbs() {
    sed -En '/^verbs:/,/^$/s/^  ([-a-z]+).*/\1/p'
}

_heapthr() {
    local cur prev words split help i
    _init_completion -s || return

    if [[ $1 == *heapthr ]]; then
        # From the program's name on, the words are the program's own.
        for ((i = 1; i <= COMP_CWORD; i++)); do
            if [[ ${COMP_WORDS[i]} != [-=]* && ${COMP_WORDS[i - 1]} != = ]]; then
                _command_offset "$i"
                return
            fi
        done
    fi

    help=$(COLUMNS=1000 "$1" --help 2>/dev/null)
    if [[ $split == true && $prev == --attach ]]; then
        words=$(cd /proc && echo [0-9]*)
    elif [[ $split == true && $prev == --duration ]]; then
        return
    elif [[ $split == true ]]; then
        words=$(_heapthr_values "$prev" <<<"$help")
    elif [[ $cur == -* ]]; then
        words=$(_heapthr_options <<<"$help")
    elif [[ $1 == *_control && $COMP_CWORD == 1 ]]; then
        words=$(_heapthr_verbs <<<"$help")
    elif [[ $1 == *_control && $help == *"  $prev PID"* ]]; then
        words=$("$1" list 2>/dev/null | awk '$1 ~ /^[0-9]+$/ { print $1 }')
    else
        words=
    fi

    if [[ -z $words ]]; then
        _filedir
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$cur")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
    return 0
}

complete -F _heapthr heapthr heapthr_print heapthr_control
