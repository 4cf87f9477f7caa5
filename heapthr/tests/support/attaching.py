"""Programs to attach to, and heapthr attached to them.

As a script, in the environment that harness.py names: attaching.py COUNT attaches so many times to
programs that churn malloc, dlopen, threads and fork.
"""

import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from harness import NATIVE, TIMEOUT_S, Figures, build, execute, program_environment

HEAPTHR = NATIVE[0]


def attached_program(*flags):
    plugin = build("attached_plugin.c", "-shared", "-fpic")
    return build("attached.c", f"-Wl,--enable-new-dtags,-rpath,{plugin.parent}", *flags)


class Program(subprocess.Popen):
    """One that prints "ready", and at its end "done". `with` kills it if it is still there."""

    def __init__(self, *command, stdin=subprocess.PIPE, **popen):
        words = list(map(str, command))
        popen.setdefault("env", program_environment())
        super().__init__(words, stdin=stdin, stdout=subprocess.PIPE, text=True, **popen)
        assert self.stdout.readline() == "ready\n"

    def __exit__(self, *exception):
        self.kill()
        super().__exit__(*exception)

    def ask(self, word):
        print(word, file=self.stdin, flush=True)
        return self.stdout.readline().strip()

    def finish(self, by_signal=False):
        """Ends it, and returns what it printed before "done"."""
        if by_signal:
            self.send_signal(signal.SIGRTMAX)
        output, _ = self.communicate(timeout=TIMEOUT_S)
        assert (self.returncode, output[-5:]) == (0, "done\n")
        return output[:-5]


def attach(folder, pid, *options, prefix=(), duration="1ms"):
    """A whole short recording, or a refusal."""
    command = [*prefix, HEAPTHR, f"--attach={pid}", f"--duration={duration}", *options]
    return execute(command, cwd=folder)


class Recording(subprocess.Popen):
    def __init__(self, folder, pid, *options):
        self.file = folder / f"heapthr.out.{pid}"
        command = [HEAPTHR, f"--attach={pid}", *options]
        super().__init__(command, cwd=folder, stderr=subprocess.PIPE, text=True)

    def figures(self):
        return Figures(self.file)


@contextmanager
def attached(folder, pid, *options):
    """Records until the end of `with`, where heapthr gets Ctrl-C unless it has ended."""
    with Recording(folder, pid, *options) as recording:
        try:
            first = recording.stderr.readline()
            assert first.startswith(f"heapthr: attached to {pid}."), first
            yield recording
            was_killed = recording.poll() == -signal.SIGKILL
            recording.send_signal(signal.SIGINT)
            _, recording.summary = recording.communicate(timeout=TIMEOUT_S)
            assert was_killed or recording.returncode == 0, recording.summary
        finally:
            recording.kill()


def churn(folder, count, seed=0):
    """Attaches `count` times, five times to each program. One heapthr of five is killed."""
    chance = random.Random(seed)
    for number in range(count // 5):
        with Program(attached_program(), "churn", *["alone"] * (number % 4 == 1)) as program:
            for turn in range(4):
                options = ["--sample=4K"] * (chance.random() < 0.25)
                done = attach(folder, program.pid, *options, duration=f"{chance.randint(1, 15)}ms")
                assert done.returncode == 0, done.stderr
                if turn == 1:
                    with attached(folder, program.pid) as recording:
                        time.sleep(chance.random() / 100)
                        recording.kill()
                        recording.wait()
            program.finish(by_signal=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        churn(Path(scratch), int(sys.argv[1]))
    print(f"{sys.argv[1]} passed, 0 failed")
