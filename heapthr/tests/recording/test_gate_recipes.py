"""The recipes of docs/gates.md, run from their files in examples/gates/."""

import os
import re
import shutil
import sys

import pytest
from harness import SOURCE, build, execute, need, profile, program_environment, report

pytestmark = pytest.mark.slow

RECIPES = SOURCE / "examples" / "gates"


def run(folder, *command, status=0, **environment):
    path = os.pathsep.join([str(SOURCE / "scripts"), os.environ["PATH"]])
    done = execute(command, cwd=folder, env=program_environment(PATH=path, **environment))
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def replace(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def test_a_limit_for_each_googletest_case(tmp_path):
    source = shutil.copytree(RECIPES / "gtest", tmp_path / "source")
    headers = f"-DCMAKE_INCLUDE_PATH={SOURCE / 'client'}"
    flags = f"-DCMAKE_CXX_FLAGS=-I{os.environ['HEAPTHR_INCLUDE']}"
    run(tmp_path, need("cmake"), "-S", source, "-B", ".", headers, flags)
    run(tmp_path, need("cmake"), "--build", ".")
    ctest = [need("ctest"), "--output-on-failure"]
    assert len(re.findall(r"heap\.Rows\.\w+ \.+ +Passed", run(tmp_path, *ctest))) == 3

    replace(source / "CMakeLists.txt", "SortOne 10M", "SortOne 8M")
    run(tmp_path, need("cmake"), ".")
    output = run(tmp_path, *ctest, status=8)
    assert re.findall(r"- (\S+) \(Failed\)", output) == ["heap.Rows.SortOne"]
    assert re.search(r"9\.00 MiB +load \(rows_test\.cpp", output)


def test_a_limit_for_each_pytest_test(tmp_path):
    folder = shutil.copytree(RECIPES / "pytest", tmp_path / "tests")
    replace(folder / "test_rows.py", "load(9)", "load(11)")
    settings = {"PYTHON": sys.executable, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "3 passed" in run(folder, sys.executable, "-m", "pytest", **settings)
    output = run(folder, "sh", "heap_gate.sh", status=1, **settings)
    assert "3 passed" in output
    assert re.findall(r"FAILED (\S+)", output) == ["test_rows.py::test_sort_one"]
    assert re.search(r"11\.0 MiB +load \(test_rows\.py", output)


def test_a_comparison_with_the_main_branch(tmp_path):
    source = tmp_path / "app.c"
    source.write_text(
        "#include <stdlib.h>\nvoid fill(void) { free(malloc(1000000)); }\nint main() { fill(); }\n"
    )
    git = [need("git"), "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in ("init -q", "add app.c", "commit -qm start", "branch trunk"):
        run(tmp_path, *git, *words.split())
    gate = ["sh", RECIPES / "against_main.sh", "gcc -g -fno-builtin app.c -o app", "./app"]
    replace(source, "1000000", "1050000")
    run(tmp_path, *gate, MAIN="trunk")
    replace(source, "1050000", "1060000")
    output = run(tmp_path, *gate, status=1, MAIN="trunk")
    assert "or 6.0%, over the base's 977 KiB" in output and "fill (app.c:2)" in output
    assert len(run(tmp_path, *git, "worktree", "list").splitlines()) == 1


def test_a_renamed_function_voids_the_gate(tmp_path):
    for name, status in (("spike", 1), ("old_name", 2)):
        options = [f"--toggle-collect={name}", f"--heapthr-out-file={name}"]
        profile(tmp_path, *options, build("windows.c"), "peaks")
        output = report("--fail-if=total:peak>1M", tmp_path / name, status=status)
        assert ("never matched" in output) == (status == 2)


@pytest.mark.both_recorders
def test_an_allocator_that_goes_unseen_voids_the_gate(tmp_path):
    program = build("other_allocators.cpp", "-DJEMALLOC", "-l:libjemalloc_pic.a")
    file = profile(tmp_path, program, "bypass").file
    assert "can't judge" in report("--fail-if=total:peak>1G", file, status=2)
