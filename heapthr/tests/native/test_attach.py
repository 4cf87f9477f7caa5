"""heapthr --attach: what it records, and that the program notices nothing."""

import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from attaching import HEAPTHR, Program, attach, attached, attached_program, churn
from controlled import control, status_of
from harness import PRINT, TIMEOUT_S, Figures, build, execute, missing, need, report

LARGE = 4 << 20
READS = ("epoll_wait", "poll", "select", "read", "recv")
SLEEPS = ("nanosleep", "sem_timedwait")


def lwps_by_name(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return {(task / "comm").read_text().strip(): int(task.name) for task in tasks}


def assert_attaches(folder, pid):
    done = attach(folder, pid)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "flags",
    [(), ("-Wl,-z,now", "-fno-plt"), ("-no-pie", "-fno-pie"), ("-ljemalloc",)],
    ids=["lazy", "now", "no-pie", "jemalloc"],
)
def test_records_what_comes_after(tmp_path, flags):
    with Program(attached_program(*flags)) as program:
        program.ask("grow")
        with attached(tmp_path, program.pid) as recording:
            assert [program.ask(word) for word in ["grow", "load", "patched"]] == [
                "ok",
                "ok",
                "yes",
            ]
        assert program.ask("patched") == "no"
        lwps = lwps_by_name(program.pid)
        program.finish()
    figures = recording.figures()
    assert figures["header"]["attached"] is True
    assert {thread["name"]: thread["lwp"] for thread in figures["threads"]} == lwps
    assert figures.sum_in("grow", "live_bytes", figures.thread("worker")["number"]) == 100_000
    assert figures.sum_in("plugin_start", "live_bytes") == 777
    assert figures.sum_in("plugin_call", "live_bytes") == 888


def profile_of(folder, *command):
    with Program(*command) as program:
        assert_attaches(folder, program.pid)
    return folder / f"heapthr.out.{program.pid}"


def test_the_command_of_a_server_that_has_set_a_title_is_that_title(tmp_path):
    file = profile_of(tmp_path, attached_program(), "titled")
    assert Figures(file)["header"]["command"] == ["shop: /run/socket"]
    name = attached_program().name[:15]  # The kernel keeps no more of it.
    assert f"<title>{name} (" in report("--format=html", file)
    trace = report("--format=trace", file)
    assert re.findall(r'"process_name".*?"name": "(.*?)"', trace) == [name]


def test_the_command_keeps_its_empty_arguments(tmp_path):
    command = [str(attached_program()), "serve", "", "", "--save", ""]
    assert Figures(profile_of(tmp_path, *command))["header"]["command"] == command


@pytest.mark.slow
def test_older_blocks_are_no_bad_frees_and_reports_say_what_they_cover(tmp_path):
    with Program(attached_program()) as program, attached(tmp_path, program.pid) as recording:
        program.ask("grow")
        program.finish()
        recording.wait(TIMEOUT_S)
    assert [note["kind"] for note in recording.figures()["notes"]] == ["attached"]
    assert "invalid" not in recording.summary.lower()
    texts = [recording.summary, recording.file.read_text(errors="replace").split("events:")[0]]
    for form in ("text", "json", "csv", "folded", "svg", "callgrind", "massif", "pprof", "trace"):
        done = execute([*PRINT, f"--format={form}", recording.file])
        texts.append(done.stdout + done.stderr)
    texts.append(execute([*PRINT, "--by=line", recording.file, f"--diff={recording.file}"]).stdout)
    for text in texts:
        assert "Older blocks are not counted" in " ".join(re.sub(r"==\d+==", "", text).split())


