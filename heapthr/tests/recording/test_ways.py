"""Which member keeps a block, and by which way. The programs' sources give the answers."""

import shutil
from collections import Counter

import pytest
from harness import PROGRAMS, SOURCE, Figures, build, execute, need, profile, report
from records import Records

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]


def members_by_size(figures, kind="kept"):
    """For each size of buffer, its bytes by the members on the way."""
    found = {}
    for entry in figures[kind]:
        site = figures["sites"][entry["site"]]
        if "buffer<" in str(site["frames"][0]["function"]):
            way = tuple(step["member"] for step in entry["path"])
            found.setdefault(site["block_size"], Counter())[way] += entry["bytes"]
    return found


@pytest.mark.parametrize(
    "compiling",
    [("g++", "-O2"), ("g++", "-O0")],
    ids=" ".join,
)
def test_members_on_the_way_are_named(tmp_path, compiling):
    compiler, *flags = compiling
    run = profile(tmp_path, "--leak-check=yes", build("kept_ways.cpp", *flags, compiler=compiler))
    figures = run.figures()
    assert members_by_size(figures) == {
        10000: {("audit_", None, "buffer"): 900 * 10000, ("cache_", None, "buffer"): 100 * 10000},
        1001: {("open_", "buffer"): 50 * 1001},
        1002: {("slots_[]",): 100 * 1002},
        1003: {("nested_.pool", "inherited"): 1003},
        1004: {("nested_.pool", "idle", None, "buffer"): 40 * 1004},
        1005: {("nested_.pool", "chain", "payload"): 5000 * 1005},
    }
    assert members_by_size(figures, "possibly_kept") == {1006: {("middle_", "payload"): 1006}}
    for kind, counter in (("kept", "reachable_bytes"), ("possibly_kept", "possibly_lost_bytes")):
        assert sum(entry["bytes"] for entry in figures[kind]) == figures["totals"][counter]
    assert {entry["root"]["name"] for entry in figures["possibly_kept"]} == {"server"}
    text = " ".join(report(run.file).split())
    assert "kept by `server.audit_`, through map nodes from main (kept_ways.cpp:" in text
    assert "and `buffer` of `Session` from session (kept_ways.cpp:" in text
    # A list of 5,000 nodes from 30 stacks, and arrays of 100 and 40, need no row for each.
    assert len(Records(run.file).table("ways")) < 100


def test_offsets_stand_in_until_the_right_build_is_found(tmp_path):
    program = shutil.copy(build("kept_ways.cpp", "-O2", compiler="g++"), tmp_path)
    run = profile(tmp_path, "--leak-check=yes", program)
    (tmp_path / "symbols").mkdir()
    shutil.move(program, tmp_path / "symbols")
    shutil.copy(build("labelled.c"), program)

    # Two hash tables of 56 bytes, a tree of 48, and 100 slots of 16 come before `nested_`.
    offset = 2 * 56 + 48 + 100 * 16 + 8
    [entry] = [entry for entry in run.figures()["kept"] if entry["bytes"] == 1003]
    assert [(step["member"], step["offset"]) for step in entry["path"]] == [
        (None, offset),
        (None, 0),
    ]
    assert f"kept by the global `server` at offset {offset}" in entry["text"]
    named = run.figures(f"--debug-dir={tmp_path / 'symbols'}")
    assert members_by_size(named)[1003] == {("nested_.pool", "inherited"): 1003}


def test_a_rust_table_has_its_root(tmp_path):
    done = execute(
        [need("rustc"), "-O", "-g", PROGRAMS / "kept_table.rs", "-o", tmp_path / "table"]
    )
    assert done.returncode == 0, done.stderr
    run = profile(tmp_path, "--leak-check=yes", "./table")
    assert "still reachable or possibly lost, and from where" in report(run.file)
    entries = run.figures()["possibly_kept"]
    assert all("TABLE" in entry["root"]["name"] for entry in entries)
    assert sum(entry["blocks"] for entry in entries) == 100 + 1


def test_a_python_attribute_is_reached_through_the_lines_that_made_it(tmp_path, recorder):
    script = PROGRAMS / "python_kept.py"
    launcher = [SOURCE / "scripts" / "heapthr", "--leak-check=yes", "--heapthr-out-file=out"]
    launcher += ["--native"] if recorder == "native" else []
    done = execute([*launcher, f"--python={need('python3')}", "-S", script], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    figures = Figures(tmp_path / "out")
    entry = max(figures["kept"] + figures["possibly_kept"], key=lambda entry: entry["bytes"])
    assert entry["bytes"] >= 1000 * 10_000
    lines = [n for n, text in enumerate(script.read_text().splitlines(), 1) if "  # " in text]
    origins = [f"<module> (python_kept.py:{line})" for line in lines]
    assert [step["origin"] for step in entry["path"][-2:]] == origins


def test_the_default_report_leads_to_the_member_the_label_and_the_moment(tmp_path):
    run = profile(tmp_path, "--leak-check=yes", build(SOURCE / "examples" / "tenants.cpp", "-O2"))
    text = " ".join(report(run.file).split())
    growing, kept = text.partition("Growing sites")[2].split("Kept", 1)
    assert "globex/report render (tenants.cpp:" in growing
    # A ninth of the 18,000 audited requests, with 4,000 bytes each; the cache has a few of them too.
    first = kept.partition(" blocks allocated ")
    assert (
        "from 4 threads `worker`, kept by the stack of thread 1 `tenants`, through `audit_` of `Server`"
        in first[0]
    )
    assert 2000 - 70 <= int(first[0].split()[-1].replace(",", "")) <= 2000
    assert first[2].startswith("for globex/report in render")
