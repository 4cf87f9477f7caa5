"""A slow write shows its progress, on a terminal alone."""

import contextlib
import os
import re
import subprocess
import time

import pytest
from harness import TIMEOUT_S, WORKLOADS, build, tool_command, tool_environment

pytestmark = pytest.mark.both_recorders


def errors_of_a_slow_write(folder, reading_end, writing_end):
    """The first half alone is far more than a pipe holds, so the reader can stall the write early."""
    program = build(WORKLOADS / "deep.c", "-O2")
    command = tool_command("-q", "--heapthr-out-file=fifo", program, 60000, 1000, 30, 0)
    os.mkfifo(folder / "fifo")
    ends = {"stdout": subprocess.DEVNULL, "stderr": writing_end}
    with subprocess.Popen(command, cwd=folder, env=tool_environment(), **ends) as process:
        os.close(writing_end)
        with open(folder / "fifo", "rb") as fifo:
            fifo.read(1)
            time.sleep(2)
            written = fifo.read()
            assert b"writing the profile" not in written
            assert written.index(b"#ht ") > 256 * 1024
        assert process.wait(TIMEOUT_S) == 0
    errors = b""
    # A terminal whose other end is closed reports an error, not an end of file.
    with open(reading_end, "rb", buffering=0) as stream, contextlib.suppress(OSError):
        while chunk := stream.read(4096):
            errors += chunk
    return errors


@pytest.mark.parametrize(
    ("connect", "expected"),
    [
        (os.openpty, rb"(\rheapthr: writing the profile: [a-z ]+, \d+%\x1b\[K)+\r\x1b\[K"),
        (os.pipe, rb""),
    ],
    ids=["terminal", "pipe"],
)
@pytest.mark.slow
def test_line_is_shown_and_wiped_on_a_terminal_alone(tmp_path, connect, expected):
    assert re.fullmatch(expected, errors_of_a_slow_write(tmp_path, *connect()))