@pytest.mark.slow
def test_heapthr_control_works_meanwhile(tmp_path):
    with Program(attached_program()) as program, attached(tmp_path, program.pid) as recording:
        program.ask("grow")
        assert str(program.pid) in control("list").split()
        live = {t["name"]: t["live_bytes"] for t in status_of(program.pid)["threads"]}
        assert (live["worker"], live["idle"]) == (100_000, 0)
        assert "after the attach, without older blocks" in control("status", program.pid)
        assert "already running" in control("status", program.pid, "--tree")
        control("snapshot", program.pid, "first")
        assert recording.figures().sum_in("grow", "live_bytes") == 100_000
        program.ask("grow")
        program.ask("grow")
    assert Figures(recording.file, "--from=first").sum_in("grow", "live_bytes") == 200_000


def test_requests_of_the_program_work_only_meanwhile(tmp_path):
    with Program(attached_program()) as program:
        assert program.ask("request") == "ok"
        with attached(tmp_path, program.pid) as recording:
            for word in ("grow_here", "request", "grow_here", "grow_here"):
                program.ask(word)
        assert program.ask("request") == "ok"
        program.finish()
    sites = Figures(recording.file, "--from=asked", "--metric=live").sites_in("grow")
    assert {site["label"]: site["live_bytes"] for site in sites if site["allocs"]} == {
        "job": 200_000
    }


def test_a_kill_of_the_program_ends_the_recording_and_loses_nothing(tmp_path):
    with Program(attached_program()) as program, attached(tmp_path, program.pid) as recording:
        program.ask("grow")
        program.kill()
        recording.wait(TIMEOUT_S)
    assert recording.figures().sum_in("grow", "live_bytes") == 100_000


def plugin(*flags):
    return build("attached_plugin.c", "-shared", "-fpic", *flags)


def test_libraries_that_take_each_others_place(tmp_path):
    first, second = (plugin(f"-Dplugin_start=start_{n}") for n in (1, 2))
    with Program(attached_program()) as program:

        def swap_to(library):
            program.ask("close")
            return program.ask(f"open {library}")

        program.ask(f"open {first}")
        for _ in range(2):
            with attached(tmp_path, program.pid) as recording:
                places = [swap_to(each) for each in (second, first, second, first, second)]
            swap_to(first)
            figures = recording.figures()
            assert len(set(places)) < len(places)
            assert [figures.sum_in(f"start_{n}", "allocs") for n in (1, 2)] == [2, 3]
            assert [figures.sum_in(f"start_{n}", "live_bytes") for n in (1, 2)] == [0, 777]
        program.finish()


@pytest.mark.parametrize("flags", [(), ("-ljemalloc",)], ids=["glibc", "jemalloc"])
def test_a_library_with_deep_binding_keeps_its_allocator(tmp_path, flags):
    with Program(attached_program(*flags)) as program:
        program.ask(f"open_deep {plugin()}")
        with attached(tmp_path, program.pid) as recording:
            assert program.ask("close") == "ok"
            program.ask(f"open_deep {plugin()}")
        assert program.ask("close") == "ok"
        program.finish()
    assert recording.figures().sum_in("plugin_start", "allocs") == (0 if flags else 1)


@pytest.mark.parametrize("when", ["during", "after"])
def test_a_child_of_a_recorded_program_can_be_attached_to(tmp_path, when):
    with Program(attached_program()) as program, ExitStack() as parents_recording:
        parents_recording.enter_context(attached(tmp_path, program.pid))
        program.ask("grow_here")
        if when == "after":
            parents_recording.close()
            assert program.ask("patched") == "no"
        child = int(program.ask("fork"))
        with attached(tmp_path, child) as recording:
            program.ask("grow_here")
        parents_recording.close()
        program.finish()
    threads = recording.figures()["threads"]
    assert [(thread["lwp"], thread["live_bytes"]) for thread in threads] == [(child, 100_000)]


def notes_of(recording):
    return {note["kind"]: note["text"] for note in recording.figures()["notes"]}


def test_frees_through_an_older_pointer_are_noted(tmp_path):
    with Program(attached_program()) as program, attached(tmp_path, program.pid) as recording:
        for _ in range(4):
            program.ask("free_by_pointer")
    # malloc gave the same address each time, which gave the first three away.
    assert "At least 3 frees" in notes_of(recording)["unseen-frees"]


