"""heapthr_print's --alloc-fn and --ignore-fn give what the same options give while recording."""

from collections import Counter

import pytest
from harness import build, profile, profile_once

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]


def stacks(figures):
    found = Counter()
    for site in figures["sites"]:
        if 100 <= site["allocated_bytes"] <= 107:
            stack = tuple((frame["function"], frame["line"]) for frame in site["frames"])
            found[stack] += site["allocated_bytes"]
    return found


@pytest.fixture
def unfiltered(recorder, tmp_path_factory):
    return profile_once(recorder, tmp_path_factory, build("wrappers.cpp"))


@pytest.mark.parametrize(
    "options",
    [
        ["--alloc-fn=x*", "--alloc-fn=pool::take(unsigned long)"],
        ["--alloc-fn=xstrdup", "--alloc-fn=pool::grow", "--alloc-fn=zalloc"],
        ["--alloc-fn=xmalloc", "--ignore-fn=n?isy"],
        ["--ignore-fn=pool::take"],
        ["--ignore-fn=parse", "--alloc-fn=take"],
        ["--alloc-fn=*"],
    ],
    ids=" ".join,
)
def test_filtering_afterwards_equals_filtering_while_recording(tmp_path, unfiltered, options):
    recorded = stacks(profile(tmp_path, *options, build("wrappers.cpp")).figures())
    assert stacks(unfiltered.figures(*options)) == recorded != stacks(unfiltered.figures())
