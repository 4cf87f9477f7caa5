# SPDX-License-Identifier: GPL-2.0-or-later
"""heapthr_control's command line."""

from __future__ import annotations

import argparse
import dataclasses
import datetime
import json
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from .. import VERSION, units
from ..errors import ReportError, suggest
from ..symbols.names import printable
from . import call, process, receive, status, top, tree, vgdb

DONE, FAILED, REFUSED, INTERRUPTED = 0, 1, 2, 130
_DAY_S = 86400
_NAME_BYTES = 255


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ReportError(f"{message}. See `{self.prog} --help`.")


def _seconds(text: str) -> float:
    microseconds = units.parse_time(text) or units.parse_time(text + "s") or 0
    if not 0 < microseconds <= _DAY_S * 10**6:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time up to a day, like 2, 0.5 or 1m")
    return microseconds / 10**6


def _snapshot_name(text: str) -> str:
    if not text.strip() or len(os.fsencode(text)) > _NAME_BYTES:
        raise argparse.ArgumentTypeError(f"a name takes 1 to {_NAME_BYTES} bytes")
    return text.strip()


def _list(options: argparse.Namespace) -> None:
    rows = [
        [str(m.process.pid), process.user_name(m.process.users.effective), m.indented_title]
        for m in tree.members()
    ]
    lines = status.table([["PID", "USER", "COMMAND"], *rows], left=(1, 2))
    print("\n".join(map(printable, lines)) if rows else "no program runs under heapthr")


def _status(options: argparse.Namespace) -> int:
    if not options.tree:
        one = status.ask(options.pid, options.wait)
        print(json.dumps(dataclasses.asdict(one)) if options.json else "\n".join(status.lines(one)))
        return DONE
    answers = tree.call(options.pid, lambda pid: status.ask(pid, options.wait))
    whole = tree.summed(options.pid, answers)
    if options.json:
        each = [
            {
                "parent_pid": m.process.parent_pid,
                "title": m.process.title,
                **dataclasses.asdict(one),
            }
            for m, one in answers.given
        ]
        print(json.dumps({"pid": whole.pid, "live_bytes": whole.live_bytes, "processes": each}))
    elif answers.given:
        table = status.holdings(whole.HEADS, whole.threads)
        print("\n".join([whole.headline(), *whole.caveat_lines(), "", *table]))
    return _tell_refusals(answers)


def _forward(options: argparse.Namespace) -> int:
    name = getattr(options, "name", "")
    if name is None and options.tree:
        # A report takes snapshots of one name for one moment, and processes number theirs apart.
        name = f"{options.verb}-{datetime.datetime.now().astimezone():%H:%M:%S}"
    command = f"{options.verb.replace('-', '_')} {name or ''}".strip()

    def ask(pid: int) -> list[str]:
        return list(map(printable, call.send(pid, command, options.wait).rstrip().split("\n")))

    if not options.tree:
        print("\n".join(ask(options.pid)))
        return DONE
    answers = tree.call(options.pid, ask)
    for member, lines in answers.given:
        print("\n".join(f"{member.process.pid}: {line}" for line in lines))
    return _tell_refusals(answers)


def _tell_refusals(answers: tree.Answers[Any]) -> int:
    for member, error in answers.refused:
        print(printable(f"heapthr_control: {member.process.pid}: {error}"), file=sys.stderr)
    if not answers.refused:
        return DONE
    began = answers.given or any(isinstance(error, vgdb.Failed) for _, error in answers.refused)
    return FAILED if began else REFUSED


def _top(options: argparse.Namespace) -> None:
    ask = partial(tree.ask if options.tree else status.ask, options.pid, options.wait)
    top.run(options.pid, ask, options.interval, options.count, options.sort)


