"""A profile's own records, for what `heapthr_print` doesn't show."""

import json
import time
from pathlib import Path

from harness import TIMEOUT_S


class Records:
    """Reads a file, which must be whole."""

    def __init__(self, file):
        lines = Path(file).read_bytes().split(b"\n")
        self.all = [json.loads(line[4:]) for line in lines if line.startswith(b"#ht ")]
        assert lines[0] == b"# callgrind format" and lines[-1] == b""
        assert self.all[-1] == {"record": "end", "records": len(self.all) - 1}
        self.header = self.all[0]
        self.notes = {r["kind"]: r["text"] for r in self.all if r["record"] == "note"}
        self.texts = [row["text"] for row in self.table("strings")]

    def table(self, name):
        """Its rows, which lack the columns that their chunk leaves out."""
        return [
            {column: values[row] for column, values in chunk["columns"].items()}
            for chunk in self.all
            if chunk["record"] == "table" and chunk["name"] == name
            for row in range(chunk["rows"])
        ]

    def text(self, number):
        return None if number is None else self.texts[number]

    @property
    def live_bytes(self):
        sites = self.table("sites")
        return sum(site.get("allocated_bytes", 0) - site.get("freed_bytes", 0) for site in sites)


def eventually(find):
    """The first true result of `find`."""
    deadline = time.monotonic() + TIMEOUT_S / 4
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
