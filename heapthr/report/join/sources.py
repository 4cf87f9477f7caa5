# SPDX-License-Identifier: GPL-2.0-or-later
"""From the names on a command line to the latest write of each image.

A folder holds what users leave there: logs, reports, copies, and several writes of one process.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from .. import progress, units
from ..errors import ReportError
from ..profile import reader
from ..profile.model import Profile
from .catalog import Catalog
from .image import Identity, Image, identity

_DRAFT = re.compile(r"\.heapthr-\d+-[0-9a-f]{8}\.tmp$")  # A write that is under way, or was killed.
_PROFILE_NAME = re.compile(r"heapthr\.out(\.\d+)+(\.(gz|xz|zst|bz2|zip))?$")


class Sources:
    def __init__(self, paths: Sequence[str]) -> None:
        self.name = paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"
        self.catalog = Catalog()
        self.foreign: list[str] = []  # Files that are no profiles.
        self.unread: list[str] = []  # Why each file that may be a profile can't be read.
        self.files: list[str] = []  # All that hold a profile.
        self.superseded = 0  # Copies, and earlier writes.
        self.only: Profile | None = None  # The whole profile, if there is just one image.
        self._images: dict[Identity, Image] = {}
        files = [file for path in paths for file in _files(path)]
        for done, file in enumerate(files):
            with progress.within(f"reading {len(files):,} files", done, len(files)):
                self._read(file)
        if not self._images:
            raise ReportError(self.unread[0] if self.unread else self._why_none(paths))
        self.images = list(self._images.values())

    def _read(self, file: str) -> None:
        try:
            profile = reader.read(file)
        except ReportError as error:
            # An empty or packed file with a profile's name stands for a process that is missing.
            named_as_one = _PROFILE_NAME.search(os.path.basename(file))
            if isinstance(error, reader.NoProfileError) and not named_as_one:
                self.foreign.append(file)
            else:
                self.unread.append(str(error))
            return
        self.files.append(file)
        key = identity(profile)
        known = self._images.get(key)
        self.superseded += known is not None
        if known is None or _recency(profile) > _recency(known):
            self._images[key] = Image(profile, self.catalog)
            self.only = profile if len(self._images) == 1 else None

    def _why_none(self, paths: Sequence[str]) -> str:
        text = f"there is no heapthr profile in {self.name}"
        text += f", only {units.plural(len(self.foreign), 'other file')}" * bool(self.foreign)
        inner = [e.path for p in paths if os.path.isdir(p) for e in os.scandir(p) if e.is_dir()]
        return f"{text}." + (f" Subfolders, such as {min(inner)}, are not read." if inner else "")


def _recency(source: Profile | Image) -> tuple[int, bool]:
    return source.header.time_us, source.header.reason in ("exit", "signal")


def _files(path: str) -> list[str]:
    """In a folder, only regular files: reading a pipe would wait, and take its reader's data."""
    if path == "-":
        return [path]
    try:
        if not os.path.isdir(path):
            os.stat(path)
            return [path]
        with os.scandir(path) as entries:
            return sorted(e.path for e in entries if e.is_file() and not _DRAFT.search(e.name))
    except OSError as error:
        raise ReportError(f"can't read {path}: {error.strerror}") from None
