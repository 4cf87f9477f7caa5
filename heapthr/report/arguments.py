# SPDX-License-Identifier: GPL-2.0-or-later
"""heapthr_print's command line. A bad call gets one line, with the nearest right word."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Collection, Sequence
from typing import NoReturn

from . import VERSION
from .errors import ReportError, suggest
from .formats import FORMATS
from .options import FRAME_GROUPINGS, GROUPINGS, TABLE_FORMATS, Options
from .query.metrics import METRICS, SURVIVORS, asked_keys

_FORMAT_OF_SUFFIX = {f".{name}": name for name in ("html", "svg", "json", "csv", "folded", "pprof")}
# Lifetimes are recorded as blocks and bytes, freed or live, and for no other counter.
_LIFETIME_METRICS = (None, "allocs", "allocated", "live", "live-blocks")


def _epilog() -> str:
    return "\n".join(
        [
            "formats:",
            *(f"  {name:<13}{entry.purpose}" for name, entry in FORMATS.items()),
            "\nmetrics:",
            *(f"  {name:<13}{metric.meaning}" for name, metric in METRICS.items()),
            "\nWHEN is a snapshot's name, start, end, or a time: 1.5s, 200ms, 2m.",
            "FN may hold * and ?, and leave out parameters and template arguments.",
            "SIZE is like 64M, 64 MiB, 1.5g or 1,000,000. For bytes K, M, G and T are powers",
            "of 1024, also when written KB, MB, GB and TB; for blocks, powers of 1000.",
            "\nExit status: 0 done, 1 a --fail-if was met, 2 bad call or bad file.",
        ]
    )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ReportError(f"{message}. See --help.")


def _one_of(option: str, choices: Collection[str]) -> Callable[[str], str]:
    def check(value: str) -> str:
        if value not in choices:
            raise ReportError(f"{option} has no value '{value}'. {suggest(value, choices)}")
        return value

    return check


def _percent(value: str) -> float:
    try:
        if 0 <= (percent := float(value.strip().removesuffix("%"))) <= 100:
            return percent
    except ValueError:
        pass
    raise ReportError(f"--threshold={value} is not a percentage from 0 to 100, like 0.5.")


def _function(value: str) -> str:
    if not value.strip():
        raise ReportError("--focus, --ignore-fn and --alloc-fn need the name of a function.")
    return value.strip()


def _folder(value: str) -> str:
    path = os.path.expanduser(value)  # A shell leaves the ~ in --option=~/folder alone.
    if not os.path.isdir(path):
        raise ReportError(f"there is no folder {value}.")
    return path


def _parser() -> _Parser:
    parser = _Parser(
        prog="heapthr_print",
        usage="%(prog)s [options] FILE... | FOLDER",
        description="Shows a profile from valgrind --tool=heapthr. FILE may be gzipped, or - for\n"
        "standard input. Several files, or a folder, give one report of all their processes.",
        epilog=_epilog(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument

    def choice(option: str, choices: Collection[str], text: str) -> None:
        add(option, type=_one_of(option, choices), metavar="|".join(choices), help=text)

    def repeated(option: str, dest: str, kind: Callable[[str], str], name: str, text: str) -> None:
        add(option, dest=dest, type=kind, metavar=name, action="append", help=f"{text}; repeatable")

    add("files", nargs="*", help=argparse.SUPPRESS)
    add("--version", action="version", version=f"heapthr_print {VERSION}")
    choice("--format", FORMATS, "see below [by the suffix of -o, or text]")
    add("-o", "--output", metavar="FILE", type=os.path.expanduser, help="write to this file")
    choice("--metric", METRICS, "see below [peak; live with --at, --from or --to]")
    choice("--by", GROUPINGS, "how to group the sites")
    repeated("--thread", "threads", str, "WHICH", "only this NUMBER, lwp:LWP or NAME-GLOB")
    repeated("--process", "processes", str, "WHICH", "only this PID or TITLE-GLOB")
    repeated("--label", "labels", str, "GLOB", "only the blocks with this label")
    repeated("--focus", "focus", _function, "FN", "only the stacks that pass through this function")
    repeated("--ignore-fn", "ignore_fns", _function, "FN", "drop what this function allocates")
    repeated("--alloc-fn", "alloc_fns", _function, "FN", "charge this function's callers")
    add("--inclusive", action="store_true", help="charge a block to every function in its stack")
    add("--snapshots", action="store_true", help="list the snapshots")
    add("--at", metavar="WHEN", help="the figures at a snapshot; where survivors are live [end]")
    add("--from", dest="start", metavar="WHEN", help="the change since a snapshot [start]")
    add("--to", dest="end", metavar="WHEN", help="the change up to a snapshot [end]")
    add("--diff", metavar="BASE", type=os.path.expanduser, help="minus another profile or folder")
    gate = "exit with 1 if 'METRIC>SIZE' holds for a thread, or 'total:METRIC>SIZE' for their sum"
    repeated("--fail-if", "fail_if", str, "LIMIT", gate)
    add("--threshold", type=_percent, metavar="PERCENT", help="leave out what is smaller [text: 1]")
    add("--full-names", action="store_true", help="keep C++ names and source paths whole")
    add("--full-stacks", action="store_true", help="fold no frames in the text report's trees")
    parts = "the parts of --format=callgrind [auto]"
    choice("--separate-threads", ("auto", "yes", "no"), parts)
    repeated("--source-dir", "source_dirs", _folder, "DIR", "look here for sources, to name types")
    repeated("--debug-dir", "debug_dirs", _folder, "DIR", "look here for symbols, by build ID")
    return parser


def parse(words: Sequence[str]) -> Options:
    parser = _parser()
    parsed, rest = parser.parse_known_args(words)
    for word in rest:
        if word.startswith("-") and word != "-":
            option, known = word.partition("=")[0], parser._option_string_actions
            raise ReportError(f"there is no option {option}. {suggest(option, known)}")
    files = [*parsed.files, *rest]
    if not files and (sys.stdin is None or sys.stdin.isatty()):
        raise ReportError("give a profile, as in: heapthr_print heapthr.out.1234. See --help.")
    parsed.files = files or ["-"]
    if parsed.format is None and parsed.output is not None:
        parsed.format = _FORMAT_OF_SUFFIX.get(os.path.splitext(parsed.output)[1].lower())
    if parsed.inclusive and (parsed.snapshots or parsed.by not in (None, *FRAME_GROUPINGS)):
        raise ReportError("--inclusive charges frames: use it with --by=function, line or object.")
    if parsed.inclusive and parsed.format in (None, *TABLE_FORMATS):
        parsed.by = parsed.by or "function"
    options = Options(**{key: value for key, value in vars(parsed).items() if value is not None})
    window = options.start is not None or options.end is not None
    if options.at is not None and window and asked_keys(options).isdisjoint(SURVIVORS):
        raise ReportError(
            "--at is one moment, and --from and --to a window: give one or the other. Only the"
            " metric survivors takes both."
        )
    if [*options.files, options.diff].count("-") > 1:
        raise ReportError("only one of the profiles can come from standard input.")
    if options.snapshots and options.format not in ("text", "json", "csv"):
        raise ReportError(f"--snapshots is a list: use text, json or csv, not {options.format}.")
    if options.snapshots and options.diff is not None:
        raise ReportError("--snapshots lists those of one profile: leave out --diff.")
    if options.snapshots and options.by is not None:
        raise ReportError("--snapshots lists sums: leave out --by, or group one of them with --at.")
    if options.by == "lifetime" and options.metric not in _LIFETIME_METRICS:
        raise ReportError(
            f"lifetimes are not recorded for the metric {options.metric}. Use allocs or allocated."
        )
    return options
