"""memcached under steady load, with snapshots and control calls: memory and the file must level off.

Run it in the environment that harness.py names: soak.py [MINUTES].
"""

import re
import sys
import tempfile
import time
from pathlib import Path

from harness import CONTROL, Figures, execute, tool_environment
from memcached import Memcached

SAMPLES = 20
# From the highest sample in the second quarter of the run to that in the last.
MOST_GROWTH = {"resident": 1.05, "file": 1.25}


def control(*words):
    done = execute([*CONTROL, *words], env=tool_environment())
    assert done.returncode == 0, done.stderr


def sample(server):
    control("status", server.pid)
    control("snapshot", server.pid, "soak")
    status = Path(f"/proc/{server.pid}/status").read_text()
    resident = int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024
    return {"resident": resident, "file": server.file.stat().st_size}


def main():
    minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 20
    samples, connections = [], 0
    with tempfile.TemporaryDirectory() as folder:
        with Memcached(Path(folder)) as server:
            started = time.monotonic()
            for number in range(1, SAMPLES + 1):
                while time.monotonic() < started + minutes * 60 * number / SAMPLES:
                    server.store_and_check(connections % 16)
                    connections += 1
                    time.sleep(0.1)
                samples.append(sample(server))
                print(f"{connections * 600:>10,} requests: {samples[-1]}", flush=True)
        snapshots = Figures(server.file)["snapshots"]
    assert sum((s["name"] or "").startswith("soak") for s in snapshots) == SAMPLES

    failed = 0
    for key, most in MOST_GROWTH.items():
        early = max(s[key] for s in samples[SAMPLES // 4 : SAMPLES // 2])
        late = max(s[key] for s in samples[SAMPLES * 3 // 4 :])
        print(f"{key}: {early:,} bytes, then {late:,}")
        failed += late > early * most
    print(f"{len(MOST_GROWTH) - failed} passed, {failed} failed")
    return failed != 0


if __name__ == "__main__":
    sys.exit(main())
