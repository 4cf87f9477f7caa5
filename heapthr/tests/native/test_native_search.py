"""The native leak search: the program notices nothing, and the allocator keeps no block alive.

recording/test_leaks.py checks its classes and roots."""

import os
import re
import signal
import socket
import threading
import time
from pathlib import Path

import pytest
from attaching import Program, attach, attached, attached_program
from controlled import control
from harness import TIMEOUT_S, Figures, build, execute, need, profile, report, tool_command
from servers import Redis

pytestmark = [pytest.mark.native_only, pytest.mark.slow]

LARGE = 4 << 20
ALLOCATORS = ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"]


def run(folder, scenario, *options, **keywords):
    program = build("native_search.c")
    return profile(folder, "--leak-check=yes", *options, program, scenario, **keywords)


def notes_of(figures):
    return {note["kind"]: note["text"] for note in figures["notes"]}


def status_field(pid, name):
    return re.search(rf"{name}:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_free_chunks_and_the_allocators_lists_are_no_roots(tmp_path, allocator):
    figures = run(tmp_path, "free_chunks", env={"LD_PRELOAD": allocator}).figures()
    assert figures.sum_in("lose", "lost_blocks") == 1 + 2 * 4096
    # tcmalloc does lose the first MallocExtension, which has one word.
    its_own = 8 if "tcmalloc" in allocator else 0
    assert figures["totals"]["lost_bytes"] == 1000 + 2 * 4096 * 24 + its_own


def test_memory_that_the_program_took_with_sbrk_is_a_root(tmp_path):
    assert run(tmp_path, "in_own_break").figures().sum_in("take", "reachable_bytes") == 101


def test_threads_in_the_middle_of_calls_make_no_block_look_lost(tmp_path):
    stderr = run(tmp_path, "busy").stderr
    if "search-unsettled" not in notes_of(Figures(next(tmp_path.glob("heapthr.out.*")))):
        found = [int(size.replace(",", "")) for size in re.findall(r"ly lost: ([\d,]+)", stderr)]
        assert found[0::3] == [1000] * 21
        assert found[1::3] == [0] * 21


def test_a_child_keeps_the_stacks_of_the_threads_that_it_has_lost(tmp_path):
    files = run(tmp_path, "forked").files
    assert len(files) == 2
    for figures in map(Figures, files):
        [entry] = [entry for entry in figures["kept"] if entry["bytes"] == 10]
        assert (entry["root"]["kind"], entry["root"]["thread"]) == ("stack", 2)


@pytest.mark.parametrize("ending", ["_exit", "quick_exit"])
def test_an_abrupt_exit_has_a_search(tmp_path, ending):
    assert run(tmp_path, ending, status=3).figures()["totals"]["lost_bytes"] == 1000


@pytest.mark.parametrize(
    ("ending", "status", "cause"),
    [("signal", -signal.SIGTERM, "by a signal"), ("raw", 3, "by a raw system call")],
)
def test_a_note_says_why_an_end_had_no_search(tmp_path, ending, status, cause):
    figures = run(tmp_path, ending, status=status).figures()
    assert cause in notes_of(figures)["no-final-search"]
    assert figures.sum_in("lose", "live_bytes") == 1000
    assert figures["totals"].get("lost_bytes") is None


def test_a_program_with_a_debugger_gets_its_profile_and_a_note(tmp_path):
    figures = run(tmp_path, "traced").figures()
    for kind in ("no-search", "no-final-search"):
        assert f"process {os.getpid()} is tracing" in notes_of(figures)[kind]
    assert figures.sum_in("lose", "live_bytes") == 1000


def test_a_program_that_may_not_be_traced_gets_its_profile_and_a_note(tmp_path):
    powerless = [need("setpriv"), "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    command = tool_command("--leak-check=yes", build("native_search.c"), "not_dumpable")
    assert execute([*powerless, *command], cwd=tmp_path).returncode == 0
    figures = Figures(next(tmp_path.glob("heapthr.out.*")))
    for kind in ("no-search", "no-final-search"):
        assert "may not trace" in notes_of(figures)[kind]
    assert figures.sum_in("lose", "live_bytes") == 1000


def test_sampling_and_attaching_refuse_a_search(tmp_path):
    figures = profile(tmp_path, "--sample", build("native_search.c"), "request").figures()
    assert "under --sample" in notes_of(figures)["no-search"]
    with Program(attached_program()) as program:
        assert "older blocks" in attach(tmp_path, program.pid, "--leak-check=yes").stderr
        with attached(tmp_path, program.pid):
            assert "older blocks" in control("leak-check", program.pid, status=1)
    [file] = tmp_path.glob(f"heapthr.out.{program.pid}*")
    assert "Start the program with heapthr --native" in report("--metric=lost", file, status=2)


@pytest.mark.parametrize("call", ["epoll_wait", "recv", "write", "sigtimedwait"])
def test_a_blocked_call_is_restarted_or_completed(tmp_path, call):
    ours, theirs = socket.socketpair()
    command = tool_command("-q", attached_program(), call)
    with ours, theirs, Program(*command, stdin=theirs, cwd=tmp_path) as program:
        ours.settimeout(TIMEOUT_S)
        theirs.close()
        if call == "recv":
            ours.sendall(b"x" * 1000)
        for _ in range(2):
            while status_field(program.pid, "State") != "S":
                time.sleep(0.001)
            assert "still reachable" in control("leak-check", program.pid)
        if call == "sigtimedwait":
            program.send_signal(signal.SIGUSR1)
        elif call == "write":
            assert ours.makefile("rb").read() == (bytes(range(251)) * (LARGE // 250))[:LARGE]
        else:
            ours.sendall(b"x" * (LARGE - 1000 if call == "recv" else 1))
        program.finish()


def test_no_signal_is_lost(tmp_path):
    with Program(*tool_command("-q", attached_program(), "signals"), cwd=tmp_path) as program:
        answers = []
        searcher = threading.Thread(
            target=lambda: answers.extend(control("leak-check", program.pid) for _ in range(3))
        )
        searcher.start()
        while searcher.is_alive():
            program.send_signal(signal.SIGRTMIN)
            assert program.stdout.readline() == "ok\n"
        assert ["still reachable" in answer for answer in answers] == [True] * 3
        program.finish(by_signal=True)


def test_the_program_outlives_a_collector_that_is_killed_in_a_search(tmp_path):
    command = tool_command("-q", build("native_search.c"), "large")
    with Program(*command, cwd=tmp_path) as program:
        while (collector := int(status_field(program.pid, "TracerPid"))) == 0:
            if program.poll() is not None:
                pytest.skip("the search was over before this test got a processor")
        os.kill(collector, signal.SIGKILL)
        program.finish()


def test_redis_is_searched_while_it_serves(tmp_path):
    with Redis(tmp_path, tool_command("--leak-check=yes")) as server:
        server.store_and_check(0)
        client = threading.Thread(target=server.store_and_check, args=(1, 3000))
        client.start()
        control("leak-check", server.pid, "serving")
        client.join()
        server.store_and_check(2)
    for figures in (Figures(server.file, "--at=serving"), Figures(server.file)):
        totals = figures["totals"]
        kept = totals["reachable_bytes"] + totals["possibly_lost_bytes"]
        assert totals["lost_bytes"] + kept == totals["live_bytes"]
        assert totals["lost_bytes"] < totals["live_bytes"] / 100
        assert any(entry["root"]["name"] == "server" for entry in figures["possibly_kept"])