def test_a_private_allocator_is_noted(tmp_path):
    executable = attached_program("-Dgrow=je_malloc")
    with Program(executable) as program, attached(tmp_path, program.pid) as recording:
        pass
    assert "je_malloc" in notes_of(recording)["bypass"]


def test_an_exec_ends_the_recording(tmp_path):
    with Program(attached_program()) as program:
        with attached(tmp_path, program.pid) as recording:
            program.ask("grow")
            print("exec", file=program.stdin, flush=True)
            recording.wait(TIMEOUT_S)
        assert program.ask("echo") == "echo"
    assert recording.figures().sum_in("grow", "live_bytes") == 100_000


@pytest.mark.parametrize("options", [[], ["--sample=1K"]], ids=["exact", "sampled"])
def test_a_killed_heapthr_leaves_no_patch_and_allows_another(tmp_path, options):
    with Program(attached_program()) as program:
        descriptors = os.listdir(f"/proc/{program.pid}/fd")
        for looks in (False, True):
            with attached(tmp_path, program.pid, *options) as recording:
                program.ask("grow")
                recording.kill()
                recording.wait()
            if looks:
                # The agent looks for its collector once in so many events.
                assert "no" in map(program.ask, ["grow", "patched"] * 100)
        with attached(tmp_path, program.pid) as recording:
            program.ask("grow")
        assert os.listdir(f"/proc/{program.pid}/fd") == descriptors
        program.finish()
    assert recording.figures().sum_in("grow", "live_bytes") == 100_000


def wait_until_asleep(pid):
    while Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "S":
        time.sleep(0.001)


