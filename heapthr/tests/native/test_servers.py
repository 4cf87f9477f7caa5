"""Debian's servers give the right answers under load, and leave whole profiles."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Figures, tool_command, tool_environment
from records import Records, eventually
from servers import Nginx, Postgres, Redis, value_of

pytestmark = [pytest.mark.native_only, pytest.mark.slow]
CLIENTS = 4
COUNT = 300


def load(server):
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(lambda client: server.store_and_check(client, COUNT), range(CLIENTS)))


def peak_under(figures, function):
    sites = [s for s in figures["sites"] if function in [f["function"] for f in s["frames"]]]
    return sum(site["peak_bytes"] for site in sites)


def assert_whole(files):
    for file in files:
        records = Records(file)
        assert records.header["reason"] == "exit", file
        assert not records.notes.keys() & {"cut", "bypass", "lost-children", "late-fork"}


def test_redis_on_jemalloc_with_a_background_save(tmp_path):
    with Redis(tmp_path, tool_command(), tool_environment()) as server:
        load(server)
        server.converse([("BGSAVE\r\n", "+Background saving started\r\n")])
        eventually(lambda: "saving terminated with success" in server.log.read_text())
    assert server.process.returncode == 0
    files = list(tmp_path.glob("heapthr.out.*"))
    assert len(files) == 2
    assert_whole(files)
    stored = CLIENTS * sum(len(value_of(i)) for i in range(COUNT))
    for file in files:
        assert stored < peak_under(Figures(file), "readQueryFromClient") < 1.5 * stored


def test_nginx_with_a_master_and_two_workers(tmp_path):
    with Nginx(tmp_path, tool_command(), tool_environment()) as server:
        load(server)
    assert server.process.returncode == 0
    files = list(tmp_path.glob("heapthr.out.*"))
    assert len(files) == 3
    assert_whole(files)
    # Each request has a pool of its own.
    pools = sum(Figures(file).sum_in("ngx_memalign", "frees") for file in files)
    assert pools >= CLIENTS * COUNT


def test_postgresql_with_a_process_for_each_client(tmp_path):
    with Postgres(tmp_path, tool_command(), tool_environment()) as server:
        load(server)
    assert server.process.returncode == 0
    files = list(tmp_path.glob("heapthr.out.*"))
    assert_whole(files)
    sorters = [file for file in files if "ExecutorRun" in " ".join(Records(file).texts)]
    assert len(sorters) >= CLIENTS
    assert peak_under(Figures(sorters[0]), "PostgresMain") > 0
