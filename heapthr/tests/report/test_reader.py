"""Files as they reach people, damaged and hostile ones, and where the report is written."""

import copy
import csv
import gzip
import io
import os
import random
import subprocess

import pytest
from harness import PRINT, execute
from synthetic import Synthetic, call, encode, figures, refusal, show

# isort: split
from report import progress
from report.profile import reader


def sample(name="worker"):
    """A row in every table, with `name` wherever the file holds text."""
    made = Synthetic(command=[name, name], features=["leak-check", "lifetimes"])
    made.note(name, name)
    main = made.thread("app")
    frame = made.frame(name, name, 3, path=name, build_id=name, offset=5)
    worker = made.thread(name, start_function=name, creator=1, creation_node=made.stack("main"))
    site = made.held(
        worker, [frame, "work", "main"], 100, 7, type=name, lost_bytes=9, lost_blocks=1
    )
    other = made.held(main, "setup a.c:1 < main", 50)
    made.handoff(worker, main, 1, 100)
    for table in ("lifetimes", "ages"):
        made.add(table, site=site, bucket=1, blocks=1, bytes=100)
    root = made.add("roots", kind="global", name=name, object=0)
    made.add("kept", site=site, root=root, via=other, blocks=1, bytes=100)
    made.timeline({main: [50, 50], worker: [0, 700]})
    for second in range(1, 7):
        change = {0: {"blocks": 1, "bytes": 9}}
        counters = {site: {"allocs": second, "allocated_bytes": 100_000 * second}}
        made.snapshot(name if second == 1 else None, second * 10**6, counters, change, change)
    return made


def saved(folder, data):
    (folder / "profile").write_bytes(data)
    return folder / "profile"


def table(records, name):
    return next(record for record in records if record.get("name") == name)


