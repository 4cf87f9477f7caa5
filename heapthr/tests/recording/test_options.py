"""Bad options are refused before the program runs, and an empty profile says why it is."""

import pytest
from harness import build, profile, report

pytestmark = pytest.mark.both_recorders


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ("--separate-threads=maybe", "auto|yes|no"),
        ("--separate-threads=", "auto|yes|no"),
        ("--leak-check=ful", "no|summary|yes|full"),
        ("--snapshot-interval=10", "500ms"),
        ("--snapshot-interval=-1s", "500ms"),
        ("--max-thread-rows=0", "between"),
        ("--log-allocs=log --log-min-size=lots", "64K"),
        ("--log-min-size=1K", "--log-allocs"),
        ("--alloc-fn=", "empty"),
        ("--pages-as-heap=yes --leak-check=yes", "--pages-as-heap"),
        ("--heapthr-out-file=no/such/folder/out", "no/such/folder"),
        ("--no-such-option=1", "--no-such-option"),
    ],
)
def test_bad_option_is_refused_at_start(tmp_path, options, hint):
    done = profile(tmp_path, *options.split(), "/bin/echo", "ran", status=1)
    assert done.stdout == ""
    assert hint in done.stderr


@pytest.mark.valgrind_only("the native recorder refuses it")
def test_static_program_is_named_as_the_cause_and_pages_are_a_way_out(tmp_path):
    program = build("accounting.c", "-static")
    done = profile(tmp_path, program, "peak_is_the_first_maximum")
    assert "statically linked" in " ".join(done.stderr.split())
    assert "statically linked" in " ".join(report(done.file).split())
    assert "statically linked" in report("--fail-if=peak>1M", done.file, status=2)
    done.file.unlink()
    paged = profile(tmp_path, "--pages-as-heap=yes", program, "peak_is_the_first_maximum")
    assert paged.figures()["totals"]["peak_bytes"] >= 1_000_000


def test_program_that_never_allocates(tmp_path):
    done = profile(tmp_path, build("accounting.c"), status=2)
    assert "Saw no allocation" in done.stderr
    assert "--trace-children=yes" in done.stderr
