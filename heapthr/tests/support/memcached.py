"""Debian's memcached under the tool, on loopback, and a client that loads it."""

import os
import pwd
import socket
import subprocess
import time

from harness import TIMEOUT_S, need, tool_command, tool_environment

CONNECTIONS = 64
# memcached sets its limit on descriptors to CONNECTIONS, which Valgrind allows only when that is
# the limit already, after the 12 that it takes for itself.
DESCRIPTORS = CONNECTIONS + 12


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Memcached:
    """Runs from `with` to its end, where it gets SIGTERM."""

    def __init__(self, folder, *options, user=None):
        self.port = free_port()
        user = user or pwd.getpwuid(os.getuid()).pw_name
        server = [need("memcached"), "-l", "127.0.0.1", "-p", self.port, "-U", 0, "-u", user]
        command = tool_command(*options, *server, "-t", 4, "-c", CONNECTIONS)
        self.log = folder / "memcached.log"
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(
                [need("prlimit"), f"--nofile={DESCRIPTORS}", *command],
                cwd=folder,
                env=tool_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.pid = self.process.pid
        self.file = folder / f"heapthr.out.{self.pid}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(TIMEOUT_S)
        finally:
            self.process.kill()

    def connect(self):
        deadline = time.monotonic() + TIMEOUT_S
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return socket.create_connection(("127.0.0.1", self.port), TIMEOUT_S)
            except ConnectionRefusedError:
                time.sleep(0.05)
        raise AssertionError(f"memcached doesn't listen: {self.log.read_text()}")

    def store_and_check(self, client, count=300):
        """Stores values of many sizes over one connection, and reads each back."""
        with self.connect() as connection, connection.makefile("rb") as replies:
            for i in range(count):
                key, value = f"key-{client}-{i}", str(i % 10) * (20 + i * 37 % 9000)
                request = f"set {key} 0 0 {len(value)}\r\n{value}\r\nget {key}\r\n"
                reply = f"STORED\r\nVALUE {key} 0 {len(value)}\r\n{value}\r\nEND\r\n"
                connection.sendall(request.encode())
                assert replies.read(len(reply)) == reply.encode()
