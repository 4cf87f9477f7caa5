"""Finding the collector of a program under the native recorder."""

import contextlib
from pathlib import Path


def collector_of(process):
    """The process that holds a pidfd for ours."""
    for comm in Path("/proc").glob("[0-9]*/comm"):
        with contextlib.suppress(OSError):
            if comm.read_text() == "heapthr-native\n" and any(
                f"\nPid:\t{process.pid}\n" in info.read_text()
                for info in comm.with_name("fdinfo").iterdir()
            ):
                return int(comm.parent.name)
    raise AssertionError("the program has no collector")
