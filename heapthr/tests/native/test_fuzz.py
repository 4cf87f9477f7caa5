"""The collector may be root and the program anyone's, so nothing in their shared memory may harm it.

HEAPTHR_FUZZ_SEEDS=FIRST:END runs other seeds in the slow test.
"""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import SOURCE, build, execute, need, profile, report
from records import Records

pytestmark = [pytest.mark.native_only, pytest.mark.slow]

OPTIONS = [
    [],
    ["--lifetimes=yes", "--snapshot-interval=10ms"],
    ["--log-allocs=log", "--max-thread-rows=3", "--alloc-fn=keep", "--leak-check=full"],
    ["--sample=4K", "--trace-children=yes", "--ignore-fn=keep"],
]


def fuzz(folder, seed, count, **environment):
    mode = ["events", "memory"][seed // len(OPTIONS) % 2]
    command = [
        *OPTIONS[seed % len(OPTIONS)],
        build("scribbler.c", f"-I{SOURCE}"),
        mode,
        seed,
        count,
    ]
    folder.mkdir()
    # The collector holds standard error, so this returns only when that has ended too.
    done = profile(folder, "-q", *command, env=environment, status=None)
    context = f"{' '.join(map(str, command))}\n{done.stderr[-6000:]}"
    assert done.status == 0, context
    assert not re.search("Sanitizer|runtime error|assertion failed|out of memory", done.stderr), (
        context
    )
    assert done.files, context
    for file in done.files:
        Records(file)
    report("--format=json", done.files[0])


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_collector_survives_and_its_profile_opens(tmp_path, seed):
    fuzz(tmp_path / "run", seed, 5000)


def built_file(name):
    return (Path(os.environ["HEAPTHR_LIB"]) / "heapthr-native").resolve().with_name(name)


def make_variable(name):
    """The words of one of the build's variables."""
    text = built_file("Makefile").read_text()
    value = " ".join(re.findall(rf"^{name} \+?=(.*)", text.replace("\\\n", ""), re.MULTILINE))
    return re.sub(r"\$\((\w+)\)", lambda inner: " ".join(make_variable(inner[1])), value).split()


def sanitized_collector(folder):
    """Returns a folder to use as HEAPTHR_LIB."""
    built = Path(os.environ["HEAPTHR_LIB"])
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g1", "-pthread"]
    config = built_file("ht_config.h")
    flags += ["-std=gnu11", "-D_GNU_SOURCE=1", "-I", SOURCE, "-include", config]

    def gcc(*words):
        done = execute([need("gcc"), *flags, *words], cwd=folder)
        assert done.returncode == 0, done.stderr

    sources = {
        name.replace("/", "-") + ".o": name for name in make_variable("heapthr_native_SOURCES")
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda made: gcc("-c", SOURCE / sources[made], "-o", made), sources))
    gcc(*sources, *make_variable("heapthr_native_LDADD"), "-o", "heapthr-native")
    (folder / "heapthr_agent.so").symlink_to(built / "heapthr_agent.so")
    return folder


def test_collector_under_asan_and_ubsan(tmp_path):
    settings = {"HEAPTHR_LIB": str(sanitized_collector(tmp_path)), "ASAN_OPTIONS": "detect_leaks=0"}
    for seed in range(*map(int, os.environ.get("HEAPTHR_FUZZ_SEEDS", "0:8").split(":"))):
        fuzz(tmp_path / f"seed-{seed}", seed, 10_000, **settings)
