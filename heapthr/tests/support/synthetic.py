# SPDX-License-Identifier: GPL-2.0-or-later
"""Profiles written straight from docs/file-format.md, for tests of reports with known answers.

made = Synthetic()
worker = made.thread("worker")
site = made.site(worker, "grow a.c:10 < main a.c:30", peak_bytes=100, allocs=1)
made.snapshot("loaded", 1_500_000, {site: {"allocs": 1, "allocated_bytes": 100}})
text = show(made.write(tmp_path), "--at=loaded")
"""

import contextlib
import io
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from report import cli

COUNTERS = ["peak_bytes", "thread_peak_bytes", "live_bytes", "live_blocks", "allocated_bytes"]
COUNTERS += ["allocs", "freed_bytes", "frees", "temporary", "mapped_bytes"]
LEAK_COUNTERS = [
    f"{kind}_{unit}"
    for kind in ("lost", "indirectly_lost", "possibly_lost", "reachable")
    for unit in ("bytes", "blocks")
]
# These are in a profile if any of its sites has them.
OPTIONAL_COUNTERS = ["pinned_bytes", "pinned_page_bytes", "pinned_padding_bytes", "live_pages"]
OPTIONAL_COUNTERS += ["faults", "repeated_faults", "other_faults", "kernel_time_us"]
TEXT_COLUMNS = {"title", "path", "build_id", "function", "file", "name", "start_function", "type"}
TEXT_COLUMNS.add("label")
NULLABLE = {"mtime_s", "line", "object", "offset", "lwp", "creator", "creation_node", "end_us"}
NULLABLE |= {"node", "block_size", "via", "thread", *TEXT_COLUMNS}


def with_live(counters):
    """Counters with the two that follow from the others, unless they are given."""
    return {
        "live_bytes": counters.get("allocated_bytes", 0) - counters.get("freed_bytes", 0),
        "live_blocks": counters.get("allocs", 0) - counters.get("frees", 0),
        **counters,
    }


