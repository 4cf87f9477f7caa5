"""HEAPTHR_LABEL and heapthr.label(), and what the reports make of labels."""

import csv
import io
from xml.etree import ElementTree

import pytest
from harness import NATIVE, PROGRAMS, Figures, build, execute, is_native, need, profile, report

pytestmark = pytest.mark.both_recorders
ODD = '<b>a;b\n"ü\udcff'


@pytest.fixture
def run(tmp_path):
    return profile(tmp_path, build("labelled.c"))


def by_label(figures, counter="live_bytes"):
    sums = {}
    for site in figures.sites_in("take"):
        sums[site["label"]] = sums.get(site["label"], 0) + site[counter]
    return sums


def test_each_block_has_its_threads_label_and_an_unchanged_stack(run):
    figures = run.figures()
    assert by_label(figures) == {
        "acme/get": 20_500,
        "globex/get": 40_000,
        ODD: 80_000,
        None: 2 * (80_000 + 160_000) + 4000,
    }
    assert len({str(site["frames"]) for site in figures.sites_in("take", 1)}) <= 2
    assert {len(site["frames"]) for site in figures.sites_in("take", 1)} == {2}

    assert by_label(run.figures("--label=*/get", "--metric=allocs"), "allocs") == {
        "acme/get": 3,
        "globex/get": 2,
    }
    window = run.figures("--from=first", "--to=second", "--by=label", "--label=globex/*")
    assert [
        (group["name"], group["live_bytes"]) for group in window["groups"] if group["live_bytes"]
    ] == [("globex/get", 20_000)]
    report("--label=acme/get", "--fail-if=total:live>20500", run.file)
    report("--label=acme/get", "--fail-if=total:live>20499", run.file, status=1)
    assert "Did you mean 'acme/get'?" in report("--label=acme/gte", run.file, status=2)


def test_a_label_may_be_a_temporary_of_cxx(tmp_path):
    figures = profile(tmp_path, build("temporary_label.cpp")).figures()
    assert by_label(figures) == {"a tenant with a long name/get": 100}


def test_a_label_stays_text_in_every_format(run):
    folded = report("--format=folded", "--metric=live", run.file).splitlines()
    assert sum(line.endswith(";[globex/get];main;take 40000") for line in folded) == 1
    [odd] = [line for line in folded if line.endswith(" 80000")]
    assert odd.count(";") == 3
    picture = ElementTree.fromstring(report("--format=svg", run.file))
    assert any(text.startswith("[<b>a;b") for text in picture.itertext())
    rows = csv.DictReader(io.StringIO(report("--format=csv", run.file)))
    assert [row["live_bytes"] for row in rows if row["label"] == "globex/get"] == ["40000"]
    assert '\n"ü' not in report("--by=label", run.file)


@pytest.mark.slow
@pytest.mark.valgrind_only("one profile is enough for the viewer")
def test_pprof_selects_by_label(run):
    report("--format=pprof", "--metric=live", "-o", run.folder / "p.pb.gz", run.file)
    command = [need("go"), "tool", "pprof", "-top", "-unit=B", "-tagfocus=label=globex/get"]
    assert "accounting for 40000B" in execute([*command, run.folder / "p.pb.gz"]).stdout


def test_labels_past_the_limit_share_one_and_a_diff_keeps_them_apart(run, tmp_path):
    (tmp_path / "more").mkdir()
    more = profile(tmp_path / "more", build("labelled.c"), "1500")
    assert "over 1000 different labels" in more.stderr
    # Four labels come before the numbered ones.
    assert by_label(more.figures(), "allocs")["(other labels)"] == 1500 - (1000 - 4)
    gained = by_label(more.figures(f"--diff={run.file}"))
    assert (gained["request 5"], gained.get("acme/get", 0)) == (7, 0)


def test_a_profile_without_labels_says_how_to_get_them(tmp_path):
    run = profile(tmp_path, need("true"))
    assert "HEAPTHR_LABEL" in report("--by=label", run.file, status=2)


@pytest.mark.slow
def test_a_python_label_stays_with_its_task(tmp_path):
    launcher = [*NATIVE[: 1 + is_native()], "--heapthr-out-file=out"]
    script = PROGRAMS / "python_labels.py"
    done = execute([*launcher, f"--python={need('python3')}", "-S", script], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    found = {}
    for site in Figures(tmp_path / "out")["sites"]:
        if site["live_bytes"] >= 50_000 and site["frames"][0]["file"] == str(script):
            found[site["label"]] = found.get(site["label"], 0) + site["live_bytes"] // 10_000
    assert found == {"acme": 4 * 10, "globex": 4 * 20, "shared": 2 * 5, None: 2 * 7 + 8}
