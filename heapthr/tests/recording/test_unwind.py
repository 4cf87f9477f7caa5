"""The quick unwinder gives the stacks of Valgrind's core or of libgcc, which the source implies."""

import platform
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pytest
from harness import WORKLOADS, Run, build, execute, is_native, need, profile

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]

ROUNDS = 200  # as in programs/unwind.h
KEEP_CALLS = "-fno-optimize-sibling-calls"
amd64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs amd64")


@dataclass
class Checked:
    run: Run
    stacks: int
    remembered: int
    by_core: int

    def assert_mostly_remembered(self, share):
        if platform.machine() == "x86_64":
            assert self.remembered >= share * self.stacks
            assert self.by_core <= 0.01 * self.stacks

    @cached_property
    def figures(self):
        return self.run.figures()

    def stacks_of(self, function):
        """Allocations by stack. THREAD stands for the C library's two frames that start one."""
        counts = Counter()
        for site in self.figures.sites_in(function):
            stack = " ".join(map(name_of, site["frames"]))
            stack = re.sub(r" \S+ \w*clone3?$", " THREAD", stack)
            counts[stack] += site["allocs"]
        return counts


def name_of(frame):
    """A frame's function, without parameters or a clone's suffix."""
    if frame["function"] == "(stack cut)":
        return "CUT"
    return re.split(r"[(.]", frame["function"] or "?")[0]


def checked(folder, *arguments, may_differ=False, **keywords):
    """Runs a program with every stack compared to the library's."""
    run = profile(folder, "--check-unwind=yes", *arguments, **keywords)
    [(stacks, mismatches)] = re.findall(r"unwind check: (\d+) stacks, (\d+) mismatches", run.stderr)
    assert int(stacks) > 0 and (may_differ or mismatches == "0"), run.stderr
    [paths] = re.findall(r"(\d+) remembered, \d+ walked, (\d+) by the \w+", run.stderr)
    return Checked(run, int(stacks), *map(int, paths))


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-O2 -fomit-frame-pointer"),
        ("gcc", "-O2 -fno-omit-frame-pointer"),
        ("gcc", "-O2 -fno-asynchronous-unwind-tables"),  # the rules are in .debug_frame
        ("clang", "-O2"),
    ],
)
def test_frames_of_every_shape(tmp_path, compiler, flags):
    program = build("unwind_frames.c", *flags.split(), KEEP_CALLS, compiler=compiler)
    result = checked(tmp_path, program)
    assert result.stacks_of("take") == {
        "take sink_by_alloca narrow meet main": 3 * ROUNDS,
        "take sink_by_alloca wide meet main": ROUNDS,
        "take sink_by_array narrow meet main": 3 * ROUNDS,
        "take sink_by_array wide meet main": ROUNDS,
        "take realigned shifted main": ROUNDS,
        "take realigned_and_variable shifted main": ROUNDS,
        "take huge main": ROUNDS,
        "take jump land main": ROUNDS,
        "take land main": ROUNDS,
        "take" + " recurse" * 62 + " main": ROUNDS,
        "take" + " recurse" * 63 + " CUT": 2 * ROUNDS,
        "take work THREAD": ROUNDS,
    }
    # Our wrapper of pthread_create lies in the middle of a stack.
    frames = [frame for site in result.figures["sites"] for frame in site["frames"]]
    assert any(name_of(frame).startswith("pthread_create") for frame in frames)
    assert not any("vgpreload" in (frame["object"] or "") for frame in frames)
    # Each of the short threads allocates once: this share needs what earlier threads learnt.
    result.assert_mostly_remembered(0.97)


@pytest.mark.parametrize("depth", [3, 500])
def test_depth_counts_the_programs_frames_and_marks_a_cut(tmp_path, depth):
    program = build("unwind_frames.c", "-O0")
    result = checked(tmp_path, f"--num-callers={depth}", program)
    found = Counter()
    for site in result.figures.sites_in("take", thread=1):
        cut = name_of(site["frames"][-1]) == "CUT"
        found[len(site["frames"]) - cut, cut] += site["allocs"]
    expected = Counter()
    for frames, rounds in {3: 2, 4: 3, 5: 8, 64: 1, 65: 1, 1002: 1}.items():
        expected[min(frames, depth), frames > depth] += rounds * ROUNDS
    assert found == expected


@amd64_only
def test_frame_pointers_serve_where_there_is_no_unwind_table(tmp_path):
    flags = ["-O0", "-g0", "-fno-asynchronous-unwind-tables"]
    result = checked(tmp_path, build("unwind_frames.c", *flags))
    assert result.stacks_of("take")["take sink_by_alloca wide meet main"] == ROUNDS
    result.assert_mostly_remembered(0.9)


