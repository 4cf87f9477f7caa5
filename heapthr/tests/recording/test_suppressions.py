"""Suppressions and --error-exitcode. Memcheck gives the right answers, on the same command line."""

import functools
import re
import signal

import pytest
from harness import MEMCHECK, PROGRAMS, build, execute, profile, report

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]

CLASSES = ("definitely lost", "indirectly lost", "possibly lost", "still reachable", "suppressed")
FULL = ("--leak-check=full", "--error-exitcode=9")
OWN_STATUS = 3
[LINE] = [
    number
    for number, text in enumerate((PROGRAMS / "suppressed.cpp").read_text().splitlines(), 1)
    if text.endswith("// LINE")
]


def program():
    return build("suppressed.cpp")


def entry(lines, kind="Memcheck:Leak", name="a name"):
    return "".join(f"{line}\n" for line in ["{", name, kind, *lines.split(), "}"])


def summary(stderr):
    """(bytes, blocks) by class, in the words that both tools print."""
    found = re.findall(rf"({'|'.join(CLASSES)}): ([\d,]+) bytes in ([\d,]+) blocks\n", stderr)
    return {name: tuple(int(n.replace(",", "")) for n in figures) for name, *figures in found}


@functools.cache
def memcheck(*arguments, suppressions=""):
    command = [*MEMCHECK, "--suppressions=/dev/stdin", *arguments]
    return execute(command, input=suppressions)


def ours(folder, text, *arguments, status=None):
    (folder / "my.supp").write_bytes(text if isinstance(text, bytes) else text.encode())
    return profile(folder, "--suppressions=my.supp", *arguments, status=status)


# Each file has entries that must match and others that must not, and the bytes that it suppresses.
FILES = {
    "allocators": (
        entry("fun:calloc fun:every_allocator")
        + entry("fun:_Znam fun:every_allocator fun:main")
        + entry("fun:realloc fun:every_allocator")
        + entry("fun:every_allocator")
        + entry("fun:malloc fun:keep")
        + entry("fun:malloc fun:strdup fun:in_thread")
        + entry("obj:*/vgpreload_memcheck-* fun:point_inside"),
        (5, 6, 9, 15, 16),
    ),
    "kinds and mangled names": (
        entry("match-leak-kinds:definite fun:calloc fun:_ZN3app4ListC1Ev")
        + entry("fun:calloc fun:app::List::List()")
        + entry("match-leak-kinds:possible,reachable fun:*alloc fun:k??p")
        + entry("match-leak-kinds:none ... fun:main")
        + entry("fun:_Znwm")
        + entry("... fun:inlined fun:recurse fun:recurse ... fun:recurse fun:main")
        + entry("fun:memalign obj:*/suppressed"),
        (7, 10, 11, 13, 14),
    ),
    "other entries": (
        "# a comment\n\n"
        + entry("write(buf) ... fun:main", "Memcheck:Param")
        + entry("... fun:main", "Memcheck:Cond")
        + entry("... fun:main", "Helgrind:Race")
        + entry("... fun:main", "Other:Leak")
        + entry("fun:_ZnamRKSt9nothrow_t", "drd,Memcheck:Leak")
        + entry("... fun:main fun:keep")
        + entry("... fun:main ... fun:call_init")
        + entry("fun:malloc fun:recurse")
        + entry("match-leak-kinds:indirect ... obj:*")
        + entry("fun:malloc obj:*libc.so* src:suppressed.cpp")
        + entry("fun:calloc src:suppressed.cpp:1"),
        (8, 12, 16),
    ),
    "a line": (entry(f"fun:malloc src:suppressed.cpp:{LINE}"), (13,)),
}


@pytest.mark.parametrize("name", FILES)
def test_suppresses_what_memcheck_does(tmp_path, name):
    text, powers = FILES[name]
    expected = memcheck(*FULL, program(), suppressions=text)
    assert summary(expected.stderr)["suppressed"] == (sum(1 << n for n in powers), len(powers))

    run = ours(tmp_path, text, *FULL, program(), status=expected.returncode)
    assert summary(run.stderr) == summary(expected.stderr)
    assert (
        re.search(r"(\d+) leak errors", run.stderr)[1]
        == (re.search(r"ERROR SUMMARY: (\d+)", expected.stderr)[1])
    )
    figures = run.figures()
    totals = figures["totals"]
    assert (totals["suppressed_bytes"], totals["suppressed_blocks"]) == (
        summary(expected.stderr)["suppressed"]
    )
    assert sum(row["bytes"] for row in figures["kept"]) == totals["reachable_bytes"]


