"""A C file that the build's lists lack would be left out of the tool."""

import re

from harness import SOURCE


def test_the_lists_hold_exactly_the_sources():
    listed = re.findall(r"^\t(\S+)", (SOURCE / "sources.am").read_text(), re.MULTILINE)
    paths = [path.relative_to(SOURCE) for path in SOURCE.rglob("*.c")]
    present = [str(path) for path in paths if path.parts[0] not in ("tests", "bench", "examples")]
    assert set(listed) == set(present), "run heapthr/scripts/sources.sh update"
