# SPDX-License-Identifier: GPL-2.0-or-later
"""The type of each site's blocks, where it is certain."""

from __future__ import annotations

from collections.abc import Sequence

from .profile import Profile


def of_sites(profile: Profile, source_dirs: Sequence[str]) -> list[str | None]:
    return profile.texts("sites", "type")
