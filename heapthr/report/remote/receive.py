# SPDX-License-Identifier: GPL-2.0-or-later
"""`heapthr_control receive`: stores the profiles that `--out-socket` sends.

A connection carries one profile. The sender closes its side after the last byte, and gets one line
back: `ok` or `error: REASON`. Nothing that it sends becomes part of a file's name but numbers.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import mmap
import os
import shutil
import signal
import socket
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .. import units
from ..errors import ReportError

DEFAULT_PORT = 7155
_FIRST_LINE = b"# callgrind format\n"
_RECORD = b"\n#ht "
_BLOCK_BYTES = 1 << 20
_LONGEST_HEADER_BYTES = 16 << 20
_MOST_CONNECTIONS = 32
# A sender has this long, and earns a second more with each so many bytes.
_PATIENCE_S = 60
_BYTES_THAT_EARN_A_SECOND = 10_000
_DISK_LEFT_FREE_BYTES = 16 << 20


class _RefusalError(Exception):
    """Why a connection's bytes are not stored."""


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65535):
        raise argparse.ArgumentTypeError(f"'{text}' is not PORT or ADDRESS:PORT, like 0.0.0.0:7155")
    return host.strip("[]") or "127.0.0.1", int(port)


def _size(text: str) -> int:
    size = units.parse_size(text)
    if size == 0:
        raise argparse.ArgumentTypeError("a size of 0 would refuse every profile")
    return size


def positive_number(text: str) -> int:
    """The argparse type of a count or a pid."""
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "address",
        nargs="?",
        type=_address,
        default=str(DEFAULT_PORT),
        metavar="[ADDRESS:]PORT",
        help="where to listen; port 0 takes a free one [127.0.0.1:%(default)s]",
    )
    add("--dir", type=Path, default=".", help="where to store profiles [%(default)s]")
    for option, kind, default, metavar, text in [
        ("--max-size", _size, "1G", "SIZE", "refuse a larger profile"),
        ("--max-total", _size, "10G", "SIZE", "store no more than this in all"),
        ("--max-files", positive_number, "1000", "N", "store the profiles of no more processes"),
    ]:
        add(option, type=kind, default=default, metavar=metavar, help=f"{text} [%(default)s]")


@dataclass(frozen=True)
class _Write:
    pid: int
    start_unix_us: int
    time_us: int


def _record_at(content: mmap.mmap, start: int, kind: str) -> tuple[dict[str, Any], int]:
    """The record whose line starts after `start`, and where that line ends."""
    end = content.find(b"\n", start + 1, start + _LONGEST_HEADER_BYTES) if start >= 0 else -1
    with contextlib.suppress(ValueError, RecursionError):
        record = json.loads(content[start + len(_RECORD) : end]) if end >= 0 else None
        if isinstance(record, dict) and record.get("record") == kind:
            return record, end
    raise _RefusalError(f"the profile is cut or damaged: it has no {kind} record")


