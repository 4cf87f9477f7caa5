"""Debian's servers, each started on loopback in a folder of the test's, with a client to load it.

    with Redis(tmp_path, prefix=["heapthr", "--native"]) as server:
        server.store_and_check(client=0)

`prefix` stands before the server's command, and must keep its pid. Each `store_and_check` uses a
connection of its own, and asserts that every answer is right.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

from harness import TIMEOUT_S, execute, missing, need, program_environment


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def value_of(number):
    return str(number % 10) * (20 + number * 37 % 9000)


class Server:
    """Runs until the end of `with`, where it is asked to stop."""

    STOP = signal.SIGTERM

    def __init__(self, folder, prefix=(), env=None, **popen):
        self.folder = folder
        self.port = free_port()
        self.log = folder / "server.log"
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(
                list(map(str, [*prefix, *self.command()])),
                cwd=folder,
                env=env or program_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **popen,
            )
        self.pid = self.process.pid
        self.file = folder / f"heapthr.out.{self.pid}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.process.send_signal(self.STOP)
        try:
            self.process.wait(TIMEOUT_S)
        finally:
            self.process.kill()

    def wait_for(self, attempt):
        """The first result of `attempt` that is true."""
        deadline = time.monotonic() + TIMEOUT_S
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if result := attempt():
                    return result
            except ConnectionRefusedError:
                pass
            time.sleep(0.05)
        raise AssertionError(f"the server doesn't answer: {self.log.read_text()}")

    def connect(self):
        return self.wait_for(lambda: socket.create_connection(("127.0.0.1", self.port), TIMEOUT_S))

    def converse(self, requests_and_replies):
        with self.connect() as connection, connection.makefile("rb") as replies:
            for request, reply in requests_and_replies:
                connection.sendall(request.encode())
                assert replies.read(len(reply)) == reply.encode()


class Memcached(Server):
    CONNECTIONS = 64

    def __init__(self, folder, prefix=(), env=None, user=None):
        self.user = user or pwd.getpwuid(os.getuid()).pw_name
        super().__init__(folder, prefix, env)

    def command(self):
        address = ["-l", "127.0.0.1", "-p", self.port, "-U", 0]
        return [need("memcached"), *address, "-u", self.user, "-t", 4, "-c", self.CONNECTIONS]

    def store_and_check(self, client, count=300):
        def exchange(key, value):
            return (
                f"set {key} 0 0 {len(value)}\r\n{value}\r\nget {key}\r\n",
                f"STORED\r\nVALUE {key} 0 {len(value)}\r\n{value}\r\nEND\r\n",
            )

        self.converse(exchange(f"key-{client}-{i}", value_of(i)) for i in range(count))


class Redis(Server):
    """Debian links it to a shared jemalloc."""

    def command(self):
        return [need("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]

    def store_and_check(self, client, count=300):
        def exchange(key, value):
            return f"SET {key} {value}\r\nGET {key}\r\n", f"+OK\r\n${len(value)}\r\n{value}\r\n"

        self.converse(exchange(f"key-{client}-{i}", value_of(i)) for i in range(count))


class Nginx(Server):
    """A master and two workers, which answer with the request's path."""

    def command(self):
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; worker_processes 2; pid nginx.pid; events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path temporary;" for kind in kinds)}
                server {{ listen 127.0.0.1:{self.port}; return 200 $uri; }}
            }}""")
        return [need("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def store_and_check(self, client, count=300):
        http = HTTPConnection("127.0.0.1", self.port)
        with self.connect() as http.sock:
            for i in range(count):
                path = f"/{client}/{value_of(i)[:500]}"
                http.request("GET", path)
                assert http.getresponse().read() == path.encode()


class Postgres(Server):
    """It refuses to run as root, so root runs it as nobody. As nobody can't enter pytest's folders,
    it has a folder of its own, `folder`, whose profiles are copied to the test's at the end."""

    STOP = signal.SIGINT

    def __init__(self, folder, prefix=(), env=None):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
        self.programs = installed[-1].parent if installed else missing("postgresql")
        self.results = folder
        own = Path(tempfile.mkdtemp())
        user = {}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(own, nobody.pw_uid, nobody.pw_gid)
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        initdb = [self.programs / "initdb", "--no-sync", "--no-locale", "-U", "test", "data"]
        made = execute(initdb, cwd=own, **user)
        assert made.returncode == 0, made.stderr
        super().__init__(own, prefix, env, **user)

    def command(self):
        address = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        return [self.programs / "postgres", "-D", "data", "-F", *address]

    def stop(self):
        try:
            super().stop()
            for profile in self.folder.rglob("heapthr.out.*"):
                shutil.copy(profile, self.results)
        finally:
            shutil.rmtree(self.folder)

    def session(self):
        """A psql, and so one backend, for `ask`. Use it in `with`."""
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "test", "-d", "postgres"]
        self.wait_for(lambda: execute([self.programs / "pg_isready", *address]).returncode == 0)
        return subprocess.Popen(
            [self.programs / "psql", "-qAtX", "-v", "ON_ERROR_STOP=1", *address],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    @staticmethod
    def ask(session, statements):
        """The one line that the statements print."""
        print(statements, file=session.stdin, flush=True)
        return session.stdout.readline().strip()

    def store_and_check(self, client, count=300, session=None):
        if not session:
            with self.session() as own:
                return self.store_and_check(client, count, own)
        statements = f"""
            create temporary table rows_{client} as
                select i, repeat('x', i) as body from generate_series(1, {count}) i;
            select sum(length(body)) from (select body from rows_{client} order by 1) sorted;
            drop table rows_{client};"""
        assert self.ask(session, statements) == str(count * (count + 1) // 2)
