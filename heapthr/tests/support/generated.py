"""Writes random threaded programs with a fixed order of turns, and works out their figures.

Run as a script, in the environment that harness.py names, it checks many: generated.py FIRST COUNT.
HEAPTHR_RECORDER=native picks the native recorder.
"""

import random
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import execute, is_native, need, profile

FUNCTIONS = 4
SLOTS = 12
SIZES = [0, 1, 16, 17, 100, 1000, 4096, 70_000, 300_000, 3_000_000]
COUNTERS = ["allocs", "allocated_bytes", "frees", "freed_bytes", "live_blocks", "live_bytes"]
COUNTERS += ["temporary", "peak_bytes", "thread_peak_bytes"]

# The threads are made by clone, with no allocation of libc's own, so the generator knows every
# block of the process. The native recorder needs threads of libc's making, and is told to ignore the
# one block that each costs. A thread waits for each of its turns, and hands on to the next.
PREAMBLE = """
#define _GNU_SOURCE
#include <linux/futex.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
static void* slot[%(slots)d];
static char stacks[%(threads)d + 1][1 << 17] __attribute__((aligned(16)));
static int turn;
static void await(int wanted) {
   for (int now; (now = __atomic_load_n(&turn, __ATOMIC_ACQUIRE)) < wanted;)
      syscall(SYS_futex, &turn, FUTEX_WAIT, now, 0);
}
static void hand_on(void) {
   __atomic_add_fetch(&turn, 1, __ATOMIC_RELEASE);
   syscall(SYS_futex, &turn, FUTEX_WAKE, 1000);
}
static void spawn(int (*run)(void*), int number) {
   int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
   pthread_t thread;
   if (%(by_libc)d ? pthread_create(&thread, 0, (void* (*)(void*))run, 0) != 0
                   : clone(run, stacks[number] + sizeof *stacks, flags, 0) < 0)
      abort();
}
#define ALLOCATOR(name) \\
   __attribute__((noinline)) void name(int how, int i, size_t size) { \\
      slot[i] = how == 0 ? malloc(size) : how == 1 ? calloc(size, 1) \\
              : how == 2 ? memalign(256, size) : realloc(slot[i], size); \\
   }
"""
REALLOC = 3
IN_PTHREAD_CREATE = [
    "calloc",
    "*allocate_dtv",
    "*allocate_tls",
    "allocate_stack",
    "*pthread_create*",
]
IGNORE_SPAWN = [*(f"--alloc-fn={name}" for name in IN_PTHREAD_CREATE), "--ignore-fn=spawn"]


@dataclass
class Block:
    site: tuple
    size: int