def _examine(file: IO[bytes]) -> _Write:
    """Refuses all but a whole profile."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        first, last = content.find(_RECORD, 0), content.rfind(_RECORD, 0)
        header, _ = _record_at(content, first, "header")
        end, end_of_line = _record_at(content, last, "end")
        before_end, at = 0, first
        while at < last:
            before_end, at = before_end + 1, content.find(_RECORD, at + 1)
        if end.get("records") != before_end or end_of_line != len(content) - 1:
            raise _RefusalError("the profile is damaged: its end record doesn't match it")
    numbers: list[Any] = [header.get(key) for key in ("pid", "start_unix_us", "time_us")]
    if not all(type(number) is int and 0 <= number < 2**63 for number in numbers):
        raise _RefusalError("the profile is damaged: its header lacks a pid or a time")
    return _Write(*numbers)


class _Store:
    """The folder, with one file for each process. Its limits count what is still arriving."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._lock = threading.Lock()
        self._bytes = 0
        self._files: dict[str, tuple[int, int]] = {}  # the size and time of the latest write
        self._arriving: set[str] = set()
        mask = os.umask(0)
        os.umask(mask)
        self._mode = 0o644 & ~mask

    def _claim(self, more: int, held: int) -> None:
        if held + more > self._options.max_size:
            raise _RefusalError("the profile is larger than the receiver's --max-size")
        if shutil.disk_usage(self._options.dir).free < more + _DISK_LEFT_FREE_BYTES:
            raise _RefusalError("the receiver's disk is full")
        with self._lock:
            if self._bytes + more > self._options.max_total:
                raise _RefusalError("the receiver has reached its --max-total")
            self._bytes += more

    def _keep(self, temporary: str, size: int, host: str, write: _Write) -> tuple[Path, int]:
        """The file's path, and how many claimed bytes that frees."""
        name = f"heapthr.out.{write.pid}-{host.replace(':', '_')}-{write.start_unix_us}"
        path: Path = self._options.dir / name
        with self._lock:
            if name not in self._files and len(self._files) >= self._options.max_files:
                raise _RefusalError("the receiver has reached its --max-files")
            old_size, old_time_us = self._files.get(name, (0, 0))
            if write.time_us < old_time_us:
                return path, size
            os.chmod(temporary, self._mode)
            os.replace(temporary, path)
            self._files[name] = (size, write.time_us)
        return path, old_size

    def take(self, connection: socket.socket, host: str) -> tuple[Path, int]:
        """Stores what the connection carries. Gives the file's path and size."""
        descriptor, temporary = tempfile.mkstemp(".tmp", ".heapthr-", self._options.dir)
        self._arriving.add(temporary)
        size = released = 0
        try:
            with open(descriptor, "w+b") as file:
                start, opening = time.monotonic(), b""
                while block := connection.recv(_BLOCK_BYTES):
                    opening += block[: len(_FIRST_LINE) - len(opening)]
                    if not _FIRST_LINE.startswith(opening):
                        raise _RefusalError("that is not a profile")
                    if time.monotonic() - start > _PATIENCE_S + size / _BYTES_THAT_EARN_A_SECOND:
                        raise _RefusalError("the profile arrives too slowly")
                    self._claim(len(block), size)
                    size = released = size + len(block)
                    file.write(block)
                file.flush()
                if size == 0:
                    raise _RefusalError("nothing was sent")
                write = _examine(file)
            path, released = self._keep(temporary, size, host, write)
            return path, size
        finally:
            Path(temporary).unlink(missing_ok=True)
            self._arriving.discard(temporary)
            with self._lock:
                self._bytes -= released

    def drop_arriving(self) -> None:
        for temporary in self._arriving.copy():
            Path(temporary).unlink(missing_ok=True)


def _say(line: str) -> None:
    """One write for each line, since threads share the output. Its reader may have left."""
    with contextlib.suppress(OSError):
        os.write(1, os.fsencode(line + "\n"))


def _refuse(connection: socket.socket, host: str, reason: str) -> None:
    _say(f"refused a profile from {host}: {reason}")
    with contextlib.suppress(OSError):
        connection.sendall(f"error: {reason}\n".encode())


def _serve(connection: socket.socket, host: str, store: _Store, seats: threading.Semaphore) -> None:
    with connection:
        try:
            path, size = store.take(connection, host)
        except _RefusalError as refusal:
            _refuse(connection, host, str(refusal))
        except OSError as error:
            _refuse(connection, host, error.strerror or "the sender has stalled")
        else:
            _say(f"stored {path} ({size:,} bytes)")
            with contextlib.suppress(OSError):
                connection.sendall(b"ok\n")
        finally:
            seats.release()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "Unknown address"
        raise ReportError(
            f"can't listen on {host} port {port}: {cause}. Give another [ADDRESS:]PORT."
        ) from None


def run(options: argparse.Namespace) -> int:
    """Serves until it is interrupted or terminated."""
    try:
        options.dir.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=options.dir).close()
    except OSError as error:
        raise ReportError(
            f"can't store profiles in {options.dir}: {error.strerror}. Give another --dir."
        ) from None
    store, seats = _Store(options), threading.Semaphore(_MOST_CONNECTIONS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _listen(*options.address) as listener, contextlib.suppress(KeyboardInterrupt):
        host, port = listener.getsockname()[:2]
        _say(f"listening on {f'[{host}]' if ':' in host else host}:{port}")
        listener.settimeout(1)  # Python misses a signal that comes just before it blocks.
        while True:
            try:
                connection, (host, *_) = listener.accept()
            except (ConnectionError, socket.timeout):
                continue
            connection.settimeout(_PATIENCE_S)
            if seats.acquire(blocking=False):
                arguments = (connection, host, store, seats)
                threading.Thread(target=_serve, args=arguments, daemon=True).start()
            else:
                with connection:
                    _refuse(connection, host, "the receiver has too many connections")
    store.drop_arriving()
    return 0
