"""Tests that we didn't write: Massif's and DHAT's programs, and CPython's own tests.

Run it in the environment that harness.py names, with Valgrind's source tree in VALGRIND_SOURCE.
The native recorder runs CPython's tests alone, and needs no tree.
"""

import os
import re
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from harness import VALGRIND, execute, is_native, need, profile, tool_command, tool_environment

CPYTHON_TESTS = ["thread", "threading", "threading_local", "threadsignals", "threadedtempfile"]
CPYTHON_TESTS += ["queue", "fork1"]
NATIVE_CPYTHON_TESTS = ["wait3", "wait4", "posix"]

# Figures that differ by design. Such a case passes only if they still differ.
DIFFERENCES = {
    "massif/malloc_usable": "it asserts Massif's rounded usable size; we give the requested one",
    "massif/deep-D": "--alloc-fn removes main, and we keep no frame below main",
}


def numbers(pattern, text):
    return [int(n.replace(",", "")) for n in re.search(pattern, text).groups()]


def under(folder, *arguments):
    return execute([VALGRIND, *arguments], cwd=folder, env=tool_environment())


def compile_program(tree, tests, name, folder):
    [source] = [*tests.glob(f"{name}.c"), *tests.glob(f"{name}.cpp")]
    compiler = need("g++" if source.suffix == ".cpp" else "gcc")
    # The programs include the tree's config.h, but need little from it.
    (folder / "a" / "b").mkdir(parents=True)
    (folder / "config.h").write_text("#define HAVE_MEMPCPY 1\n")
    includes = [tree, folder, folder / "a" / "b", os.environ["HEAPTHR_INCLUDE"]]
    flags = ["-O0", "-gdwarf-4", "-w", "-fno-builtin", "-DVGO_linux", *(f"-I{i}" for i in includes)]
    done = execute([compiler, *flags, source, "-o", folder / name])
    assert done.returncode == 0, done.stderr
    return folder / name


def massif_trees(text):
    """The peak, and what each function that called the allocator then held."""
    snapshots = text.split("snapshot=")[1:]
    peak = max(snapshots, key=lambda s: (numbers(r"mem_heap_B=(\d+)", s), "heap_tree=peak" in s))
    held = {}
    for size, function in re.findall(r"^ n\d+: (\d+) 0x\w+: (.*) \(.*\)$", peak, re.MULTILINE):
        held[function] = held.get(function, 0) + int(size)
    return numbers(r"mem_heap_B=(\d+)", peak)[0], {f: size for f, size in held.items() if size}


def against_massif(program, options, folder):
    kept = [o for o in options if o.startswith(("--alloc-fn", "--ignore-fn"))]
    exact = ["--peak-inaccuracy=0", "--threshold=0", "--heap-admin=0", "--detailed-freq=1"]
    exact += [
        "--max-snapshots=1000",
        "--time-unit=B",
        "--read-inline-info=yes",
        "--massif-out-file=massif.out",
    ]
    massif = under(folder, "--tool=massif", *exact, *kept, program)
    theirs = massif_trees((folder / "massif.out").read_text())
    done = profile(folder, *kept, program, status=None)
    figures = done.figures()
    held = {}
    for site in figures["sites"]:
        if site["peak_bytes"]:
            function = site["frames"][0]["function"] if site["frames"] else None
            held[function] = held.get(function, 0) + site["peak_bytes"]
    return (done.status, figures["totals"]["peak_bytes"], held), (massif.returncode, *theirs)


def against_dhat(program, _, folder):
    dhat = under(folder, "--tool=dhat", program)
    theirs = numbers(r"Total: +([\d,]+) bytes in ([\d,]+) blocks", dhat.stderr)
    theirs += numbers(r"t-gmax: +([\d,]+) bytes", dhat.stderr)
    theirs += numbers(r"t-end: +([\d,]+) bytes in ([\d,]+) blocks", dhat.stderr)
    totals = profile(folder, program, status=dhat.returncode).figures()["totals"]
    keys = ["allocated_bytes", "allocs", "peak_bytes", "live_bytes", "live_blocks"]
    return [totals[key] for key in keys], theirs


def valgrind_cases(tree):
    for tool, compare in {"massif": against_massif, "dhat": against_dhat}.items():
        for case in sorted((tree / tool / "tests").glob("*.vgtest")):
            text = case.read_text()
            options = " ".join(re.findall(r"^vgopts:(.*)", text, re.MULTILINE)).split()
            name = re.search(r"^prog: *(\S+)", text, re.MULTILINE)[1]
            with tempfile.TemporaryDirectory() as scratch:
                program = compile_program(tree, case.parent, name, Path(scratch))
                yield f"{tool}/{case.stem}", *compare(program, options, Path(scratch))


def verdicts(prefix, module):
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch) / "results.xml"
        command = [need("python3"), "-m", "test", f"--junit-xml={results}", f"test_{module}"]
        execute(
            [*prefix, *command],
            cwd=scratch,
            env=tool_environment(PYTHONMALLOC="malloc"),
            timeout=3600,
        )
        cases = ElementTree.parse(results).iter("testcase")
        outcomes = {"failure", "error", "skipped"}
        return {c.get("name"): sorted({child.tag for child in c} & outcomes) for c in cases}


def cpython_cases():
    # As heapthr's default, or threads that spin would starve the others.
    options = ["-q", "--fair-sched=try"]
    plain = [] if is_native() else [VALGRIND, "--tool=none", *options]
    for module in CPYTHON_TESTS + (NATIVE_CPYTHON_TESTS if is_native() else []):
        ours, theirs = verdicts(tool_command(*options), module), verdicts(plain, module)
        assert theirs, f"test_{module} ran no test"
        for name in sorted(theirs.keys() | ours.keys()):
            yield name, ours.get(name), theirs.get(name)


def main():
    suites = {
        "valgrind": lambda: valgrind_cases(Path(os.environ["VALGRIND_SOURCE"]).resolve()),
        "cpython": cpython_cases,
    }
    passed = failed = 0
    for suite in sys.argv[1:] or (["cpython"] if is_native() else suites):
        for name, ours, theirs in suites[suite]():
            if ours != theirs or name in DIFFERENCES:
                print(
                    f"{name}: {ours} against {theirs}: {DIFFERENCES.get(name, 'UNEXPLAINED')}",
                    flush=True,
                )
            expected = (ours != theirs) == (name in DIFFERENCES)
            passed, failed = passed + expected, failed + (not expected)
    print(f"{passed} passed, {failed} failed")
    return failed != 0


if __name__ == "__main__":
    sys.exit(main())
