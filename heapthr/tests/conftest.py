"""How pytest runs this suite."""

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "xdist_group: with xdist, tests that share one worker")
    config.addinivalue_line("markers", "slow: left to `make check-slow`")
    config.addinivalue_line("markers", "both_recorders: runs under Valgrind, and natively")
    config.addinivalue_line("markers", "valgrind_only(why): an exception to its file's mark")
    config.addinivalue_line("markers", "native_only: runs on the native recorder")


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if marked("both_recorders") and not marked("valgrind_only") and not marked("native_only"):
        metafunc.parametrize("recorder", ["valgrind", "native"], indirect=True)


@pytest.fixture(autouse=True)
def recorder(request, monkeypatch):
    """Makes harness.profile and harness.tool_command use this test's recorder, and names it."""
    default = "native" if request.node.get_closest_marker("native_only") else "valgrind"
    name = getattr(request, "param", default)
    monkeypatch.setenv("HEAPTHR_RECORDER", name)
    return name


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """Ends the output with the plain count that `make check` promises."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput") or config.option.collectonly:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    line = f"{count('passed')} passed, {count('failed', 'error')} failed"
    skipped = count("skipped", "xfailed")
    reporter.write_line(f"{line}, {skipped} skipped" if skipped else line)
