"""The benchmark's tables for --sample.

jemalloc's profiler needs jemalloc as the allocator, so whatever is compared with it gets the same
one. All sample every 512 KiB.

SPDX-License-Identifier: GPL-2.0-or-later
"""

from __future__ import annotations

from collections.abc import Callable

from loads import BENCH, LOADS, MORE_RUNS, deep
from markdown import MB, heading, row
from measure import (
    Rounds,
    RunError,
    compile_c,
    cpu_ratio_on_one_core,
    in_turn,
    logged,
    program,
    summed_up,
    time_ratio,
    with_margin,
)
from native import LEAST_CLOSE_RUNS, SAMPLED, Chosen

# Start-up is much of so short a run as deep's. A longer one shows the cost that lasts.
SAMPLED_LOADS = LOADS | {"deep, 10 times": lambda: deep(40_000_000, 100_000, 4, 0)}


def _on_jemalloc(*preloads: str) -> list[str]:
    return [program("env"), f"LD_PRELOAD={':'.join([*preloads, 'libjemalloc.so.2'])}"]


def _beside_jemalloc(runners: dict[str, list[str]], command: list[str]) -> dict[str, list[str]]:
    """Adds jemalloc's profiler, and heapthr on jemalloc. Both write a profile at exit."""
    profiler = "MALLOC_CONF=prof:true,lg_prof_sample:19,prof_final:true"
    pair = {"jemalloc's": [*_on_jemalloc(), profiler], "on jemalloc": [*_on_jemalloc(), *SAMPLED]}
    return {name: [*words, *command] for name, words in (runners | pair).items()}


def _rounds(commands: dict[str, list[str]], runs: int) -> Rounds:
    rounds = in_turn(commands, runs)
    if not rounds[0]["jemalloc's"].file_bytes:
        raise RunError("the benchmark needs libjemalloc.so.2, built with --enable-prof")
    return rounds


def cost(chosen: Chosen, runs: int) -> None:
    runs = max(runs, LEAST_CLOSE_RUNS)
    against = ("time", "CPU on one core")
    columns = *against, *(f"{column}, against jemalloc's profiler" for column in against)
    heading(f"--sample, by {runs} runs", "load", "alone", *columns, "more memory")
    for name in chosen(SAMPLED_LOADS):
        commands = _beside_jemalloc({"alone": [], "heapthr": SAMPLED}, SAMPLED_LOADS[name]())
        rounds = _rounds(commands, runs * MORE_RUNS.get(name, 1))
        alone, ours, _, _ = summed_up(rounds).values()
        cells = []
        for runner, base in (("heapthr", "alone"), ("on jemalloc", "jemalloc's")):
            pair = commands[runner], commands[base]
            on_one_core = (cpu_ratio_on_one_core(*pair) for _ in range(LEAST_CLOSE_RUNS))
            cells += [time_ratio(rounds, runner, base), with_margin(on_one_core)]
        more_memory = f"{(ours.peak_bytes - alone.peak_bytes) / MB:.0f} MB"
        row([name, f"{alone.seconds:.2f} s", *cells, more_memory])


def gap(_: Chosen, runs: int) -> None:
    """Tells apart the two costs that jemalloc's profiler lacks: a wrapper, and a second process."""
    runs = max(runs, LEAST_CLOSE_RUNS) * MORE_RUNS["deep"]
    heading(f"deep against jemalloc's profiler, by {runs} runs", "what is measured", "time")
    wrapper = compile_c(BENCH / "counting_wrapper.c", "-shared", "-fpic", "-ldl")
    runners = {"jemalloc": _on_jemalloc(), "counting": _on_jemalloc(wrapper)}
    idle = _beside_jemalloc({}, deep(4, 4, 4, 0))
    commands = _beside_jemalloc(runners, LOADS["deep"]())
    rounds = _rounds(commands | {f"idle {name}": words for name, words in idle.items()}, runs)
    if not int(logged("counting", r"samples: (\d+)")):
        raise RunError(f"{wrapper} counted no allocation")
    start_and_exit = (
        1 + (r["idle on jemalloc"].seconds - r["idle jemalloc's"].seconds) / r["jemalloc's"].seconds
        for r in rounds
    )
    row(["jemalloc with no profiler", time_ratio(rounds, "jemalloc", "jemalloc's")])
    row(["a wrapper that only counts", time_ratio(rounds, "counting", "jemalloc's")])
    row(["jemalloc's profiler, plus heapthr's longer start and exit", with_margin(start_and_exit)])
    row(["heapthr", time_ratio(rounds, "on jemalloc", "jemalloc's")])


PARTS: dict[str, Callable[[Chosen, int], None]] = {"native-sample": cost, "native-sample-gap": gap}
