# SPDX-License-Identifier: GPL-2.0-or-later
"""Sends one command to the native recorder's collector. native/collector/control.h has the
protocol."""

from __future__ import annotations

import os
import socket
import struct

from ..errors import ReportError
from .process import Process, user_name

_CREDENTIALS = struct.Struct("iII")
_MESSAGE_BYTES = 1 << 18


def ask(process: Process, command: str, wait_s: float | None) -> str:
    """Raises socket.timeout if there is no answer in `wait_s`."""
    for name in process.control_sockets:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
            link.settimeout(wait_s)
            try:
                link.connect("\0" + name)
            except ConnectionRefusedError:
                continue
            peer = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
            # Anyone can open a socket of such a name.
            if _CREDENTIALS.unpack(peer)[1] in (0, os.geteuid(), *process.users):
                return _exchange(process, link, command)
    raise ReportError(f"no collector of its own user or root listens for process {process.pid}.")


def _exchange(process: Process, link: socket.socket, command: str) -> str:
    try:
        link.send(os.fsencode(command))
        answer, files, _, _ = socket.recv_fds(link, _MESSAGE_BYTES, 1)
    except ConnectionError:
        answer, files = b"", []
    for descriptor in files:
        with open(descriptor, "rb") as file:
            file.seek(0)
            answer = file.read()
    if answer:
        return answer.decode(errors="surrogateescape")
    if os.geteuid() != 0 and set(process.users) != {os.geteuid()}:
        owner = user_name(process.users.saved)
        raise ReportError(
            f"process {process.pid} belongs to {owner}: call it as {owner} or as root."
        )
    raise ReportError(f"the collector of process {process.pid} gave no answer.")
