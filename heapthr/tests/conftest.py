"""How pytest runs this suite."""

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "xdist_group: with xdist, tests that share one worker")
    config.addinivalue_line("markers", "slow: left to `make check-slow`")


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
