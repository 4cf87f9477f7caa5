"""What every test needs: build a program, run it under the tool, read the profile.

The build names the tool in the environment: HEAPTHR_VALGRIND is the valgrind command,
HEAPTHR_LIB the VALGRIND_LIB folder that holds the tool, HEAPTHR_INCLUDE the folder of valgrind.h,
and HEAPTHR_WORK a scratch folder.
"""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
SOURCE = TESTS.parent
PROGRAMS = TESTS / "programs"
WORKLOADS = TESTS / "workloads"
VALGRIND = os.environ.get("HEAPTHR_VALGRIND", "valgrind")
# For leak searches. At Memcheck's usual low addresses, a plain number that varies from run to run
# now and then points into a lost block.
MEMCHECK = [VALGRIND, "--tool=memcheck", "--aspace-minaddr=0x100000000"]
PRINT = [sys.executable, str(SOURCE / "scripts" / "heapthr_print")]
CONTROL = [sys.executable, str(SOURCE / "scripts" / "heapthr_control")]
NATIVE = [str(SOURCE / "scripts" / "heapthr"), "--native"]
# Options of Valgrind's core that change no answer, and that the native recorder would refuse.
VALGRIND_TUNING = ("--read-inline-info=", "--fair-sched=", "--sanity-level=", "--max-threads=")
TIMEOUT_S = 240


def missing(what):
    """Ends a test that lacks something: a failure under CI, a skip elsewhere."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need(program):
    """The path of a program, Debian's own before any other."""
    search = os.pathsep.join(["/usr/bin", "/usr/sbin", os.environ["PATH"]])
    return shutil.which(program, path=search) or missing(program)


def other_glibc():
    """The flags that link a program to the C library in the folder HEAPTHR_GLIBC, if that is set."""
    folder = os.environ.get("HEAPTHR_GLIBC")
    linker = f"--dynamic-linker={folder}/ld-linux-x86-64.so.2"
    return (f"-Wl,-z,now,--disable-new-dtags,-rpath={folder},{linker}",) if folder else ()


def build(source, *flags, compiler=None):
    """Compiles a file of programs/ (or any path), once for each content and set of flags."""
    source = PROGRAMS / source
    compiler = compiler or ("g++" if source.suffix == ".cpp" else "gcc")
    flags += other_glibc()
    headers = [*source.parent.glob("*.h"), *(SOURCE / "client").glob("heapthr.h")]
    inputs = b"".join(path.read_bytes() for path in [source, *sorted(headers)])
    key = hashlib.sha256(repr((compiler, flags)).encode() + inputs).hexdigest()[:16]
    folder = Path(os.environ["HEAPTHR_WORK"]) / "programs" / key
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / source.stem
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            includes = ["-I", SOURCE / "client", "-I", os.environ["HEAPTHR_INCLUDE"]]
            common = ["-O1", "-gdwarf-4", "-fno-builtin", "-Wall", "-Wextra", "-Werror", "-pthread"]
            command = [need(compiler), *common, *includes, source, *flags, "-o", program]
            subprocess.run(list(map(str, command)), check=True)
    return program


def is_native():
    """Whether the running test is on the native recorder: see the marks in conftest.py."""
    return os.environ.get("HEAPTHR_RECORDER") == "native"


def tool_command(*arguments):
    """The command that runs options and a program under the running test's recorder."""
    words = list(map(str, arguments))
    if is_native():
        return [*NATIVE, *(word for word in words if not word.startswith(VALGRIND_TUNING))]
    return [VALGRIND, "--tool=heapthr", *words]


def program_environment(**extra):
    """Without the build's folder for bytecode, or a profiled Python would compile its library."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPYCACHEPREFIX"}
    return {**inherited, **extra}


def tool_environment(**extra):
    if is_native():
        return program_environment(**extra)
    return program_environment(**{"VALGRIND_LIB": os.environ["HEAPTHR_LIB"], **extra})


def execute(command, **keywords):
    """Runs a command to its end, and keeps its output as text."""
    if "input" not in keywords:
        keywords.setdefault("stdin", subprocess.DEVNULL)
    keywords.setdefault("timeout", TIMEOUT_S)
    return subprocess.run(
        list(map(str, command)),
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        check=False,
        **keywords,
    )


def report(*arguments, status=0, **keywords):
    """The output of heapthr_print, which must end with `status`."""
    done = execute([*PRINT, *arguments], **keywords)
    assert done.returncode == status, done.stderr
    return done.stdout if status == 0 else done.stdout + done.stderr


class Figures(dict):
    """The JSON report of a profile."""

    def __init__(self, file, *options):
        super().__init__(json.loads(report("--format=json", *options, file)))

    def thread(self, name_or_number):
        [found] = [t for t in self["threads"] if name_or_number in (t["name"], t["number"])]
        return found

    def sites_in(self, function, thread=None):
        """The sites whose allocator was called by `function`, a name without its parameters."""
        return [
            site
            for site in self["sites"]
            if site["frames"]
            and (site["frames"][0]["function"] or "").split("(")[0] == function
            and thread in (None, site["thread"])
        ]

    def sum_in(self, function, counter, thread=None):
        return sum(site[counter] for site in self.sites_in(function, thread))


@dataclass
class Run:
    folder: Path
    status: int
    stdout: str
    stderr: str

    @property
    def files(self):
        return sorted(self.folder.glob("*heapthr.out*"))

    @property
    def file(self):
        [only] = self.files
        return only

    def figures(self, *options):
        return Figures(self.file, *options)


def profile(folder, *arguments, status=0, env=None, **keywords):
    """Runs options and a program under the tool in `folder`. With status None, any will do."""
    environment = tool_environment(**(env or {}))
    done = execute(tool_command(*arguments), cwd=folder, env=environment, **keywords)
    assert status in (None, done.returncode), done.stderr
    return Run(Path(folder), done.returncode, done.stdout, done.stderr)


_RUNS = {}


def profile_once(recorder, tmp_path_factory, *arguments):
    """As profile, for a run that several tests read. A module's fixture would know no recorder."""
    if (recorder, arguments) not in _RUNS:
        _RUNS[recorder, arguments] = profile(tmp_path_factory.mktemp(recorder), *arguments)
    return _RUNS[recorder, arguments]
