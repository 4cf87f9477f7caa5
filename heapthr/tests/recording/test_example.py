"""The manual's example gives the figures that its source implies, as a 64- and a 32-bit program."""

import os
import platform
from pathlib import Path

import pytest
from harness import SOURCE, build, missing, profile, report

pytestmark = pytest.mark.both_recorders

EXAMPLE = SOURCE / "examples" / "uploads.c"


def flags_for_32_bits():
    library = Path(os.environ["HEAPTHR_LIB"])
    if platform.machine() != "x86_64" or not (library / "vgpreload_core-x86-linux.so").exists():
        pytest.skip("this Valgrind has no 32-bit x86 platform")
    if not (library / "heapthr-x86-linux").exists():
        missing("a build of the tool for x86, which takes gcc's multilib package")
    return ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"]


def test_report_blames_the_encoder(tmp_path):
    assert_encoder_is_blamed(profile(tmp_path, build(EXAMPLE)))


@pytest.mark.valgrind_only("32-bit programs")
def test_report_blames_the_encoder_on_x86(tmp_path):
    assert_encoder_is_blamed(profile(tmp_path, build(EXAMPLE, *flags_for_32_bits())))


def assert_encoder_is_blamed(run):
    assert run.stdout == "stored 1800 uploads, rejected 200\n"

    figures = run.figures()
    receiver, encoder, indexer = map(figures.thread, ["receiver", "encoder", "indexer"])
    assert (encoder["live_blocks"], encoder["live_bytes"]) == (200, 200 * 16384)
    assert (receiver["allocs"], receiver["live_bytes"]) == (2000, 0)
    assert (indexer["live_bytes"], indexer["thread_peak_bytes"]) == (0, 1024 * 1024)
    handoff = {"from": receiver["number"], "to": encoder["number"]}
    assert figures["handoffs"] == [{**handoff, "blocks": 2000, "bytes": 2000 * 8192}]

    [leak] = [site for site in figures.sites_in("buffer_new") if site["live_bytes"]]
    assert [frame["function"] for frame in leak["frames"][:3]] == [
        "buffer_new",
        "encode",
        "encoder",
    ]
    lines = EXAMPLE.read_text().splitlines()
    line = 1 + lines.index("   char* hex = buffer_new(ENCODED_BYTES);")
    assert f"uploads.c:{line}" in report(run.file)
