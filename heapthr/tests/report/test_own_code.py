"""Which frames count as the user's own, and what follows: lines, thread pools and diffs."""

import pytest
from synthetic import Synthetic, figures

INLINED, INTERPRETED, CUT = 1, 2, 3
NUMPY = "/venv/lib/python3.12/site-packages/numpy/core/numeric.py"
LAUNCHER = "libstdc++.so.6+0xd4490"


def charged(tmp_path, made, by="function"):
    return [group["name"] for group in figures(made.write(tmp_path), f"--by={by}")["groups"]]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([NUMPY, "/usr/lib/python3.12/functools.py", "/srv/app.py", "/srv/main.py"], "app.py"),
        (["<frozen importlib._bootstrap>", "/usr/lib/python3/dist-packages/a.py", "b.py"], "b.py"),
        (["/usr/lib/python3.12/json/decoder.py", NUMPY, "/venv/bin/tool"], "numeric.py"),
        (["/usr/lib/python3.12/json/decoder.py", "/usr/local/bin/tool"], "tool"),
        (["/usr/lib/python3.12/json/decoder.py", "<frozen runpy>"], "decoder.py"),
    ],
)
def test_python_s_lines_are_the_user_s_if_the_stack_has_any(tmp_path, files, expected):
    made = Synthetic()
    pushed = [made.frame("<module>", file, 7, None, kind=INTERPRETED) for file in files]
    made.held(made.thread("app"), ["PyMem_Malloc", *pushed], 100)
    assert charged(tmp_path, made, "line") == [f"<module> ({expected}:7)"]


def test_the_recorder_decides_which_objects_are_the_runtime(tmp_path):
    def entry(**decision):
        made = Synthetic()
        made.thread("app")
        start = made.frame("launch", path="/lib/libother.so", **decision)
        made.held(made.thread("app", start_function="launch"), ["work", start], 100)
        return figures(made.write(tmp_path))["threads"][1]["entry_function"]

    assert (entry(runtime=1), entry(runtime=0), entry()) == ("work", "launch", "launch")


@pytest.mark.parametrize(
    ("size", "header", "noted"),
    [(10, {}, True), (9, {}, False), (9, {"unnamed_note_percent": 9}, True)],
)
def test_unnamed_code_gets_a_note_from_the_recorder_s_threshold(tmp_path, size, header, noted):
    made = Synthetic(**header)
    thread = made.thread("app")
    made.held(thread, [made.frame("strdup", path="/lib/libc.so.6"), made.frame(None)], size)
    made.held(thread, "named", 100 - size)
    assert ("unnamed" in [n["kind"] for n in figures(made.write(tmp_path))["notes"]]) == noted


def threads_of(stacks, start=LAUNCHER):
    """A profile with a thread for each (frames below the library's launcher, bytes)."""
    made = Synthetic()
    made.thread("app", start_function="main")
    launcher = made.frame(None, path="/lib/libstdc++.so.6", offset=0xD44A2)
    for frames, size in stacks:
        stack = [made.frame(*f) if isinstance(f, tuple) else f for f in frames]
        cut = any(isinstance(f, tuple) and f[-1] == CUT for f in frames)
        made.held(made.thread("app", start_function=start), stack + [launcher] * (not cut), size)
    return made


def entries(tmp_path, made):
    return [thread["entry_function"] for thread in figures(made.write(tmp_path))["threads"][1:]]


def test_a_closure_that_runs_several_tasks_is_the_entry_function(tmp_path):
    closure = "Pool::start()::{lambda()#1}::operator()() const"
    made = threads_of([(["task_a()", closure], 1), (["task_b()", closure], 1)])
    assert entries(tmp_path, made) == [closure] * 2


def test_python_s_threads_enter_at_their_target(tmp_path):
    def python(function, file):
        return function, file, 1, None, None, INTERPRETED

    run = python("Thread.run", "/usr/lib/python3.12/threading.py")
    start = python("Thread._bootstrap", "/usr/lib/python3.12/threading.py")
    worker = python("_worker", "/usr/lib/python3.12/concurrent/futures/thread.py")
    stacks = [[python("poll", "app.py"), run], [python("Indexer.run", "app.py")]]
    stacks += [[python(task, "app.py"), worker, run] for task in ("resize", "upload")]
    stacks += [[python("WeakSet.add", "/usr/lib/python3.12/_weakrefset.py")]]
    made = threads_of([(["PyMem_Malloc", *s, start], 1) for s in stacks], "pythread_wrapper")
    expected = ["poll", "Indexer.run", "_worker", "_worker", "pythread_wrapper"]
    assert entries(tmp_path, made) == expected


def test_a_diff_keeps_thread_pools_apart_even_if_one_build_inlined_the_entry(tmp_path):
    inlined = ("serve", "a.cpp", 1, "/bin/app", None, INLINED)
    base = threads_of([(["index()"], 100), ([inlined], 10)]).write(tmp_path, "base")
    new = threads_of([(["net::serve(int)"], 15)] * 2 + [(["index()"], 70)]).write(tmp_path)
    found = figures(new, f"--diff={base}")["threads"][1:]
    changes = {thread["entry_function"]: thread["peak_bytes"] for thread in found}
    assert changes == {"net::serve(int)": 20, "index()": -30}


def test_a_diff_matches_by_start_function_where_one_side_has_no_entry(tmp_path):
    cut = ("(stack cut)", None, None, None, None, CUT)
    base = threads_of([(["grow()", cut], 100)] * 2).write(tmp_path, "base")
    new = threads_of([(["grow()", "serve()"], 100), (["grow()", "index()"], 105)]).write(tmp_path)
    assert [t["peak_bytes"] for t in figures(new, f"--diff={base}")["threads"]] == [0, 5]