class Program:
    """`source`, and its right `sites` by (thread, function, calling line) and `handoffs`."""

    def __init__(self, seed, by_libc):
        self.by_libc = by_libc
        self.random = random.Random(seed)
        self.sites = defaultdict(Counter)
        self.handoffs = defaultdict(Counter)
        self.blocks, self.latest, self.thread_peaks, self.peak = {}, {}, Counter(), 0
        self.bodies = {1: []}
        running, turns = [1], self.random.randrange(20, 300)
        for turn in range(turns):
            thread = self.random.choice(running)
            self.bodies[thread].append(
                f"await({turn}); {self.act(thread, turn, running)} hand_on();"
            )
        self.bodies[1].append(f"await({turns});")
        self.source = self.write()

    def act(self, thread, turn, running):
        chance, index = self.random.random(), self.random.randrange(SLOTS)
        if chance < 0.08:
            child = len(self.bodies) + 1
            self.bodies[child] = []
            running.append(child)
            if self.by_libc:
                self.latest[thread] = None
            return f"spawn(thread{child}, {child});"
        if chance < 0.11 and thread != 1:
            running.remove(thread)
            return ""
        if chance < 0.4 and self.latest.get(thread):
            index = next((i for i, b in self.blocks.items() if b is self.latest[thread]), index)
        how, size = self.random.randrange(4), self.random.choice(SIZES)
        if index in self.blocks:
            self.free(thread, self.blocks.pop(index))
            if how != REALLOC or size == 0:
                return f"free(slot[{index}]); slot[{index}] = 0;"
        function = f"allocate{self.random.randrange(FUNCTIONS)}"
        # Half of the calls share a line, so that a site sees many blocks.
        line = 1 if self.random.random() < 0.5 else turn + 2
        self.blocks[index] = self.allocate((thread, function, line), size)
        return f"\n#line {line}\n{function}({how}, {index}, {size});"

    def free(self, thread, block):
        site = self.sites[block.site]
        site.update(frees=1, freed_bytes=block.size, live_blocks=-1, live_bytes=-block.size)
        site["temporary"] += self.latest.get(thread) is block
        if block.site[0] != thread:
            self.handoffs[block.site[0], thread].update(blocks=1, bytes=block.size)

    def allocate(self, key, size):
        thread = key[0]
        self.sites[key].update(allocs=1, allocated_bytes=size, live_blocks=1, live_bytes=size)
        own = [site for (owner, *_), site in self.sites.items() if owner == thread]
        self.peak = raised(self.peak, self.sites.values(), "peak_bytes")
        self.thread_peaks[thread] = raised(self.thread_peaks[thread], own, "thread_peak_bytes")
        self.latest[thread] = Block(key, size)
        return self.latest[thread]

    def write(self):
        lines = [PREAMBLE % {"slots": SLOTS, "threads": len(self.bodies), "by_libc": self.by_libc}]
        lines += [f"ALLOCATOR(allocate{i})" for i in range(FUNCTIONS)]
        for thread, body in reversed(self.bodies.items()):
            name = "main(void)" if thread == 1 else f"thread{thread}(void* unused)"
            lines += [f"int {name} {{", *body, "return 0; }"]
        return "\n".join(lines)


def raised(peak, sites, counter):
    """The new peak of these sites. Above the old one, it also copies their live bytes."""
    live = sum(site["live_bytes"] for site in sites)
    if live > peak:
        for site in sites:
            site[counter] = site["live_bytes"]
    return max(live, peak)


def check(seed, folder):
    program = Program(seed, by_libc=is_native())
    source = folder / "generated.c"
    source.write_text(program.source)
    flags = ["-O0", "-gdwarf-4", "-fno-builtin", "-Wl,-z,now"]
    compiled = execute([need("gcc"), *flags, source, "-o", folder / "generated"])
    assert compiled.returncode == 0, compiled.stderr
    options = IGNORE_SPAWN if is_native() else ["--sanity-level=3"]
    figures = profile(folder, *options, folder / "generated").figures()

    sites = defaultdict(Counter)
    for site in figures["sites"]:
        if site["allocs"]:
            key = site["thread"], site["frames"][0]["function"], site["frames"][1]["line"]
            sites[key].update({counter: site[counter] for counter in COUNTERS})
    assert {k: +v for k, v in sites.items()} == {k: +v for k, v in program.sites.items()}, seed
    handoffs = {
        (h["from"], h["to"]): {"blocks": h["blocks"], "bytes": h["bytes"]}
        for h in figures["handoffs"]
    }
    assert handoffs == program.handoffs, seed
    assert figures["totals"]["peak_bytes"] == program.peak, seed
    peaks = {thread["number"]: thread["thread_peak_bytes"] for thread in figures["threads"]}
    assert peaks == {thread: program.thread_peaks[thread] for thread in program.bodies}, seed


def passes(seed):
    with tempfile.TemporaryDirectory() as folder:
        try:
            check(seed, Path(folder))
        except AssertionError as error:
            print(f"seed {seed} failed: {error}")
            return False
    return True


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    with ProcessPoolExecutor() as pool:
        passed = sum(pool.map(passes, range(first, first + count)))
    print(f"{passed} passed, {count - passed} failed")
    sys.exit(passed != count)
