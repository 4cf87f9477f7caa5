# SPDX-License-Identifier: GPL-2.0-or-later
"""The one way to refuse a call or a file: a line that names the cause and the way out."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

# Words whose nearest spelling is not their meaning.
_MEANT = {
    **dict.fromkeys(("leak", "leaks", "leaked"), "lost"),
    **dict.fromkeys(("flame", "flamegraph"), "svg"),
    "rss": "resident",
    "collapsed": "folded",
}


class ReportError(Exception):
    """Ends heapthr_print with its message and exit status 2."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows a mistyped word: the nearest right one, or else the choices."""
    choices = list(dict.fromkeys(known))
    folded = {choice.lower(): choice for choice in choices}
    typed = word.lower()[:200]
    typed = _MEANT[typed] if _MEANT.get(typed) in folded else typed
    nearest = difflib.get_close_matches(typed, folded, n=1) or [
        choice for choice in folded if typed and (typed in choice or choice in typed.split("_"))
    ]
    if nearest:
        return f"Did you mean '{folded[nearest[0]]}'?"
    more = f" and {len(choices) - 12} more" if len(choices) > 12 else ""
    return f"Choose from: {', '.join(choices[:12])}{more}."
