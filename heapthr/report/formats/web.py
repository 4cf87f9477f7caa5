# SPDX-License-Identifier: GPL-2.0-or-later
"""The files in web/, which the HTML page and the SVG picture embed."""

from __future__ import annotations

from pathlib import Path

from ..errors import ReportError

FOLDER = Path(__file__).resolve().parent.parent / "web"


def read(name: str) -> str:
    try:
        return (FOLDER / name).read_text(encoding="utf-8")
    except OSError as error:
        if name.startswith("vendor/"):
            raise ReportError(
                f"--format=html needs uPlot and d3-flame-graph, but {FOLDER / name} is missing."
                " Run heapthr/report/web/fetch-libraries.sh in the source (it needs npm) and"
                " install again, or build from a release tarball. --format=svg needs no library."
            ) from None
        raise ReportError(f"can't read {FOLDER / name}: {error.strerror}. Install again.") from None
