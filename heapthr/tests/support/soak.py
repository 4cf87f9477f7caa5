"""Servers under steady load, with snapshots and control calls: memory and the file must level off.

memcached runs under the Valgrind tool, and then Redis under --sample. Run this in the environment
that harness.py names: soak.py [MINUTES [valgrind|sample]].
"""

import re
import sys
import tempfile
import time
from pathlib import Path

from collectors import collector_of
from harness import CONTROL, NATIVE, Figures, execute, tool_environment
from memcached import Memcached
from servers import Redis

READINGS = 20
# From the highest reading in the second quarter of the run to that in the last.
MOST_GROWTH = {"resident": 1.05, "collector": 1.05, "file": 1.25}
SERVERS = {"valgrind": Memcached, "sample": lambda folder: Redis(folder, [*NATIVE, "--sample"])}


def control(*words):
    done = execute([*CONTROL, *words], env=tool_environment())
    assert done.returncode == 0, done.stderr


def resident(pid):
    """Without the native recorder's ring, which has a fixed size and is touched bit by bit."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(kib) for kib in re.findall(r"Rss(?:Anon|File):\s+(\d+)", status)) * 1024


def read(server, recorder):
    control("status", server.pid)
    control("snapshot", server.pid, "soak")
    reading = {"resident": resident(server.pid), "file": server.file.stat().st_size}
    if recorder == "sample":
        reading["collector"] = resident(collector_of(server))
    return reading


def soak(recorder, minutes):
    """Whether each figure stayed level."""
    readings, connections = [], 0
    with tempfile.TemporaryDirectory() as folder:
        with SERVERS[recorder](Path(folder)) as server:
            started = time.monotonic()
            for number in range(1, READINGS + 1):
                while time.monotonic() < started + minutes * 60 * number / READINGS:
                    server.store_and_check(connections % 16)
                    connections += 1
                    time.sleep(0.1)
                readings.append(read(server, recorder))
                print(f"{connections * 600:>10,} requests: {readings[-1]}", flush=True)
        figures = Figures(server.file)
    assert sum((s["name"] or "").startswith("soak") for s in figures["snapshots"]) == READINGS
    assert "dropped" not in [note["kind"] for note in figures["notes"]]
    print(f"{recorder}: {len(figures['growing'])} stacks reported as growing")
    for key in readings[0]:
        early = max(r[key] for r in readings[READINGS // 4 : READINGS // 2])
        late = max(r[key] for r in readings[READINGS * 3 // 4 :])
        print(f"{recorder}, {key}: {early:,} bytes, then {late:,}")
        yield late <= early * MOST_GROWTH[key]


def main():
    minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 20
    level = [ok for recorder in sys.argv[2:] or SERVERS for ok in soak(recorder, minutes)]
    print(f"{sum(level)} passed, {level.count(False)} failed")
    return not all(level)


if __name__ == "__main__":
    sys.exit(main())