WHOLE = encode(sample().records())
FORMS = {
    "gzip": gzip.compress(WHOLE),
    "gzip in two members": gzip.compress(WHOLE[:999]) + gzip.compress(WHOLE[999:]),
    "CRLF": WHOLE.replace(b"\n", b"\r\n"),
    "CR": WHOLE.replace(b"\n", b"\r"),
    "byte order mark": b"\xef\xbb\xbf" + WHOLE,
    "UTF-16": WHOLE.decode().encode("utf-16"),
    "no last newline": WHOLE[:-1],
    "blank lines": b"\n" + WHOLE.replace(b"\n", b"\n\n"),
    "a long callgrind half": WHOLE.replace(b"\n", b"\n" + b"fn=(1)\n" * 299_500, 1),
    "chunks of one row": encode(sample().records(chunk=1)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(tmp_path, form):
    found = figures(saved(tmp_path, FORMS[form]))
    assert found["totals"]["live_bytes"] == 750
    assert found == figures(saved(tmp_path, WHOLE))


def test_gzip_on_standard_input():
    done = subprocess.run([*PRINT, "-"], input=FORMS["gzip"], capture_output=True, check=True)
    assert b"750 B in 8 blocks" in done.stdout


def test_unknown_things_are_ignored_and_left_out_columns_filled(tmp_path):
    records = sample().records()
    records.append({"record": "weather", "sky": [{"blue": 1}]})
    records.append({"record": "table", "name": "later", "first": 7, "columns": 3})
    columns = table(records, "sites")["columns"]
    columns.update(colour=["red"], freed_bytes=[200, 0], frees=[2, 0])
    del columns["live_bytes"], columns["live_blocks"], columns["type"]
    site = figures(saved(tmp_path, encode(records)))["sites"][0]
    assert (site["live_bytes"], site["live_blocks"], site["type"]) == (500, 5, None)


def test_of_several_writes_to_a_pipe_the_last_whole_one_counts(tmp_path):
    found = figures(saved(tmp_path, encode(Synthetic().records()) + WHOLE + WHOLE[:2500]))
    assert found["totals"]["live_bytes"] == 750
    assert "last whole one" in found["notes"][-1]["text"]


def changed(name, **values):
    records = sample().records()
    record = records[0] if name == "header" else table(records, name)
    for key, value in values.items():
        (record if key in record or name == "header" else record["columns"])[key] = value
    return encode(records)


def deep_stack():
    made = Synthetic()
    made.held(made.thread("app"), ["f"] * 10_001, 1)
    return encode(made.records())


BAD_FILES = {
    "is empty": b"",
    "no end record": WHOLE[: WHOLE.rindex(b"#ht")],
    "is cut short": WHOLE[:-200],
    "gzip stream has no end": FORMS["gzip"][:-20],
    "is damaged": FORMS["gzip"][:-8] + b"\0" * 8,
    "not a heapthr profile.": b"hello\n",
    "read it with ms_print": b"desc: (none)\ncmd: ls\n",
    "another tool's callgrind file": b"# callgrind format\nversion: 1\ncreator: callgrind-3.19\n",
    "it is a program": b"\x7fELF\2\1",
    "format version 2, newer": changed("header", version=2),
    "has a cycle": changed("nodes", up=[-1, 1, 1, 3]),
    "before the first node": changed("nodes", up=[1, 1, 1, 3]),
    "names no row of threads": changed("sites", thread=[0, 2]),
    "names no row of nodes": changed("sites", node=[0, -1]),
    "wrong kind": changed("sites", allocs=[1.5, 1]),
    "doesn't have its chunk's 2 rows": changed("sites", allocs=[1]),
    "missing or out of order": changed("sites", first=1),
    "more rows than the file can hold": changed("ages", rows=10**12, columns={}),
    "site_changes names no row": changed("site_changes", skip=[2] * 6),
    "should have": WHOLE.replace(b'#ht {"record": "note"', b"# "),
    "record 3 is not JSON": WHOLE.replace(b'"note"', b"note"),
    "nested deeper than the limit": WHOLE.replace(b'"note"', b"[" * 100_000),
    "deeper than the limit of 10,000 frames": deep_stack(),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gets_one_line_that_names_the_cause(tmp_path, cause):
    file = saved(tmp_path, BAD_FILES[cause])
    assert cause in refusal(file).replace(str(file), "")


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    assert "no heapthr profile" in refusal(tmp_path)


def test_input_past_the_limits_of_size_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_LINE_BYTES", 2 << 20)
    monkeypatch.setattr(reader, "MAX_FILE_BYTES", 8 << 20)
    for filler, cause in ((b"x", "has a line over the limit"), (b"x\n", "larger than the limit")):
        bomb = gzip.compress(b"# callgrind format\n" + filler * (5 << 20), 1)
        assert cause in refusal(saved(tmp_path, bomb))


ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    63,
    2**31,
    2**53,
    2**63 - 1,
    2**70,
    1.5,
    "",
    "\0\ud800",
    [],
    {},
    [[1]],
]
QUESTIONS = [
    *("--metric=peak", "--format=json", "--format=csv", "--snapshots", "--from=2s --to=5s"),
    *("--by=size", "--by=type --format=json", "--by=lifetime", "--by=line", "--diff=base"),
    *("--fail-if=total:live>0", "--debug-dir=.", "--thread=2 --metric=lost"),
]


def mutate(value, dice):
    """Changes or removes one value somewhere inside a list or an object."""
    key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value, dict) and "columns" in value and dice.random() < 0.8:
        key = "columns"
    if isinstance(value[key], (list, dict)) and value[key] and dice.random() < 0.93:
        mutate(value[key], dice)
    elif dice.random() < 0.1:
        del value[key]
    else:
        value[key] = copy.deepcopy(dice.choice(ODD_VALUES))


def test_fuzzed_files_get_a_report_or_one_line(tmp_path, monkeypatch):
    """HEAPTHR_FUZZ sets the number of files."""
    monkeypatch.chdir(tmp_path)
    sample().write(tmp_path, "base")
    statuses = set()
    for seed in range(int(os.environ.get("HEAPTHR_FUZZ", "600"))):
        dice, records = random.Random(seed), sample().records()
        if seed % 8:
            mutate(records, dice)
        data = bytearray(encode(records))
        if not seed % 8:
            start = dice.randrange(len(data))
            data[start : start + dice.randrange(3)] = dice.randbytes(dice.randrange(3))
        done = call(saved(tmp_path, data), *dice.choice(QUESTIONS).split())
        assert done.status != 2 or (done.stderr.count("\n"), done.data) == (1, b""), seed
        statuses.add(done.status)
    assert statuses == {0, 1, 2}


HOSTILE = '=cmd|"x",\x1b[2J\x9b\u202e\r\n#ht {"record":"end"}\udcff\0'


def test_hostile_names_stay_text(tmp_path):
    file = sample(HOSTILE).write(tmp_path)
    found = figures(file)
    assert found["threads"][1]["name"] == found["sites"][0]["frames"][0]["function"] == HOSTILE
    groupings = [f"--by={by}" for by in ("thread", "thread-name", "line", "object", "type", "size")]
    for option in ("--fail-if=live>0", "--snapshots", *groupings):
        done = call(file, option)
        for line in (done.data.decode() + done.stderr).split("\n"):
            assert line.isprintable() and not line.startswith("#ht"), option
        cells = [
            c
            for row in csv.reader(io.StringIO(call(file, option, "--format=csv").data.decode()))
            for c in row
        ]
        assert all(cell.isprintable() and not cell.startswith("=") for cell in cells), option
    assert r"\x1b[2J\u009b\u202e\x0d\x0a" in show(file) and r"\xff\x00" in show(file)
    assert refusal(file, "--thread=nobody")[:-1].isprintable()


def test_a_reader_that_has_left_is_no_error(tmp_path):
    gone, pipe = os.pipe()
    os.close(gone)
    command = [*PRINT, saved(tmp_path, WHOLE)]
    done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False)
    os.close(pipe)
    assert (done.returncode, done.stderr) == (0, b"")


def test_an_ascii_locale_is_no_error(tmp_path):
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = execute([*PRINT, sample("größe").write(tmp_path)], env=environment)
    assert done.returncode == 0 and r"gr\xf6\xdfe" in done.stdout


def test_an_output_file_is_whole_or_untouched(tmp_path):
    file, out = saved(tmp_path, WHOLE), tmp_path / "out.txt"
    assert show(file, "-o", out) == "" and out.read_text() == show(file)
    refusal(file, "-o", out, "--thread=nobody")
    assert out.read_text() == show(file)
    assert "would overwrite the profile" in refusal(file, "-o", file)
    assert "No such file" in refusal(file, "-o", tmp_path / "absent" / "out.txt")
    assert "No space left" in refusal(file, "-o", "/dev/full")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.txt", "profile"]


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal_and_is_wiped(tmp_path, monkeypatch, terminal):
    class Screen(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setattr(progress, "QUIET_S", 0)
    monkeypatch.setattr("sys.stderr", Screen())
    progress.start()
    reader.read(str(saved(tmp_path, WHOLE)))
    progress.stop()
    shown = progress.sys.stderr.getvalue()
    assert ("reading... 100%" in shown and shown.endswith("\r\x1b[K")) if terminal else not shown
