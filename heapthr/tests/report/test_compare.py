"""--diff and --fail-if."""

import pytest
from harness import build, profile
from synthetic import Synthetic, call, figures, refusal, show


def two_builds(folder):
    """The newer has other lines, folders, offsets, thread numbers and pool size; one site grew."""
    files = []
    for shift, workers, cache in ((0, 2, 1000), (7, 4, 1600)):
        made = Synthetic(command=[f"./app-{shift}"])
        main = made.thread(f"app-{shift}", start_function="main")
        if shift:
            made.held(made.thread("logger"), "log", 5)
        pool = [made.thread("worker", start_function="work") for _ in range(workers)]
        if not shift:
            made.held(made.thread("worker", start_function="purge"), "purge", 70)
        for thread in pool:
            made.held(
                thread, f"read.part.{shift} /b{shift}/a.c:{10 + shift} < work", 8, 40 // workers
            )
        library = made.frame(
            None, path=f"/lib/libz.so.1.{shift}", offset=64 + shift, build_id=f"{shift}"
        )
        made.held(main, [library, "main"], 300)
        made.held(main, f"insert a.c:{20 + shift} < main", 100, cache // 100)
        made.handoff(pool[-1], main, 1 + shift, 8 + 8 * shift)
        files.append(made.write(folder, f"build-{shift}"))
    return files


def test_a_diff_sees_through_a_rebuild(tmp_path):
    base, new = two_builds(tmp_path)
    found = figures(new, f"--diff={base}")
    sites = [
        (s["frames"][0]["function"], s["frames"][0]["line"], s["peak_bytes"])
        for s in found["sites"]
    ]
    assert sites == [("insert", 27, 600), ("purge", None, -70), ("log", None, 5)]
    threads = [
        (t["name"], t["start_function"], t["threads"], t["live_bytes"]) for t in found["threads"]
    ]
    assert threads == [
        ("app-7", "main", 1, 600),
        ("logger", None, 1, 5),
        ("worker", "work", 4, 0),
        ("worker", "purge", 1, -70),
    ]
    assert len({thread["number"] for thread in found["threads"]}) == 4
    assert found["handoffs"] == [{"from": 3, "to": 1, "blocks": 7, "bytes": 56}]
    text = show(new, f"--diff={base}")
    assert "+600 B" in text and "-70 B" in text and f"against {base}" in " ".join(text.split())


def test_a_call_that_one_build_inlines_still_matches(tmp_path):
    files = []
    for name, kind in (("Cache::insert(Key const&)", 0), ("insert", 1)):
        made = Synthetic()
        made.held(made.thread("app"), [made.frame(name, "cache.h", 7, kind=kind), "main"], 100)
        files.append(made.write(tmp_path, f"build-{kind}"))
    assert figures(files[1], f"--diff={files[0]}")["sites"] == []


def test_threads_match_by_name_when_one_build_is_stripped(tmp_path):
    files = []
    for start in ("work", None):
        made = Synthetic()
        made.held(made.thread("app", start_function=start and "main"), "setup", 1)
        made.held(made.thread("app", start_function=start), "fill", 100)
        files.append(made.write(tmp_path, f"build-{start}"))
    found = figures(files[1], f"--diff={files[0]}")
    assert [(thread["number"], thread["live_bytes"]) for thread in found["threads"]] == [
        (1, 0),
        (2, 0),
    ]


def test_a_member_of_a_pool_selects_the_pool_in_a_diff(tmp_path):
    base, new = two_builds(tmp_path)
    [pool] = figures(new, f"--diff={base}", "--thread=5")["threads"]
    assert (pool["threads"], pool["allocs"]) == (4, 0)
    assert figures(new, f"--diff={base}", "--thread=worker")["totals"]["live_bytes"] == -70


def test_a_real_rebuild_with_shifted_lines_differs_by_nothing(tmp_path):
    source = """#include <stdlib.h>
        void* volatile kept;
        __attribute__((noinline)) void fill(int n) { while (n--) kept = malloc(100); }
        int main(int words, char** word) { (void)word; fill(10 * words); }
        """
    files = []
    for name, text, words in (
        ("old", source, []),
        ("new", "\n" * 9 + source, []),
        ("new", "\n" * 9 + source, ["x"]),
    ):
        folder = tmp_path / str(len(files))
        folder.mkdir()
        (folder / f"{name}.c").write_text(text)
        files.append(profile(folder, build(folder / f"{name}.c"), *words).file)
    same = figures(files[1], f"--diff={files[0]}")
    assert same["sites"] == [] and not any(same["totals"].values())
    [site] = figures(files[2], f"--diff={files[0]}")["sites"]
    assert (site["frames"][0]["line"], site["allocs"], site["live_bytes"]) == (12, 10, 1000)


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    made = Synthetic()
    made.held(made.thread("app"), "setup a.c:3 < main", 1 << 20, 32)
    made.held(made.thread("loader"), "decode b.c:9 < load", 1 << 20, 64)
    return made.write(tmp_path_factory.mktemp("gate"))


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ("thread-peak>64M", 0),
        ("thread-peak>=64M", 1),
        ("thread-peak > 64 MiB", 0),
        ("thread-peak>64mb", 0),
        ("live>67,108,863", 1),
        ("live>67,108,864", 0),
        ("live>0.0625g", 0),
        ("live>0.0624g", 1),
        ("total:live>64M", 1),
        ("total:live>96M", 0),
        ("total:allocs>0.095k", 1),
        ("total:allocs>0.096k", 0),
    ],
)
def test_limits_as_people_type_them(gated, limit, status):
    assert call(gated, f"--fail-if={limit}").status == status


