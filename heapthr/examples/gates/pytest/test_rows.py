# SPDX-License-Identifier: GPL-2.0-or-later
# mypy: ignore-errors
"""Three tests that free all they allocate. The first owns the process's peak."""

import pytest


def load(mebibytes):
    return bytearray(mebibytes << 20)


@pytest.mark.heap_limit("40M")
def test_load_all():
    assert load(32)[-1] == 0


@pytest.mark.heap_limit("10M")
def test_sort_one():
    assert load(9)[-1] == 0


def test_load_none():
    assert not load(0)
