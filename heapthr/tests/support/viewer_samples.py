# SPDX-License-Identifier: GPL-2.0-or-later
"""Small profiles for the tests of other viewers' formats, with figures that can be added by eye.

                     at `loaded`  at `served`  peak   at the end
1 app     read_config      1,000        1,000  1,000       1,000
2 loader  grow            40,000       10,000 40,000      10,000   Row; 30,000 freed by worker
3 worker  parse, twice         0        6,000      0       8,000   2,000 of them lost
"""

from synthetic import Synthetic

SECOND = 1_000_000
HOSTILE = [
    "</script><script>document.title='owned'</script>",
    '<img src=x onerror="document.title=1">&amp;]]><!--',
    "a;b\nsnapshot=9\nfn=forged\n1 999\n#ht {}\rn0: 5 x",
    "\x1b]0;owned\x07\u202e\udcff\udc80\x00\uffff $data",
    "(7) {lambda#1} ends in 12",
]


def counts(allocs, size, frees=0):
    made = {"allocs": allocs, "allocated_bytes": allocs * size}
    return {**made, "frees": frees, "freed_bytes": frees * size}


def server(config=1000, rows=40, **header):
    """The profile above. The arguments make another run of it, to compare with."""
    made = Synthetic(features=["leak-check", "lifetimes"], peak_time_us=3 * SECOND, **header)
    app = made.thread("app", peak_time_us=SECOND)
    loader = made.thread("loader", peak_time_us=3 * SECOND)
    worker = made.thread("worker", peak_time_us=9 * SECOND)
    settings = made.held(app, "read_config a.c:10 < main a.c:90", config, reachable_bytes=config)
    held = {"peak_bytes": rows * 1000, "thread_peak_bytes": rows * 1000}
    table = made.site(
        loader,
        "grow b.c:20 < load b.c:30 < start_thread t.c:5",
        **counts(rows, 1000, frees=30),
        **held,
        reachable_bytes=(rows - 30) * 1000,
        block_size=1000,
        type="Row",
    )
    requests = made.site(
        worker,
        "parse c.c:7 < parse c.c:9 < serve c.c:40 < start_thread t.c:5",
        **counts(580, 100, frees=500),
        thread_peak_bytes=8000,
        temporary=500,
        lost_bytes=2000,
        lost_blocks=20,
        indirectly_lost_bytes=500,
        reachable_bytes=6000,
        block_size=100,
    )
    handoff = made.handoff(loader, worker, 30, 30_000)
    brief = made.add("lifetimes", site=requests, bucket=1, blocks=500, bytes=50_000)
    long = made.add("lifetimes", site=table, bucket=6, blocks=30, bytes=30_000)
    made.add("ages", site=settings, bucket=6, blocks=1, bytes=config)
    root = made.add("roots", kind="global", name="row_cache")
    made.add(
        "kept", site=table, root=root, via=settings, blocks=rows - 30, bytes=(rows - 30) * 1000
    )
    made.snapshot("loaded", 4 * SECOND, {settings: counts(1, config), table: counts(rows, 1000)})
    made.snapshot(
        "served",
        8 * SECOND,
        {table: counts(rows, 1000, 30), requests: {**counts(360, 100, 300), "temporary": 300}},
        handoffs={handoff: {"blocks": 30, "bytes": 30_000}},
        lifetimes={brief: {"blocks": 300, "bytes": 30_000}, long: {"blocks": 30, "bytes": 30_000}},
    )
    made.timeline(
        {
            app: [0] + [config] * 9,
            loader: [1000 * n for n in (0, 10, 20, rows, rows, 30, 20, 10, 10, 10)],
            worker: [0, 0, 0, 0, 0, 2000, 4000, 6000, 6000, 8000],
        }
    )
    return made


def hostile():
    """Each name of HOSTILE in every place that holds a name, with 100 bytes for each."""
    made = Synthetic(command=HOSTILE, features=["leak-check"])
    levels = {}
    for number, name in enumerate(HOSTILE):
        thread = made.thread(name)
        frame = made.frame(name, name, 3, path=name, build_id=name)
        site = made.held(thread, [frame, "main"], 100, type=name, reachable_bytes=100)
        made.handoff(0, thread, 1, 1)
        root = made.add("roots", kind="global", name=name)
        made.add("kept", site=site, root=root, via=site, blocks=1, bytes=100)
        made.snapshot(name, (number + 1) * SECOND, {site: counts(1, 100)})
        made.note("test", name)
        levels[thread] = [100 * (second > number) for second in range(10)]
    made.timeline(levels)
    return made