def test_a_broken_limit_names_the_thread_and_site_and_keeps_the_report(gated):
    done = call(gated, "--format=json", "--fail-if=live>1G", "--fail-if=thread-peak>40M")
    assert done.status == 1 and done.data.decode() == show(gated, "--format=json")
    assert "thread 2 loader (LWP 1001): 64.0 MiB = 67,108,864 bytes" in done.stderr
    assert "decode (b.c:9) < load" in done.stderr
    assert "setup" not in done.stderr and "live>1G" not in done.stderr
    assert call(gated, "--thread=app", "--fail-if=thread-peak>40M").status == 0


@pytest.mark.parametrize("old_start", ["work", "app+0x1200", "libstdc++.so.6.0.28+0xd1000"])
def test_a_thread_whose_start_has_no_symbol_matches_by_name(tmp_path, old_start):
    files = []
    for name, start, size in (("base", old_start, 100), ("new", "app+0x1280", 130)):
        made = Synthetic()
        made.thread("app")
        made.held(made.thread("worker", start_function=start), "grow", size)
        files.append(made.write(tmp_path, name))
    threads = figures(files[1], f"--diff={files[0]}")["threads"]
    assert [t["live_bytes"] for t in threads if t["name"] == "worker"] == [30]


def test_a_pass_on_a_checkpoint_says_so_when_the_report_goes_unread(tmp_path):
    made = Synthetic(reason="checkpoint")
    made.held(made.thread("app"), "setup", 10)
    done = call(made.write(tmp_path), "--fail-if=live>10", "-o", "/dev/null")
    assert done.status == 0 and "This is a checkpoint" in done.stderr


def test_a_limit_on_a_diff_is_on_growth(tmp_path):
    base, new = two_builds(tmp_path)
    assert call(new, f"--diff={base}", "--fail-if=total:live>534").status == 1
    assert call(new, f"--diff={base}", "--fail-if=total:live>535").status == 0
    assert call(base, f"--diff={new}", "--fail-if=total:live>0").status == 0


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("live", "Quote it"),
        ("lvie>1", "Did you mean 'live'?"),
        ("live>1,5M", "not a size"),
        ("live>-1", "not a size"),
        ("allocs>1MiB", "not a count"),
        ("lost>0", "--leak-check=yes"),
    ],
)
def test_a_limit_that_cannot_be_judged_never_passes(gated, limit, words):
    assert words in refusal(gated, f"--fail-if={limit}")


def test_numbered_workers_are_compared_as_their_sum(tmp_path):
    def run(folder, sizes):
        folder.mkdir()
        made = Synthetic()
        made.thread("app")
        for number, size in enumerate(sizes):
            made.held(made.thread(f"worker-{number}"), "work w.c:1", size)
        return made.write(folder)

    base = run(tmp_path / "base", [900, 10, 10])
    found = figures(run(tmp_path / "new", [20, 20, 900]), f"--diff={base}")["threads"]
    assert [(t["name"], t["live_bytes"]) for t in found] == [("app", 0), ("worker-*", 20)]
