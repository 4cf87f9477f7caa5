"""Where the profile goes, and what happens when it can't."""

import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from harness import (
    TIMEOUT_S,
    Figures,
    build,
    execute,
    is_native,
    need,
    profile,
    tool_command,
    tool_environment,
)

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]

OUT = "--heapthr-out-file=out/profile"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can do that")


def kept(file):
    return Figures(file).sum_in("keep", "live_bytes")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "spare").mkdir()
    return tmp_path


def run(folder, scenario, *options):
    program = build("bad_disks.c")
    return profile(folder, *options, program, scenario, env={"TMPDIR": str(folder / "spare")})


def assert_fell_back(folder, log, cause):
    [spare] = (folder / "spare").glob("heapthr-*/*")
    complaint = f"heapthr: can't write {folder}/out/profile: {cause}. The profile goes to {spare} "
    assert log.count(complaint) == 1, log
    assert f"heapthr_print {spare.relative_to(folder)}" in log
    assert stat.S_IMODE(spare.parent.stat().st_mode) == 0o700
    assert kept(spare) == 3000


def test_removed_folder(folder):
    assert_fell_back(folder, run(folder, "remove_folder", OUT).stderr, "No such file or directory")


@pytest.mark.parametrize(
    "scenario, cause",
    [("fill_disk", "No space left on device"), ("make_read_only", "Read-only file system")],
)
def test_disk_that_fails_keeps_the_last_good_file(folder, scenario, cause):
    private = [need("unshare"), "--map-root-user", "--mount"]
    if execute([*private, "mount", "-t", "tmpfs", "none", folder / "out"]).returncode != 0:
        pytest.skip("this system gives no private mounts")
    script = 'mount -t tmpfs -o size=256k none out && "$@" && cp -r out copy'
    command = [
        *private,
        "sh",
        "-c",
        script,
        "sh",
        *tool_command(OUT, build("bad_disks.c"), scenario),
    ]
    done = execute(command, cwd=folder, env=tool_environment(TMPDIR=str(folder / "spare")))
    assert done.returncode == 0, done.stderr
    assert_fell_back(folder, done.stderr, cause)
    assert kept(folder / "copy" / "profile") == 1000
    assert set(os.listdir(folder / "copy")) <= {"profile", "filling"}


@pytest.mark.valgrind_only("a limit that the program sets doesn't bind its collector")
def test_limit_on_file_size_raises_no_signal(folder):
    done = run(folder, "limit_file_size", "-q", OUT)
    assert f"File too large. The last good profile is older: {folder}/out/profile" in done.stderr
    assert os.listdir(folder / "out") == ["profile"] and os.listdir(folder / "spare") == []
    assert kept(folder / "out" / "profile") == 1000


def test_every_descriptor_in_use(folder):
    command = tool_command(OUT, build("bad_disks.c"), "use_every_descriptor")
    done = execute([need("prlimit"), "--nofile=64", *command], cwd=folder, env=tool_environment())
    assert done.returncode == 0, done.stderr
    assert kept(folder / "out" / "profile") == 3000


@as_root
@pytest.mark.parametrize(
    "scenario, mode", [("change_user", 0o755), ("change_user", 0o777), ("change_root", 0o755)]
)
def test_folder_that_the_program_can_no_longer_reach(folder, scenario, mode):
    folder.chmod(0o700)
    (folder / "out").chmod(mode)
    assert "can't write" not in run(folder, scenario, OUT).stderr
    assert os.listdir(folder / "out") == ["profile"]
    assert kept(folder / "out" / "profile") == 3000


def test_sequence_number_keeps_each_requested_write(folder):
    profile(
        folder,
        "--heapthr-out-file=out/%q{TAG}.%%.%n",
        build("bad_disks.c"),
        "nothing",
        env={"TAG": "a%p"},
    )
    assert sorted(os.listdir(folder / "out")) == [f"a%p.%.{n}" for n in range(1, 6)]
    assert (kept(folder / "out" / "a%p.%.4"), kept(folder / "out" / "a%p.%.5")) == (1000, 3000)


def test_link_stays_a_link(folder):
    (folder / "link").symlink_to("out/target")
    run(folder, "nothing", "--heapthr-out-file=link")
    assert (folder / "link").is_symlink()
    assert kept(folder / "out" / "target") == 3000


def test_pipe_is_written_straight_to(folder):
    done = profile(folder, "--heapthr-out-file=/dev/stdout", build("named_frames.c"))
    (folder / "piped").write_text(done.stdout)
    assert Figures(folder / "piped").sum_in("shared", "live_bytes") == 110_000


def test_closed_pipe_raises_no_signal(folder):
    command = tool_command("--heapthr-out-file=/dev/stdout", build("bad_disks.c"), "wait_for_input")
    environment = tool_environment(TMPDIR=str(folder / "spare"))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes) as process:
        assert "ready\n" in process.stdout
        process.stdout.close()
        process.stdin.close()
        log = process.stderr.read()
        assert process.wait(TIMEOUT_S) == 0
    assert kept(re.search(r"Broken pipe. The profile goes to (\S+)", log)[1]) == 3000


def test_child_leaves_its_parents_pipe_alone(folder):
    done = run(folder, "fork_a_child", "--heapthr-out-file=/dev/stdout")
    assert len(set(re.findall(r"^pid: \d+", done.stdout, re.MULTILINE))) == 1
    assert kept(done.file) == 1000


def test_child_that_works_before_its_exec_leaves_a_profile(folder):
    assert sorted(map(kept, run(folder, "exec_after_work").files)) == [3000, 101_000]


def test_child_with_a_used_pid_leaves_the_earlier_file(folder):
    private = [need("unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if execute([*private, "true"]).returncode != 0:
        pytest.skip("this system gives no private pids")
    earlier = [folder / f"heapthr.out.{pid}" for pid in range(3 if is_native() else 2, 20)]
    for file in earlier:
        file.write_text("earlier")
        os.utime(file, (2**31 - 1, 2**31 - 1))  # not older than the run
    command = tool_command(build("bad_disks.c"), "fork_a_child")
    execute([*private, *command], cwd=folder, env=tool_environment())
    assert {file.read_text() for file in earlier} == {"earlier"}
    assert [kept(file) for file in folder.glob("again1.heapthr.out.*")] == [1000]


def test_relative_name_keeps_its_folder_across_a_traced_exec(folder):
    script = f"cd spare && exec {build('named_frames.c')}"
    profile(folder, "--trace-children=yes", OUT, shutil.which("sh"), "-c", script)
    assert sorted(os.listdir(folder / "out")) == ["exec1.profile", "profile"]


@pytest.mark.parametrize(
    "name, cause",
    [("out", "Is a directory"), ("x" * 300, "File name too long"), ("loop", "symbolic links")],
    ids=["folder", "long", "loop"],
)
def test_unusable_name_is_refused_before_the_program_runs(folder, name, cause):
    Path(folder / "loop").symlink_to("loop")
    done = profile(folder, f"--heapthr-out-file={name}", need("echo"), "ran", status=1)
    assert cause in done.stderr and done.stdout == ""
