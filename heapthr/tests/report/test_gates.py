"""--fail-if: what voids a gate, and limits relative to a base."""

import pytest
from synthetic import Synthetic, call, refusal


def noted(folder, kind, text, name="new"):
    made = Synthetic()
    made.held(made.thread("app"), "setup", 10)
    made.note(kind, text)
    return made.write(folder, name)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("static", "Saw no allocation."),
        ("bypass", "The program calls mallocx."),
        ("cut", "Recording stopped at 2 s."),
        ("unmatched", "--snapshot-after=f never matched. --toggle-collect=g never matched."),
    ],
)
def test_missing_blocks_void_a_gate_in_either_profile(tmp_path, kind, text):
    void, sound = noted(tmp_path, kind, text, "void"), noted(tmp_path, "other", "Hello.")
    for files in ([void], [void, f"--diff={sound}"], [sound, f"--diff={void}"]):
        assert f"can't judge {void}. {text}" in refusal(*files, "--fail-if=total:peak>1M")
    assert call(void).status == 0


@pytest.mark.parametrize(
    ("kind", "text", "limit"),
    [
        ("mapped", "90 MiB more is mapped outside malloc.", "peak>1M"),
        ("own-new", "The program has its own operator new.", "peak>1M"),
        ("unmatched", "--snapshot-after=f never matched.", "peak>1M"),
        ("bypass", "The program calls mallocx.", "mapped>1M"),
    ],
)
def test_a_mere_warning_passes_with_its_note(tmp_path, kind, text, limit):
    done = call(noted(tmp_path, kind, text), f"--fail-if={limit}", "-o", "/dev/null")
    assert done.status == 0 and text in done.stderr


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """In all, 10,000 bytes became 10,500. The pool's 1,000 became 1,500."""
    folder, files = tmp_path_factory.mktemp("relative"), []
    for name, workers in (("base", [500, 500]), ("new", [500, 500, 500])):
        made = Synthetic()
        made.held(made.thread("app"), "setup", 9000)
        made.thread("idle")
        for size in workers:
            made.held(made.thread("worker"), "decode b.c:9", size)
        files.append(made.write(folder, name))
    return [files[1], f"--diff={files[0]}"]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["total:peak>5%"], 0),
        (["total:peak>=5%"], 1),
        (["total:peak > +4.99 %"], 1),
        (["peak>49%"], 1),
        (["peak>50%"], 0),
        (["peak>=51%"], 0),
        (["total:allocs>33%"], 1),
        (["total:allocs>34%"], 0),
        (["total:peak>49%", "--thread=worker"], 1),
        (["total:peak>0%", "--thread=app"], 0),
    ],
)
def test_a_limit_relative_to_the_base(compared, options, status):
    assert call(*compared, "--fail-if", *options).status == status


def test_a_broken_relative_limit_gives_both_figures_and_the_site(compared):
    errors = call(*compared, "--fail-if=total:peak>1%").stderr
    assert "the total is 500 bytes, or 5.0%, over the base's 9.77 KiB" in errors
    assert "decode (b.c:9)" in errors and "setup" not in errors


def test_a_relative_limit_needs_a_base_and_a_number(compared):
    assert "--diff=BASE" in refusal(compared[0], "--fail-if=total:peak>5%")
    for typed in ("5M%", "-5%", "5,5%", "%"):
        assert "not a percentage" in refusal(*compared, f"--fail-if=total:peak>{typed}")
