"""The whole engine on a mock host, under ASan and UBSan. The run is mock_recorder.c's main."""

import json

from harness import SOURCE, TESTS, Figures, execute, need

UNIT = TESTS / "unit"
PORT = SOURCE / "native" / "collector" / "port.c"


def compile_sanitized(program, *sources):
    warnings = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags = [*warnings, *sanitizers, '-DHT_VERSION="0"', "-I", SOURCE]
    done = execute([need("gcc"), *flags, *sources, PORT, "-o", program])
    assert done.returncode == 0, done.stderr
    return program


def header_of(file):
    [line] = [line for line in file.read_text().splitlines() if '"record":"header"' in line]
    return json.loads(line.removeprefix("#ht "))


def test_engine_on_a_mock_host(tmp_path):
    """One test, since the build takes far longer than all the runs."""
    engine = sorted((SOURCE / "engine").glob("*/*.c"))
    recorder = compile_sanitized(
        tmp_path / "recorder", UNIT / "mock_recorder.c", UNIT / "mock_host.c", *engine
    )

    def record(*options, status=0):
        done = execute([recorder, *options], cwd=tmp_path)
        assert done.returncode == status, done.stderr
        return done

    file = tmp_path / "heapthr.out.4242"
    check_figures(record(), file)
    check_figures(record("--lifetimes=yes", "--log-allocs=log"), file)
    check_log(tmp_path / "log")
    check_leak_search(record, file)
    check_function_names(record, file)
    check_options(record)


def check_figures(done, file):
    figures = Figures(file)
    main, worker = figures.thread("mock"), figures.thread('w"1')
    assert (main["peak_bytes"], main["live_bytes"], main["allocs"]) == (1300, 300, 3)
    assert (worker["peak_bytes"], worker["live_bytes"], worker["allocs"]) == (5000, 70, 3)
    assert (worker["lwp"], worker["start_function"]) == (4243, "worker")
    assert figures.sum_in("worker", "temporary") == 2
    assert figures.sum_in("worker", "mapped_bytes") == 1 << 20
    assert figures.sum_in("load", "freed_bytes") == 1000
    assert figures.sum_in("main", "allocated_bytes") == 100
    assert Figures(file, "--at=loaded").thread("mock")["live_bytes"] == 1300

    header = header_of(file)
    assert (header["peak_time_us"], header["time_us"]) == (250_000, 300_000)
    assert (header["recorder"], header["attached"], header["sample_bytes"]) == (
        "native",
        False,
        None,
    )
    status = json.loads(done.stdout)
    assert [(t["name"], t["live_bytes"]) for t in status["threads"]] == [("mock", 300), ('w"1', 70)]
    assert "The heap peaked at 6,300 bytes, 0.250 s into the run." in done.stderr
    assert "8 bytes inside a block of 300 bytes" in done.stderr


def check_log(log):
    events = [json.loads(line) for line in log.read_text().splitlines()]
    frees = [(e["time_us"], e["size"]) for e in events if e["event"] == "free"]
    assert frees == [(250_000, 5000), (250_000, 1000), (300_000, 100)]


def check_leak_search(record, file):
    record("--leak-check=yes")
    figures = Figures(file)
    assert (figures.thread(1)["reachable_bytes"], figures.thread(2)["lost_bytes"]) == (300, 70)
    assert [kept["root"]["name"] for kept in figures["kept"]] == ["root"]
    assert header_of(file)["final_search"]


def check_function_names(record, file):
    assert "never matched" not in record("--alloc-fn=Cache::get").stderr
    assert Figures(file).sum_in("load", "live_bytes") == 300
    assert header_of(file)["alloc_fns"] == ["Cache::get"]

    warned = record("--ignore-fn=Cache::get", "--alloc-fn=Cache::put", "--ignore-fn=lod").stderr
    assert Figures(file).thread("mock")["peak_bytes"] == 1000
    assert "--alloc-fn=Cache::put never matched" in warned
    assert "--ignore-fn=lod never matched" in warned
    assert "Cache::get never matched" not in warned


def check_options(record):
    refusal = record("--toggle-collect=load", status=1).stderr
    assert "--toggle-collect is for the Valgrind recorder: only Valgrind sees" in refusal
    listed = record("--help").stdout
    assert "--num-callers=<number>" in listed
    assert "--toggle-collect" not in listed


def test_formatter_and_globs(tmp_path):
    sources = [UNIT / "format_cases.c", SOURCE / "engine" / "base" / "format.c"]
    done = execute([compile_sanitized(tmp_path / "cases", *sources)])
    assert done.stdout == "as expected\n", done.stderr


def test_spans_are_sorted_as_by_qsort(tmp_path):
    sources = [SOURCE / "native/collector/symbols/spans.c", SOURCE / "engine/model/containers.c"]
    done = execute([compile_sanitized(tmp_path / "spans", UNIT / "spans_random.c", *sources)])
    assert done.stdout == "as qsort\n", done.stderr
