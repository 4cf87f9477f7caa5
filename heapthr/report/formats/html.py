# SPDX-License-Identifier: GPL-2.0-or-later
"""One HTML file that opens offline: the page in web/, its libraries, and the data as JSON.

The page's content security policy lets it fetch nothing, and run no script but these two.
"""

from __future__ import annotations

import base64
import hashlib
import json
from html import escape
from string import Template
from typing import TextIO

from ..query.view import View
from ..symbols import names
from . import refusals, web
from .html_data import PageData

MOST_DATA_BYTES = 12_000_000  # With the libraries and a mail's base64, this stays under 20 MB.

# The files of web/core/, each after those that it needs while it loads.
_CORE = "data format widgets sections state threads selection table breakdown"
_CORE += " paths site_names instants margins"
# The files of web/sections/, from the top of the page down.
_SECTIONS = "head bar timeline growing kept resident kernel processes threads labels flame sites"
_SECTIONS += " handoffs leaks types histograms"


def _script() -> str:
    """All share the names in core/. A section is a block, so its own names stay private."""
    core = [web.read(f"core/{name}.js") for name in _CORE.split()]
    sections = ["{\n" + web.read(f"sections/{name}.js") + "}\n" for name in _SECTIONS.split()]
    return "\n".join(['"use strict";', *core, *sections, web.read("main.js")])


def _data(view: View) -> str:
    page, detail = PageData(view), 1.0
    while True:
        # With no < in it, nothing in the data can end its element or start a comment.
        text = json.dumps(page.build(detail), separators=(",", ":")).replace("<", "\\u003c")
        if len(text) <= MOST_DATA_BYTES or detail < 0.01:
            return text
        detail *= 0.7 * MOST_DATA_BYTES / len(text)


def _permit(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def write(view: View, out: TextIO) -> None:
    refusals.grouping(view, "thread", "type", "size", "lifetime")
    refusals.threshold(view)
    libraries = web.read("vendor/libraries.js")
    script = _script()
    header = view.profile.header
    program = names.printable(names.program_name(view.profile))
    page = Template(web.read("page.html")).substitute(
        title=escape(f"{program} ({header.pid}) - heapthr"),
        hashes=f"{_permit(libraries)} {_permit(script)}",
        style=web.read("vendor/libraries.css") + web.read("page.css"),
        licences=escape(web.read("vendor/LICENSES.txt")),
        libraries=libraries,
        script=script,
        data=_data(view),
    )
    out.write(page)
