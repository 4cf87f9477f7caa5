# SPDX-License-Identifier: GPL-2.0-or-later
"""Sends one command to a process, by the way that its recorder takes."""

from __future__ import annotations

import socket

from ..errors import ReportError
from . import collector, reach, vgdb
from . import process as processes


def send(pid: int, command: str, wait_s: float | None) -> str:
    process = reach.once_started(pid)
    if not process.is_native:
        return vgdb.call(pid, command, wait_s)
    try:
        return vgdb.unless_failed(collector.ask(process, command, wait_s or vgdb.BUSY_S))
    except socket.timeout:
        raise vgdb.Unanswered(
            f"the collector of process {pid} did not answer in time: try a longer --wait."
        ) from None
    except ReportError:
        if vgdb.has_ended(pid):
            raise processes.Ended.before_answering(pid) from None
        raise
