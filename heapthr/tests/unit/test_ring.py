"""The native recorder's protocol, under ThreadSanitizer."""

import platform

from harness import SOURCE, TESTS, execute, need


def test_events_arrive_whole_and_in_order_with_no_data_race(tmp_path):
    sources = ["agent/send.c", "collector/ring.c", "collector/port.c", "shared.c"]
    sources = [TESTS / "unit" / "ring_protocol.c", *(SOURCE / "native" / name for name in sources)]
    sources += [SOURCE / "engine" / "model" / "containers.c"]
    flags = ["-fsanitize=thread", "-O1", "-g1", "-pthread", "-D_GNU_SOURCE", "-I", SOURCE]
    flags += ["-ffunction-sections", "-Wl,--gc-sections"]
    done = execute([need("gcc"), *flags, *sources, "-o", tmp_path / "ring"])
    assert done.returncode == 0, done.stderr
    # ThreadSanitizer can't place its shadow memory where addresses are very random.
    fixed = [need("setarch"), platform.machine(), "--addr-no-randomize"]
    done = execute([*fixed * (execute([*fixed, "true"]).returncode == 0), tmp_path / "ring"])
    assert (done.returncode, done.stderr, done.stdout) == (0, "", f"{4 * 80_000 + 1}\n")