def test_a_suppressed_leak_passes_both_gates_and_is_reported(tmp_path):
    text = entry("... fun:recurse", name="known leak")
    run = ours(tmp_path, text, "-s", *FULL, program(), "definite", status=OWN_STATUS)
    assert "known leak my.supp:2 suppressed: 8,192 bytes in 1 blocks" in run.stderr
    text = " ".join(report("--fail-if=total:lost>0", run.file).split())
    assert re.search(r"Suppressed .* site 8.00 KiB 1 1 suppressed inlined", text)
    assert "recurse" in report("--metric=suppressed", "--format=folded", run.file)


@pytest.mark.parametrize(
    ("options", "scenario", "status"),
    [
        ("", "definite", 9),
        ("", "possible", 9),
        ("", "reachable", OWN_STATUS),
        ("--errors-for-leak-kinds=all", "reachable", 9),
        ("", "_exit", 9),
        ("", "child", OWN_STATUS),
        ("", "abort", -signal.SIGABRT),
        ("--errors-for-leak-kinds=definite", "possible", OWN_STATUS),
        ("--leak-check=summary", "definite", OWN_STATUS),
        ("--error-exitcode=0", "definite", OWN_STATUS),
    ],
)
def test_exit_status_is_memchecks(tmp_path, options, scenario, status):
    arguments = ("-q", *FULL, *options.split(), program(), scenario)
    expected = memcheck(*arguments)
    assert expected.returncode == status
    run = profile(tmp_path, *arguments, status=status)
    assert run.stdout == expected.stdout
    if status == 9:
        assert "main (suppressed.cpp:" in run.stderr


@pytest.mark.valgrind_only("memcheck.h's requests need Valgrind")
@pytest.mark.parametrize(("scenario", "status"), [("mended", 9), ("quick", OWN_STATUS)])
def test_a_full_search_by_the_program_counts_its_errors(tmp_path, scenario, status):
    assert memcheck(*FULL, program(), scenario).returncode == status
    profile(tmp_path, *FULL, program(), scenario, status=status)


def generated(stderr):
    return "".join(re.findall(r"^\{\n.*?^\}\n", stderr, re.MULTILINE | re.DOTALL))


def test_each_tool_accepts_what_the_other_generates(tmp_path):
    kinds = ("--errors-for-leak-kinds=all", "--show-leak-kinds=all")
    generating = (*FULL, *kinds, "--gen-suppressions=all", program())
    own = generated(profile(tmp_path, *generating, status=9).stderr)
    assert memcheck(*FULL, *kinds, program(), suppressions=own).returncode == OWN_STATUS
    for text in (own, generated(memcheck(*generating).stderr)):
        run = ours(tmp_path, text, *FULL, *kinds, program(), status=OWN_STATUS)
        assert summary(run.stderr)["suppressed"] == ((1 << 17) - (1 << 3), 14)


def test_valgrinds_default_suppressions_apply(tmp_path):
    library = build("dynamic_tls.c", "-shared", "-fPIC", "-DLIBRARY")
    arguments = ("--leak-check=full", build("dynamic_tls.c"), library)
    expected = summary(memcheck(*arguments).stderr)["suppressed"]
    assert summary(profile(tmp_path, *arguments).stderr).get("suppressed", (0, 0)) == expected
    assert "suppressed" not in profile(tmp_path, "--default-suppressions=no", *arguments).stderr


def test_a_byte_order_mark_and_any_line_ends_mean_the_same(tmp_path):
    text = "\ufeff# known\r" + entry("... fun:recurse").replace("\n", " \t\r\n").rstrip()
    ours(tmp_path, text, *FULL, program(), "definite", status=OWN_STATUS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (entry("fun:a").encode("utf-16"), "Save it as UTF-8"),
        (entry("fun:a")[:-2], "my.supp ends inside an entry"),
        (entry("fun:a func:b"), "my.supp:5: expected fun:NAME"),
        (entry("src:a.c:x"), "my.supp:4: expected fun:NAME"),
        (entry("..."), "a frame other than ..."),
        (entry("match-leak-kinds:lost fun:a"), "my.supp:4: expected all, none"),
        ("{\nMemcheck:Leak\nfun:malloc\nfun:a\n}\n", "my.supp:3: expected a tool and kind"),
        (entry("fun:a", "Memcheck:Cond")[:-2] + entry("fun:a"), "my.supp:5: expected }"),
        ("leak:recurse\n", "my.supp:1: expected {"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(tmp_path, text, message):
    run = ours(tmp_path, text, "/bin/echo", "ran", status=1)
    assert run.stdout == ""
    assert message in run.stderr