@pytest.mark.parametrize("call", [*READS, *SLEEPS, "write", "writev", "sendmsg", "sigtimedwait"])
def test_a_blocked_call_is_restarted_or_completed(tmp_path, call):
    ours, theirs = socket.socketpair()
    with ours, theirs, Program(attached_program(), call, stdin=theirs) as program:
        ours.settimeout(TIMEOUT_S)
        theirs.close()
        if call == "recv":
            ours.sendall(b"x" * 1000)
        for _ in range(3):
            wait_until_asleep(program.pid)
            assert_attaches(tmp_path, program.pid)
        if call in READS:
            ours.sendall(b"x" * (LARGE - 1000 if call == "recv" else 1))
        elif call == "sigtimedwait":
            program.send_signal(signal.SIGUSR1)
        elif call not in SLEEPS:
            assert ours.makefile("rb").read() == (bytes(range(251)) * (LARGE // 250))[:LARGE]
        else:
            wait_until_asleep(program.pid)
        program.finish(by_signal=call in SLEEPS)


def test_registers_errno_dlerror_and_handlers_are_kept(tmp_path):
    if " avx " not in Path("/proc/cpuinfo").read_text():
        missing("AVX")
    with Program(attached_program(), "registers") as program:
        assert_attaches(tmp_path, program.pid)
        program.finish(by_signal=True)


def test_a_session_that_is_dropped_while_heapthr_looks_at_it_is_no_recording(tmp_path):
    preload = f"LD_PRELOAD={build('waits_in_pread.c', '-shared', '-fpic')}"
    with Program(attached_program()) as program:
        maps = Path(f"/proc/{program.pid}/maps")
        assert_attaches(tmp_path, program.pid)
        again = ["env", preload, HEAPTHR, f"--attach={program.pid}", "--duration=1ms"]
        with Program(*again, cwd=tmp_path, stderr=subprocess.PIPE) as heapthr:
            assert "/memfd:heapthr " in maps.read_text()
            program.ask("grow")  # An idle program learns of the end only at its next allocation.
            assert "/memfd:heapthr " not in maps.read_text()
            _, messages = heapthr.communicate(timeout=TIMEOUT_S)
        assert heapthr.returncode == 0, messages
        program.finish()


def dying_attaches(folder):
    """Functions that attach to a pid, each killed one call of ptrace later, until one survives."""
    killer = build("dies_in_ptrace.c", "-shared", "-fpic")
    statuses = []
    while 0 not in statuses:
        prefix = ["env", f"LD_PRELOAD={killer}", f"LAST_CALL={len(statuses) + 1}"]
        yield lambda pid, prefix=prefix: statuses.append(
            attach(folder, pid, prefix=prefix).returncode
        )
        assert statuses[-1] in (0, -signal.SIGKILL)
    assert len(statuses) > 15


@pytest.mark.slow
@pytest.mark.parametrize("scene", ["registers", "nanosleep"])
def test_heapthr_may_die_at_any_step_of_the_attach(tmp_path, scene):
    for dying_attach in dying_attaches(tmp_path):
        with Program(attached_program(), scene) as program:
            if scene == "nanosleep":
                wait_until_asleep(program.pid)
            descriptors = os.listdir(f"/proc/{program.pid}/fd")
            dying_attach(program.pid)
            assert_attaches(tmp_path, program.pid)
            assert os.listdir(f"/proc/{program.pid}/fd") == descriptors
            if scene == "nanosleep":
                wait_until_asleep(program.pid)
            program.finish(by_signal=True)


@pytest.mark.slow
def test_a_kill_harms_a_call_only_between_the_stop_and_the_mending(tmp_path):
    harmful = []
    for step, dying_attach in enumerate(dying_attaches(tmp_path), 1):
        with Program(attached_program(), "epoll_wait") as program:
            wait_until_asleep(program.pid)
            dying_attach(program.pid)
            if program.communicate("x", timeout=TIMEOUT_S)[0] != "done\n":
                harmful.append(step)
    # The first four calls seize the thread, stop it, and get and set its registers.
    assert set(harmful) <= {3, 4}


def test_no_signal_is_lost_and_each_ends_a_wait(tmp_path):
    with Program(attached_program(), "signals") as program:
        results = []
        attacher = threading.Thread(
            target=lambda: results.extend(attach(tmp_path, program.pid) for _ in range(5))
        )
        attacher.start()
        while attacher.is_alive():
            program.send_signal(signal.SIGRTMIN)
            assert program.stdout.readline() == "ok\n"
            time.sleep(0.0002)
        assert [done.returncode for done in results] == [0] * 5, results
        program.finish(by_signal=True)


def test_programs_that_churn(tmp_path):
    churn(tmp_path, 10)


@pytest.mark.parametrize("has_proc", [True, False], ids=["proc", "no-proc"])
def test_other_namespaces_where_heapthr_is_not_installed(tmp_path, has_proc):
    root = tmp_path / "root"
    for folder in ("proc", "tmp", "app"):
        (root / folder).mkdir(parents=True)
    shutil.copy(attached_program(), root / "app" / "server")
    for library in re.findall(r"/\S+", execute([need("ldd"), attached_program()]).stdout):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])
    unshare = [need("unshare"), "--map-root-user", "--mount", "--pid", "--kill-child"]
    if execute([*unshare, "true"]).returncode != 0:
        missing("user namespaces")
    with Program(
        *unshare, f"--root={root}", *["--mount-proc"] * has_proc, "/app/server"
    ) as program:
        pid = int(Path(f"/proc/{program.pid}/task/{program.pid}/children").read_text())
        with attached(tmp_path, pid) as recording:
            program.ask("spawn")
            lwps = lwps_by_name(pid)
            for _ in range(20):
                program.ask("grow")
        program.finish()
    figures = recording.figures()
    assert {thread["name"]: thread["lwp"] for thread in figures["threads"]} == lwps
    assert figures.sum_in("grow", "live_bytes") == 2_000_000
    assert figures.sites_in("grow")[0]["frames"][0]["line"]
    assert not list((root / "tmp").iterdir())
