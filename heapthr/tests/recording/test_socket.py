"""--out-socket and `heapthr_control receive`, on loopback."""

import contextlib
import os
import re
import socket
import subprocess
import threading

import pytest
from harness import CONTROL, TIMEOUT_S, Figures, build, execute, need, profile
from records import Records

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]


@contextlib.contextmanager
def receiver(folder, *options):
    command = [*CONTROL, "receive", "0", f"--dir={folder}", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            yield int(re.fullmatch(r"listening on 127\.0\.0\.1:(\d+)\n", line)[1])
        finally:
            process.terminate()
    assert process.returncode == 0


def send(port, content):
    with socket.create_connection(("127.0.0.1", port), TIMEOUT_S) as connection:
        connection.sendall(content)
        connection.shutdown(socket.SHUT_WR)
        return connection.recv(200).decode()


def run(folder, port, *program):
    program = program or (build("bad_disks.c"), "nothing")
    options = ["--checkpoints=no", f"--out-socket=127.0.0.1:{port}"]
    return profile(folder, *options, *program, env={"TMPDIR": str(folder)})


def fallback(folder):
    [file] = folder.glob("heapthr-*/heapthr.out.*")
    return file


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return profile(tmp_path_factory.mktemp("whole"), build("named_frames.c")).file.read_bytes()


def of_process(content, pid):
    return re.sub(rb'"pid":\d+', b'"pid":' + pid, content)


def test_each_process_has_one_file_at_the_receiver_and_none_here(tmp_path):
    with receiver(tmp_path / "stored") as port:
        done = run(tmp_path, port, build("bad_disks.c"), "fork_a_child")
    assert os.listdir(tmp_path) == ["stored"]
    files = (tmp_path / "stored").iterdir()
    assert sorted(Figures(file).sum_in("keep", "live_bytes") for file in files) == [1000, 3000]
    assert f"The profile went to the receiver 127.0.0.1:{port}" in done.stderr


@pytest.mark.valgrind_only("only the receiver is under test")
def test_receiver_stores_whole_profiles_only(tmp_path, whole):
    lines = whole.split(b"\n")
    with receiver(tmp_path) as port:
        for content in [
            b"",
            b"hello\n",
            whole[:100],
            whole[: len(whole) - 200],
            whole[:-1],
            whole + b"more\n",
            b"\n".join(lines[:-3] + lines[-2:]),
            of_process(whole, b'"../up"'),
        ]:
            assert send(port, content).startswith("error: ")
        assert os.listdir(tmp_path) == []
        assert send(port, whole) == "ok\n"
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [whole]


@pytest.mark.parametrize("option", ["--max-files", "--max-total"])
@pytest.mark.valgrind_only("only the receiver is under test")
def test_receiver_bounds_what_it_stores(tmp_path, whole, option):
    limit = 2 if option == "--max-files" else len(whole) * 5 // 2
    with receiver(tmp_path, f"{option}={limit}") as port:
        for pid in [b"1", b"1", b"1", b"2"]:
            assert send(port, of_process(whole, pid)) == "ok\n"
        assert option in send(port, of_process(whole, b"3"))
    assert len(os.listdir(tmp_path)) == 2


def test_refusal_reaches_the_user(tmp_path):
    with receiver(tmp_path / "stored", "--max-size=1K") as port:
        assert "larger than the receiver's --max-size" in run(tmp_path, port).stderr
    assert Figures(fallback(tmp_path)).sum_in("keep", "live_bytes") == 3000


def test_receiver_that_is_away(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        done = run(tmp_path, reserved.getsockname()[1])
    assert done.stderr.count("Connection refused. The next write tries again.\n") == 1
    assert str(fallback(tmp_path)) in done.stderr


def test_receiver_that_stalls(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        done = run(tmp_path, deaf.getsockname()[1], build("wide_graph.c"), "calls", 10)
    assert "timed out" in done.stderr.lower()
    assert Records(fallback(tmp_path)).live_bytes == 11_000_000


def test_receiver_that_hangs_up_is_tried_again(tmp_path):
    def hang_up_four_times():
        for _ in range(4):
            with listener.accept()[0] as connection:
                connection.recv(1)
        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
            (tmp_path / "last").write_bytes(stream.read())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(TIMEOUT_S)
        server = threading.Thread(target=hang_up_four_times)
        server.start()
        done = run(tmp_path, listener.getsockname()[1])
        server.join()
    assert "can't send the profile" in done.stderr
    assert Figures(tmp_path / "last").sum_in("keep", "live_bytes") == 3000


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.256:1", "localhost:65536", "[:::1]:1"])
def test_bad_address_is_refused_before_the_program_runs(tmp_path, address):
    done = profile(tmp_path, f"--out-socket={address}", need("echo"), "ran", status=1)
    assert "numeric address and port" in done.stderr and done.stdout == ""


@pytest.mark.valgrind_only("only the receiver is under test")
def test_receiver_names_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = execute([*CONTROL, "receive", taken.getsockname()[1]], cwd=tmp_path)
    assert done.returncode == 2 and "Address already in use" in done.stderr
