"""The text report: what it says, and how it sits in a terminal."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest
from harness import PRINT
from synthetic import Synthetic, figures, section, show, words

# isort: split
from report.formats.text.page import width_of
from report.symbols import cxx

MIB = 1 << 20


@pytest.fixture(autouse=True)
def no_given_width(monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)


def test_a_tree_forks_at_callers_and_sums_what_is_small(tmp_path):
    made = Synthetic()
    app = made.thread("app")
    made.held(app, "grow a.c:1 < load a.c:2 < main a.c:3", 600)
    made.held(app, "grow a.c:1 < save a.c:4 < main a.c:5", 300)
    made.held(app, "", 93)
    made.held(app, "tiny < main", 4)
    made.held(app, "tinier < main", 3)
    file = made.write(tmp_path)
    assert section(show(file), "Call trees").splitlines() == [
        "",
        "   100%      1000 B  thread 1 app (LWP 1000)",
        "  90.0%       900 B  |- grow  a.c:1",
        "  60.0%       600 B  |  |- load  a.c:2",
        "                     |  |  main  a.c:3",
        "  30.0%       300 B  |  `- save  a.c:4",
        "                     |     main  a.c:5",
        "   9.3%        93 B  |- (no frames)",
        "   0.7%         7 B  `- in 2 smaller places",
    ]
    assert "tinier" in show(file, "--threshold=0")
    assert "save" not in show(file, "--threshold=40%")


def test_a_long_stack_is_folded_but_keeps_its_script_and_its_cut(tmp_path):
    made = Synthetic()
    frames = [f"native{depth}" for depth in range(3000)]
    frames[1500] = made.frame("load_table", "job.py", 12, path=None, kind=2)
    made.held(made.thread("app"), [*frames, made.frame("(stack cut)", path=None, kind=3)], 100)
    file = made.write(tmp_path)
    text = show(file)
    assert "load_table  job.py:12" in text and "(stack cut)  raise --num-callers" in text
    assert "100 B 100% 1 load_table (job.py:12)" in words(section(text, "By line"))
    assert "100% of these bytes have a cut stack" in words(text)
    assert "native700" not in text and "native700" in show(file, "--full-stacks")


def test_the_graph_tells_threads_apart_and_keeps_a_spike(tmp_path):
    made = Synthetic()
    steady, spiky = made.thread("steady"), made.thread("spiky")
    made.held(steady, "hold", 4 * MIB)
    made.held(spiky, "burst", 8 * MIB)
    made.timeline({steady: [4 * MIB] * 500, spiky: [8 * MIB * (i == 251) for i in range(500)]})
    *rows, _, _, legend = section(show(made.write(tmp_path)), "Live heap").splitlines()
    assert words(legend) == "# 2 spiky o 1 steady"
    assert rows[0].startswith("  12.0 MiB |")
    assert [row.count("#") for row in rows] == [0] * 4 + [1] * 8
    assert [row.count("o") for row in rows] == [1] * 4 + [0] * 4 + [66] * 4


def crowd(folder):
    made = Synthetic(command=["./server", "--flag=" + "x" * 200], features=["lifetimes"])
    main = made.thread("server")
    made.held(main, f"{'日本語' * 40} {'long/' * 30}{'name' * 30}.c:1 < main", MIB, type="T" * 200)
    made.held(made.thread("日本語のスレッド" * 9), "other", MIB)
    pool = [made.thread(f"pool-7-worker-{index}", start_function="work") for index in range(200)]
    for thread in pool:
        site = made.held(thread, "buffer w.c:3 < work w.c:9", 1024, 824 if thread == 90 else 1)
        made.add("lifetimes", site=site, bucket=1, blocks=1, bytes=5)
        made.handoff(thread, main, 2, 512)
    made.timeline({thread: [1000, 5000, 0] for thread in [main, 1, *pool]})
    return made.write(folder)


def test_two_hundred_workers_read_as_one_pool_with_its_outlier(tmp_path):
    file = crowd(tmp_path)
    text = show(file)
    assert len(text.splitlines()) < 65
    assert "pool-7-worker-* (200 threads) 1023 KiB" in words(section(text, "Threads"))
    assert "91 1090 pool-7-worker-88 824 KiB" in words(section(text, "Threads"))
    assert "(200 threads) 1 server 100 KiB 400" in words(section(text, "Handoffs"))
    assert section(show(file, "--by=thread"), "Threads").count("pool-7-worker-") == 200


@pytest.mark.parametrize("columns", [40, 80, 140])
def test_every_line_fits_the_width(tmp_path, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    file = crowd(tmp_path)
    for option in ("--metric=peak", "--by=line", "--by=type", "--by=size", "--by=lifetime"):
        assert max(map(width_of, show(file, option).splitlines())) <= columns, option


def in_terminal(file, **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **environment}
    with (
        subprocess.Popen([*PRINT, file], stdout=theirs, env=environment),
        open(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        try:
            while block := screen.read(4096):
                shown += block
        except OSError:  # How Linux tells that the other side has closed.
            pass
    return shown.decode()


def test_colour_is_for_terminals_only(tmp_path):
    file = crowd(tmp_path)
    assert "\x1b" not in show(file) + in_terminal(file, NO_COLOR="1")
    shown = in_terminal(file)
    assert "\x1b[1mThreads" in shown
    assert max(map(width_of, re.sub(r"\x1b\[\d+m", "", shown).splitlines())) <= 60


def test_notes_checkpoints_shared_rows_and_stripped_objects_are_told(tmp_path):
    made = Synthetic(reason="checkpoint", time_us=3_500_000)
    made.note("partial", "Collection was off for a while.")
    made.held(made.thread("job", lwp=None, threads=90_000), [made.frame(None, offset=0x1234)], 10)
    file = made.write(tmp_path)
    for option in ("--metric=peak", "--by=size", "--snapshots"):
        text = words(show(file, option))
        assert "checkpoint, written 3.5 s into the run" in text and "Collection was off" in text
        assert "90,000 threads are counted in 1 shared row" in text
        assert "no name, in /bin/app" in text and "--debug-dir" in text
    assert "app+0x1234" in show(file)


def test_what_is_kept_names_its_root_and_the_way(tmp_path):
    made = Synthetic(features=["leak-check"])
    app, loader = made.thread("app"), made.thread("loader")
    table = made.held(app, "Cache::insert(Key const&) c.cpp:4", 64, reachable_bytes=64)
    images = made.held(
        loader, "decode d.cpp:8", MIB, 413, reachable_bytes=412 * MIB, lost_bytes=MIB, lost_blocks=1
    )
    cache = made.add("roots", kind="global", name="image_cache")
    made.add("kept", site=images, root=cache, via=table, blocks=412, bytes=412 * MIB)
    made.add("kept", site=table, root=made.add("roots", kind="tls", thread=app), blocks=1, bytes=64)
    file = made.write(tmp_path)
    text = show(file)
    assert (
        "412 MiB from thread 2 `loader`, kept by the global `image_cache`,"
        " through blocks from `Cache::insert`"
    ) in text
    assert "64 B from thread 1 `app`, kept by the thread-local storage of thread 1 `app`\n" in text
    assert "1.00 MiB 1 2 loader decode (d.cpp:8)" in words(section(text, "Lost"))
    [kept] = figures(file, "--thread=loader")["kept"]
    assert (kept["root"]["name"], kept["via"], kept["blocks"]) == (
        "image_cache",
        "Cache::insert",
        412,
    )


def test_mapped_and_resident_are_metrics(tmp_path):
    made = Synthetic(features=["resident"])
    made.site(made.thread("app"), "arena", mapped_bytes=1 << 30, resident_bytes=10 * MIB)
    file = made.write(tmp_path)
    assert "100% 1.00 GiB `- arena" in words(show(file, "--metric=mapped"))
    assert "100% 10.0 MiB `- arena" in words(show(file, "--metric=resident"))


def test_a_mapping_that_is_gone_at_the_end_is_pointed_to(tmp_path):
    made = Synthetic()
    made.snapshot(None, 1_250_000, {made.site(made.thread("app"), "arena"): {"mapped_bytes": MIB}})
    file = made.write(tmp_path)
    assert "See --at=1.250s, which has 1.00 MiB" in words(show(file, "--metric=mapped"))
    assert "`- arena" in show(file, "--metric=mapped", "--at=1.250s")


STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("parse.part.0", "parse.part.0"),
        ("Cache::insert(Key const&, int) const", "Cache::insert"),
        (f"{STRING}::reserve(unsigned long)", "std::string::reserve"),
        ("void std::vector<A, std::allocator<A> >::grow<A>(A&&)", "std::vector<A>::grow<A>"),
        (f"Table<{STRING}, {STRING}, int>::add[abi:cxx11](int) [clone .cold]", "Table<...>::add"),
        ("(anonymous namespace)::load(void (*)(int))", "load"),
        ("run(int)::{lambda(char*)#2}::operator()(char*) const", "run()::{lambda#2}::operator()"),
        ("bool operator< <A>(A const&, A const&)", "operator< <A>"),
        ("std::ostream& operator<<(std::ostream&, A)", "operator<<"),
        ("A::operator new[](unsigned long)", "A::operator new[]"),
        ("A::operator unsigned long() const", "A::operator unsigned long"),
        ("<alloc::vec::Vec<T> as core::clone::Clone>::clone", None),
        ("Outer.<locals>.inner", None),
        ("(below main)", None),
        ("broken<(::", None),
    ],
)
def test_names_are_shortened(name, short):
    assert cxx.shorten(name) == (short or name)


def test_full_names_and_the_library_s_layers_are_there_when_asked_for(tmp_path):
    made = Synthetic()
    layer = made.frame("allocate", "/usr/include/c++/12/bits/new_allocator.h", 137, kind=1)
    made.held(made.thread("app"), [layer, made.frame("Cache::put(Key const&)", "src/c.cpp", 4)], 9)
    file = made.write(tmp_path)
    assert "`- Cache::put  c.cpp:4" in show(file)
    assert "`- Cache::put(Key const&)  src/c.cpp:4" in show(file, "--full-names")
    assert "`- allocate  new_allocator.h:137 (inlined)" in show(file, "--full-stacks")