class Synthetic:
    """Tables as lists of rows, and each row a dict with text spelled out. Keywords set the header."""

    def __init__(self, **header):
        self.header = {
            "version": 1,
            "creator": "heapthr",
            "valgrind": "3.19.0",
            "command": ["./app"],
            "options": [],
            "pid": 1000,
            "parent_pid": 999,
            "start_unix_us": 1_700_000_000_000_000,
            "start_monotonic_us": 5_000_000,
            "time_us": 10_000_000,
            "reason": "exit",
            "signal": None,
            "peak_time_us": 5_000_000,
            "features": [],
            **header,
        }
        self.tables, self.notes, self._known = {}, [], {}

    def add(self, table, **row):
        """Adds a row to any table, and returns its number."""
        self.tables.setdefault(table, []).append(row)
        return len(self.tables[table]) - 1

    def _once(self, table, **row):
        key = (table, *row.items())
        if key not in self._known:
            self._known[key] = self.add(table, **row)
        return self._known[key]

    def thread(self, name, **row):
        number = len(self.tables.get("threads", ())) + 1
        usual = {"number": number, "lwp": 999 + number, "name": name, "threads": 1}
        return self.add("threads", **{**usual, **row})

    def frame(self, function, file=None, line=None, path="/bin/app", offset=None, kind=0, **object):
        place = path and self._once("objects", path=path, **object)
        row = {"function": function, "file": file, "line": line, "offset": offset, "kind": kind}
        return self._once("frames", object=place, **row)

    def stack(self, frames):
        """The node of "f a.c:1 < main", or of a list of names and frame rows, innermost first."""
        if isinstance(frames, str):
            frames = [self._parse_frame(text) for text in frames.split(" < ") if text]
        node = None
        for frame in reversed(frames):
            frame = self.frame(frame) if isinstance(frame, str) else frame
            if (node, frame) not in self._known:
                up = 0 if node is None else len(self.tables["nodes"]) - node
                self._known[node, frame] = self.add("nodes", up=up, frame=frame)
            node = self._known[node, frame]
        return node

    def _parse_frame(self, text):
        function, _, place = text.rpartition(" ")
        file, _, line = place.rpartition(":")
        return self.frame(function, file, int(line)) if line.isdigit() else self.frame(text)

    def site(self, thread, frames, **row):
        size = row.get("block_size") or 1
        row.setdefault("size_bucket", max(0, (size - 1).bit_length() - 4))
        return self.add("sites", thread=thread, node=self.stack(frames), **with_live(row))

    def held(self, thread, frames, size, blocks=1, **row):
        """A site whose blocks of `size` bytes are there at every peak and at the end."""
        total = size * blocks
        usual = {"peak_bytes": total, "thread_peak_bytes": total, "allocated_bytes": total}
        return self.site(thread, frames, **{**usual, "allocs": blocks, "block_size": size, **row})

    def handoff(self, owner, freer, blocks, size):
        return self.add("handoffs", **{"from": owner, "to": freer, "blocks": blocks, "bytes": size})

    def timeline(self, levels):
        """From {thread: [live bytes in each bin]}, with the whole process's rows added."""
        process = [sum(column) for column in zip(*levels.values())]
        width = self.header["time_us"] // len(process)
        for thread, series in {None: process, **levels}.items():
            for index, level in enumerate(series):
                figures = dict.fromkeys(("high", "at_high", "end"), level)
                self.add(
                    "timeline", thread=thread, start_us=index * width, width_us=width, **figures
                )

    def snapshot(self, name, time_us, sites, handoffs=None, lifetimes=None, searched=0):
        """Each of the three is {row: its counters as they then stood}, for the rows that changed."""
        changes = {
            "site_changes": {row: with_live(counters) for row, counters in sites.items()},
            "handoff_changes": handoffs or {},
            "lifetime_changes": lifetimes or {},
        }
        for table, rows in changes.items():
            following = 0
            for row, counters in sorted(rows.items()):
                self.add(table, skip=row - following, **counters)
                following = row + 1
        counts = {table: len(rows) for table, rows in changes.items()}
        self.add("snapshots", name=name, time_us=time_us, searched=searched, **counts)

    def note(self, kind, text):
        self.notes.append({"record": "note", "kind": kind, "text": text})

    def _counters(self):
        features = self.header["features"]
        keys = COUNTERS + LEAK_COUNTERS * ("leak-check" in features)
        keys += ["resident_bytes"] * ("resident" in features)
        given = (key for site in self.tables.get("sites", ()) for key in site)
        for key in dict.fromkeys([*keys, *(key for key in given if key in OPTIONAL_COUNTERS)]):
            unit = "bytes" if key.endswith("bytes") else "blocks"
            event = key.title().replace("_", "")
            yield {"key": key, "name": key.replace("_", " "), "unit": unit, "event": event}

    def records(self, chunk=1000):
        """Every record but the end."""
        strings, records = {}, []

        def cell(table, row, key):
            value = row.get(key, None if key in NULLABLE else 0)
            is_text = key in TEXT_COLUMNS or (table, key) == ("roots", "kind")
            return (
                strings.setdefault(value, len(strings)) if is_text and value is not None else value
            )

        def add_chunks(table, rows):
            for first in range(0, len(rows), chunk):
                part = rows[first : first + chunk]
                keys = dict.fromkeys(key for row in part for key in row)
                columns = {key: [cell(table, row, key) for row in part] for key in keys}
                place = {"name": table, "first": first, "rows": len(part)}
                records.append({"record": "table", **place, "columns": columns})

        for table, rows in self.tables.items():
            add_chunks(table, rows)
        add_chunks("strings", [{"text": text} for text in strings])
        peak = sum(site.get("peak_bytes", 0) for site in self.tables.get("sites", ()))
        header = {"record": "header", "peak_bytes": peak, **self.header}
        counters = {"record": "counters", "counters": list(self._counters())}
        return [header, counters, *self.notes, *records]

    def write(self, folder, name="heapthr.out.1000"):
        path = Path(folder) / name
        path.write_bytes(encode(self.records()))
        return path


def encode(records):
    """A file of these records and an end record, with an empty callgrind half."""
    records = [*records, {"record": "end", "records": len(records)}]
    lines = ["# callgrind format", "creator: heapthr", *(f"#ht {json.dumps(r)}" for r in records)]
    return "\n".join([*lines, ""]).encode()


@dataclass
class Printed:
    status: int
    data: bytes
    stderr: str


def call(*arguments):
    """Runs heapthr_print in this process, which spares the start of an interpreter."""
    out, errors = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline=""), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        status = cli.main(list(map(str, arguments)))
    out.flush()
    return Printed(status, out.buffer.getvalue(), errors.getvalue())


def show(*arguments):
    """The output of a call that must succeed."""
    done = call(*arguments)
    assert done.status == 0, done.stderr
    return done.data.decode()


def words(text):
    return " ".join(text.split())


def section(text, title):
    return re.search(rf"^{title}.*?\n(.*?)(?=\n\n[A-Z]|\Z)", text, re.DOTALL | re.MULTILINE)[1]


def figures(*arguments):
    return json.loads(show("--format=json", *arguments))


def refusal(*arguments):
    """The one line with which a call must be refused."""
    done = call(*arguments)
    assert (done.status, done.data, done.stderr.count("\n")) == (2, b"", 1), done
    return done.stderr
