"""programs/server.c under the tool, and heapthr_control."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import CONTROL, TIMEOUT_S, build, execute, tool_command, tool_environment

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")


def control(*arguments, status=0, wrapper=()):
    """The output of heapthr_control, which must end with `status`."""
    done = execute([*wrapper, *CONTROL, *arguments])
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout if status == 0 else done.stderr


def status_of(pid):
    return json.loads(control("status", pid, "--json"))


def remove_fallback(pid):
    """Removes the folders that a process makes when it can't write its profile in place."""
    for parent in {tempfile.gettempdir(), "/tmp"}:
        for folder in Path(parent).glob(f"heapthr-{pid}-*"):
            shutil.rmtree(folder)


class Server:
    """Runs from `with` to its end, where it must still be well."""

    def __init__(self, folder, *options):
        self.folder = folder
        self.log = folder / "log"
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(
                tool_command(*options, build("server.c")),
                cwd=folder,
                env=tool_environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.pid = self.process.pid

    @property
    def file(self):
        return self.folder / f"heapthr.out.{self.pid}"

    def line(self):
        return self.process.stdout.readline().strip()

    def do(self, command="nothing", number=0):
        print(command, number, file=self.process.stdin, flush=True)
        answer = self.line()
        assert answer.isdigit(), answer + self.log.read_text()
        self.pid = int(answer)

    def wait_until_blocked(self):
        while "State:\tS" not in Path(f"/proc/{self.pid}/status").read_text():
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.01)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None:
                self.do()
                unread, _ = self.process.communicate(timeout=TIMEOUT_S)
                assert (self.process.returncode, unread) == (0, ""), self.log.read_text()
        finally:
            self.process.kill()
            self.process.stdin.close()