@amd64_only
def test_stacks_end_where_they_should_in_a_libc_without_symbols(tmp_path):
    libc = execute([need("gcc"), "-print-file-name=libc.so.6"]).stdout.strip()
    links_to_symbols = ["-R", ".note.gnu.build-id", "-R", ".gnu_debuglink"]
    execute([need("objcopy"), "--strip-all", *links_to_symbols, libc, tmp_path / "libc.so.6"])
    program = build("unwind_frames.c", "-O0")
    result = checked(tmp_path, program, env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert result.stacks_of("take")["take huge main"] == ROUNDS
    frames = result.figures.sites_in("take", thread=2)[0]["frames"]
    # Valgrind refuses clone3, which has no public symbol, so libc falls back on clone.
    assert list(map(name_of, frames)) == ["take", "work", "?", "?" if is_native() else "clone"]
    result.assert_mostly_remembered(0.97)


@amd64_only
def test_signal_handlers_and_coroutines(tmp_path):
    result = checked(tmp_path, build("unwind_switches.c", "-O2", KEEP_CALLS))
    stacks = result.stacks_of("take")

    def count(pattern):
        return sum(n for stack, n in stacks.items() if re.fullmatch(pattern, stack))

    assert count("take on_own_stack .* first_sender main") == ROUNDS
    assert count("take on_own_stack .* second_sender main") == ROUNDS
    assert count("take on_other_stack.*") == ROUNDS
    assert stacks["take ping"] == stacks["take pong"] == 2 * ROUNDS
    assert stacks["take play main"] == stacks["take play THREAD"] == 1
    assert result.remembered >= 3.9 * ROUNDS


def test_exceptions_and_new(tmp_path):
    result = checked(tmp_path, build("unwind_exceptions.cpp", KEEP_CALLS))
    assert result.stacks_of("take") == {
        "take thrower guarded catcher main": ROUNDS,
        "take Guard::~Guard guarded catcher main": ROUNDS,
        "take catcher main": ROUNDS,
    }
    assert result.stacks_of("make") == {"make main": ROUNDS}
    result.assert_mostly_remembered(0.95)


@amd64_only
def test_constructors_take_the_quick_path_and_show_no_start_up_code(tmp_path):
    result = checked(tmp_path, need("cmake"), "--version")
    outermost = Counter(name_of(site["frames"][-1]) for site in result.figures["sites"])
    assert outermost["_dl_init"] > 0
    frames = [frame for site in result.figures["sites"] for frame in site["frames"]]
    assert not any(name_of(frame).startswith("__libc_start") for frame in frames)
    assert result.by_core == 0


def test_another_library_at_an_unloaded_ones_address(tmp_path):
    libraries = [
        build("unwind_plugin.c", "-shared", "-fPIC", f"-DNAME={name}", f"-DFRAME_SIZE={size}")
        for name, size in [("first", 200), ("twin", 200), ("wider", 1000)]
    ]
    result = checked(tmp_path, build("unwind_reload.c", "-ldl"), *libraries)
    assert len(set(result.run.stdout.split())) == 1, "the libraries must share an address"
    assert result.stacks_of("take") == {
        "take first main": ROUNDS,
        "take twin main": ROUNDS,
        "take wider main": ROUNDS,
    }


@amd64_only
def test_rubbish_in_a_frame_does_no_harm(tmp_path):
    # libgcc follows a rubbish frame pointer beyond the stack's top, where the agent stops.
    result = checked(tmp_path, build("unwind_garbage.c", "-O0"), may_differ=is_native())
    stacks = result.stacks_of("take")
    assert sum(stacks.values()) == 3 * 20 * ROUNDS
    assert all(stack.startswith("take spoil") for stack in stacks)
    assert result.by_core > 0 or is_native(), "only the core guesses at a broken stack"


@amd64_only
def test_return_address_in_hand_written_code_does_no_harm(tmp_path):
    sites = profile(tmp_path, build("unwind_strays.c", "-O0", "-ldl")).figures().sites_in("take")
    assert sum(site["allocs"] for site in sites) == 7 * 1000


def test_thousands_of_deep_stacks(tmp_path):
    result = checked(tmp_path, build(WORKLOADS / "deep.c", "-O2"), 100000, 1000, 4, 0)
    result.assert_mostly_remembered(0.9)


@pytest.mark.parametrize(
    "command",
    [
        ["perl", "-e", "my %h; $h{$_} = [split / /, qq(a b$_)] for 1 .. 10000"],
        ["python3", "-S", "-c", "x = [repr({i: [str(i)]}) for i in range(10000)]"],
    ],
    ids=lambda command: command[0],
)
def test_real_programs(tmp_path, command):
    result = checked(tmp_path, need(command[0]), *command[1:], env={"PYTHONMALLOC": "malloc"})
    result.assert_mostly_remembered(0.85)


def test_start_up_code_is_shown_on_request(tmp_path):
    result = checked(tmp_path, "--show-below-main=yes", build("unwind_frames.c", "-O0"))
    [stack] = [stack for stack in result.stacks_of("take") if stack.startswith("take huge ")]
    assert re.fullmatch(r"take huge main (\S+ )?__libc_start_main _start", stack)
