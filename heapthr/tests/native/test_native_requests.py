"""The requests of heapthr.h, where the native recorder has a way of its own."""

import platform

import pytest
from attaching import Program, attached
from harness import PROGRAMS, SOURCE, Figures, build, execute, need, profile

pytestmark = [pytest.mark.native_only, pytest.mark.slow]
on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86-64 code")


def held(figures):
    """What `take` holds, by label and pushed frames."""
    return {
        (site["label"], *(f["function"] for f in site["frames"] if f["file"] == "toy")): size
        for site in figures.sites_in("take")
        if (size := site["live_bytes"])
    }


def note_kinds(figures):
    return {note["kind"] for note in figures["notes"]}


@pytest.mark.parametrize("flags", ["-fno-pie -no-pie", "-O2 -flto -fno-plt -Wl,-z,now"])
def test_any_way_of_linking_reaches_the_recorder(tmp_path, flags):
    figures = profile(tmp_path, build("native_requests.c", *flags.split()), "plain").figures()
    assert held(figures) == {("kept",): 100}
    assert "taken" in [snapshot["name"] for snapshot in figures["snapshots"]]
    assert note_kinds(figures) == {"partial"}


def test_the_header_needs_no_valgrind(tmp_path):
    program, source = tmp_path / "program", PROGRAMS / "native_requests.c"
    # The compiler's own search for headers, with every valgrind.h hidden.
    header = (SOURCE / "client" / "heapthr.h").read_text().replace("valgrind.h", "absent.h")
    (tmp_path / "heapthr.h").write_text(header)
    flags = ["-g", "-Wall", "-Wextra", "-Werror", "-pthread", "-I", tmp_path]
    done = execute([need("gcc"), *flags, source, "-o", program])
    assert done.returncode == 0, done.stderr
    assert held(profile(tmp_path, program, "plain").figures()) == {("kept",): 100}


def test_a_forked_child_keeps_the_label_and_frames_that_were_not_yet_sent(tmp_path):
    run = profile(tmp_path, build("native_requests.c"), "forks")
    assert sorted(pair for file in run.files for pair in held(Figures(file)).items()) == [
        (("before", "child", "outer"), 200),
        (("before", "parent", "outer"), 100),
    ]


def test_requests_in_a_signal_handler_leave_the_threads_frames_right(tmp_path):
    figures = profile(tmp_path, build("native_requests.c"), "signals").figures()
    assert held(figures) == {(None, "outer"): 100}
    assert "stray-pop" not in note_kinds(figures)


def test_samples_have_their_own_label_and_frames(tmp_path):
    figures = profile(tmp_path, "--sample", build("native_requests.c"), "sampled").figures()
    assert held(figures) == {("even", "even"): 128 << 20, ("odd", "odd"): 64 << 20}


def test_an_attach_hears_requests_and_forgets_the_label_of_the_one_before(tmp_path):
    with Program(build("native_requests.c"), "serves") as program:
        for word, label in (("first", "first"), ("unchanged", None)):
            with attached(tmp_path, program.pid) as recording:
                program.ask(word)
            assert held(recording.figures()) == {(label,): 100}
            assert word in [snapshot["name"] for snapshot in recording.figures()["snapshots"]]
            program.ask("unseen")
        program.finish()


@on_x86_64
def test_what_only_valgrind_can_serve_gets_a_note(tmp_path):
    run = profile(tmp_path, "--heapthr-out-file=profile", build("requests.c"), "windows")
    assert note_kinds(Figures(run.folder / "profile")) >= {"unserved-pools", "unserved-search"}
    assert "unserved-requests" in note_kinds(
        profile(tmp_path, build("released_header.c")).figures()
    )
