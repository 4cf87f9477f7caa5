"""A file that the build's lists lack would be left out of the tool or of an install."""

import re

import pytest
from harness import SOURCE

NOT_BUILT = {"tests", "bench", "examples", "docs", "man"}
WAY_OUT = "run heapthr/scripts/sources.sh update"


def listed():
    text = (SOURCE / "sources.am").read_text()
    return set(re.findall(r"^\t(\S+\.\w+)", text, re.MULTILINE))


@pytest.mark.parametrize("suffix", ["c", "py", "js", "css", "html"])
def test_the_lists_hold_exactly_the_sources(suffix):
    paths = [path.relative_to(SOURCE) for path in SOURCE.rglob(f"*.{suffix}")]
    present = {
        str(path) for path in paths if path.parts[0] not in NOT_BUILT and "vendor" not in path.parts
    }
    assert {name for name in listed() if name.endswith(f".{suffix}")} == present, WAY_OUT
