"""Two threads total batches of readings. One keeps each table by mistake: see docs/python.md.

SPDX-License-Identifier: GPL-2.0-or-later
"""

import threading

import numpy  # type: ignore[import-not-found, unused-ignore]
import pyarrow  # type: ignore[import-not-found, unused-ignore]

ROWS = 500_000
BATCHES = 12
recent: list[pyarrow.Table] = []


def load(batch: int) -> pyarrow.Table:
    raw = numpy.full(ROWS, batch, dtype=numpy.int64)
    half = pyarrow.array(raw)
    readings = pyarrow.concat_arrays([half, half])
    return pyarrow.table({"reading": readings})


def total(table: pyarrow.Table) -> int:
    return int(numpy.frombuffer(table["reading"].chunk(0).buffers()[1], numpy.int64).sum())


def summarise(totals: list[int]) -> None:
    for batch in range(BATCHES):
        totals.append(total(load(batch)))


def audit(totals: list[int]) -> None:
    for batch in range(BATCHES):
        table = load(batch)
        totals.append(total(table))
        recent.append(table)
        del recent[:-BATCHES]  # Meant to keep the last two.


totals: list[int] = []
threads = [
    threading.Thread(target=summarise, args=(totals,), name="summariser"),
    threading.Thread(target=audit, args=(totals,), name="auditor-of-readings"),
]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(sum(totals))
