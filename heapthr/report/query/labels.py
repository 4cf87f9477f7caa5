# SPDX-License-Identifier: GPL-2.0-or-later
"""Labels, by which a program says on whose behalf it allocates: choosing them, and naming them."""

from __future__ import annotations

import fnmatch
from collections import Counter
from collections.abc import Iterable, Sequence

from ..errors import ReportError, suggest
from ..profile.model import Profile
from ..symbols.names import printable

NONE = "(no label)"
_HOW = "A program sets them with HEAPTHR_LABEL, or in Python with heapthr.label()"


def shown(label: str | None) -> str:
    return NONE if label is None else printable(label)


def _matches(pattern: str, label: str | None) -> bool:
    text = NONE if label is None else label
    return text == pattern or (label is not None and fnmatch.fnmatchcase(label, pattern))


def check(patterns: Sequence[str], by_label: bool, profiles: Sequence[Profile]) -> None:
    """Refuses a --label that matches nothing, and --by=label where there are none."""
    if not (patterns or by_label):
        return
    known = {label for profile in profiles for label in profile.texts("sites", "label")}
    if not any(known):
        raise ReportError(f"{profiles[0].name} has no labels. {_HOW}.")
    for pattern in patterns:
        if not any(_matches(pattern, label) for label in known):
            hint = printable(suggest(pattern, sorted(filter(None, known))))
            raise ReportError(f"--label={pattern} matches no label in {profiles[0].name}. {hint}")


def chosen(patterns: Sequence[str], profile: Profile) -> list[bool]:
    """For each site, whether any pattern matches its label."""
    labels = profile.texts("sites", "label")
    wanted = {label for label in set(labels) if any(_matches(p, label) for p in patterns)}
    return [label in wanted for label in labels]


def ranked(amounts: Iterable[tuple[str | None, int]]) -> list[tuple[str | None, int]]:
    """The labels whose amounts add up to a gain, the largest first."""
    sums: Counter[str | None] = Counter()
    for label, amount in amounts:
        sums[label] += amount
    return [(label, amount) for label, amount in sums.most_common() if amount > 0]


def leading(shares: Sequence[tuple[str | None, int]]) -> str | None:
    """The label that has most of what was `ranked`, if any has."""
    total = sum(amount for _, amount in shares)
    return shares[0][0] if shares and 2 * shares[0][1] > total else None


def naming(shares: Sequence[tuple[str | None, int]]) -> str:
    """Printable, for what was `ranked`: `acme`, `acme (71%)` or `12 labels`; empty if none."""
    if not any(label for label, _ in shares):
        return ""
    total, (first, amount) = sum(amount for _, amount in shares), shares[0]
    if 20 * amount >= 19 * total:
        return shown(first)
    if 2 * amount > total:
        return f"{shown(first)} ({amount / total:.0%})"
    return f"{len(shares):,} labels"