_VERBS: dict[str, tuple[str, str, Callable[[argparse.Namespace], int | None]]] = {
    "list": ("", "show the tree of processes that run under heapthr", _list),
    "status": ("PID", "show what each thread holds", _status),
    "top": ("PID", "show a live table of threads and their growth", _top),
    "snapshot": ("PID [NAME]", "take a snapshot, and write the profile", _forward),
    "start": ("PID", "count new blocks, in all threads", _forward),
    "stop": ("PID", "stop counting new blocks", _forward),
    "write": ("PID", "write the profile", _forward),
    "leak-check": ("PID [NAME]", "search for lost blocks, and write the result", _forward),
    "receive": ("[[ADDRESS:]PORT]", "store the profiles that --out-socket sends", receive.run),
}


def _verb_parser(verb: str) -> _Parser:
    operands, purpose, _ = _VERBS[verb]
    parser = _Parser(prog=f"heapthr_control {verb}", description=purpose, allow_abbrev=False)
    parser.set_defaults(verb=verb)
    add = parser.add_argument
    if "PID" in operands:
        add("pid", metavar="PID", type=receive.positive_number, help="see `heapthr_control list`")
        add("--wait", metavar="SECONDS", type=_seconds, help="wait this long for a blocked program")
        add("--tree", action="store_true", help="the process and all of its descendants")
    if "NAME" in operands:
        add("name", metavar="NAME", nargs="?", type=_snapshot_name, help="for the snapshot")
    if verb == "status":
        add("--json", action="store_true", help="print JSON")
    if verb == "top":
        add("--interval", metavar="SECONDS", type=_seconds, default=2, help="between tables [2]")
        add("--count", metavar="N", type=receive.positive_number, help="print N tables, and end")
        add("--sort", choices=top.ORDERS, default="live", help="the order of threads [live]")
    if verb == "receive":
        receive.add_arguments(parser)
    return parser


def _help() -> str:
    """One page for all verbs, in which each option names the verbs that take it."""
    options: dict[str, tuple[str, list[str]]] = {}
    for verb in _VERBS:
        for action in _verb_parser(verb)._actions[1:]:
            value = (
                "|".join(action.choices)
                if action.choices
                else action.metavar or action.dest.upper()
            )
            meaning = (action.help or "") % vars(action)
            for name in action.option_strings:
                spelled = f"{name}={value}" if action.nargs != 0 else name
                options.setdefault(spelled, (meaning, []))[1].append(verb)
    return "\n".join(
        [
            "usage: heapthr_control VERB [PID] [NAME] [OPTION...]",
            "\nControls a program that runs under heapthr, with either recorder.",
            "\nverbs:",
            *(f"  {f'{verb} {entry[0]}':<27}{entry[1]}" for verb, entry in _VERBS.items()),
            "\noptions:",
            *(
                f"  {spelled:<27}{f'{verbs[0]}: ' if len(verbs) == 1 else ''}{meaning}"
                for spelled, (meaning, verbs) in options.items()
            ),
            f"  {'-h, --help':<27}show this message",
            f"  {'--version':<27}show the version",
            "\nExit status: 0 done, 1 the tool could not do it all, 2 bad call or out of reach.",
        ]
    )


def _run(words: list[str]) -> int:
    if not words:
        raise ReportError(f"which verb? Choose from: {', '.join(_VERBS)}. See --help.")
    verb = words[0]
    if verb in ("-h", "--help", "help", "--version"):
        print(f"heapthr_control {VERSION}" if verb == "--version" else _help())
        return DONE
    if verb not in _VERBS:
        raise ReportError(f"there is no verb '{verb}'. {suggest(verb, _VERBS)}")
    return _VERBS[verb][2](_verb_parser(verb).parse_intermixed_args(words[1:])) or DONE


def main(words: Sequence[str] | None = None) -> int:
    try:
        outcome = _run(list(sys.argv[1:] if words is None else words))
        sys.stdout.flush()
        return outcome
    except BrokenPipeError:
        # The reader has seen enough. Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
    except (ReportError, OSError) as error:
        print(printable(f"heapthr_control: {error}"), file=sys.stderr)
        return FAILED if isinstance(error, vgdb.Failed) else REFUSED
    except KeyboardInterrupt:
        return INTERRUPTED
