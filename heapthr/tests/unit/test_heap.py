"""The allocator: alone, against a naive reference and at its edges; and inside the tool."""

import re

import pytest
from harness import SOURCE, TESTS, build, execute, need, profile

UNIT = TESTS / "unit"
LIMIT_CASES = re.findall(r"^ +CASE\((\w+)\)", (UNIT / "heap_limits.c").read_text(), re.MULTILINE)
MIB_IN_KIB = 1024


def build_sanitized(folder, name):
    program = folder / name
    sources = [
        UNIT / f"{name}.c",
        UNIT / "port_libc.c",
        SOURCE / "native" / "collector" / "port.c",
        *sorted((SOURCE / "tool" / "heap").glob("*.c")),
    ]
    flags = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags.append("-Wl,--wrap=ht_discard")
    done = execute([need("gcc"), *flags, "-I", SOURCE, *sources, "-o", program])
    assert done.returncode == 0, done.stderr
    return program


def test_random_calls_match_a_naive_reference(tmp_path):
    program = build_sanitized(tmp_path, "heap_random")
    for seed in (0, 3, 5, 6):
        done = execute([program, seed, 30000])
        assert done.returncode == 0, f"seed {seed}: {done.stderr}"


def test_edges(tmp_path):
    program = build_sanitized(tmp_path, "heap_limits")
    assert LIMIT_CASES
    for case in LIMIT_CASES:
        done = execute([program, case])
        assert done.returncode == 0, f"{case}: {done.stderr}"


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    """The program ends well only if its guard pages, code, stacks and holes came to no harm."""
    run = profile(tmp_path_factory.mktemp("heap"), build("heap_memory.c"), "fill")
    return {name: int(figure) for name, figure in map(str.split, run.stdout.splitlines())}


def test_untouched_blocks_cost_almost_nothing(costs):
    assert costs["untouched"] < 8 * MIB_IN_KIB


def test_small_blocks_cost_no_more_than_with_glibc(costs):
    assert 1000000 * 96 <= costs["small"] * 1024 <= 1000000 * 112


def test_freed_memory_serves_another_class(costs):
    assert costs["other_class"] < 1.2 * costs["small"]


def test_idle_memory_goes_back_to_the_system(costs):
    assert costs["all_freed"] < 32 * MIB_IN_KIB


def test_program_outlives_a_full_address_space(costs):
    assert costs["filled"] > 64
