# SPDX-License-Identifier: GPL-2.0-or-later
"""Generated histories of one stack's live bytes, each with a known answer, to measure how well
growth is found. docs/growth.md has the method and the results.

    python3 histories.py [FIRST_SEED [COUNT]]

The detector's constants were chosen on seeds below 10,000. Report on others.
"""

import math
import random
import statistics
import sys
import tempfile
from dataclasses import dataclass

from synthetic import Synthetic, figures

REPORTED_SEEDS = range(100_000, 100_600)
NEAR = 0.05  # Of the run: a start that is found this near to the true one is right.

# A shape is a function of time, which runs from 0 to 1. A leak gains 1, and so does a warm-up.


def ramp(start, end=1.0):
    return lambda t: min(1.0, max(0.0, (t - start) / (end - start)))


def both(first, second, scale=1.0):
    return lambda t: first(t) + scale * second(t)


def teeth(chance, fewest, most):
    count, phase = chance.uniform(fewest, most), chance.random()
    return lambda t: (t * count + phase) % 1


def spikes(chance):
    spans = [(chance.random(), chance.uniform(0.005, 0.04)) for _ in range(chance.randint(1, 6))]
    heights = [chance.uniform(0.3, 1) for _ in spans]
    return lambda t: sum(h for (at, width), h in zip(spans, heights) if at <= t < at + width)


def stairs(times):
    return lambda t: sum(time <= t for time in times) / len(times)


def steady(chance):
    return ramp(0), 0


def after_a_plateau(chance):
    start = chance.uniform(0.2, 0.75)
    return both(ramp(start), ramp(0, 0.02), chance.uniform(0, 5)), start


def late(chance):
    start = chance.uniform(0.8, 0.9)
    return both(ramp(start), ramp(0, 0.02), chance.uniform(0, 5)), start


def after_a_warm_up(chance):
    full = chance.uniform(0.05, 0.4)
    start = chance.uniform(full + 0.15, 0.85)
    return both(ramp(start), ramp(0, full), chance.uniform(0.5, 10)), start


def under_a_sawtooth(chance):
    start = chance.uniform(0, 0.5)
    return both(ramp(start), teeth(chance, 6, 20), chance.uniform(0.05, 0.4)), start


def under_bursts(chance):
    start = chance.uniform(0, 0.7)
    return both(ramp(start), spikes(chance), chance.uniform(0.5, 5)), start


def in_steps(chance):
    start, count = chance.uniform(0, 0.6), chance.randint(7, 20)
    return stairs([start + (1 - start) * step / count for step in range(count)]), start


def at_random_times(chance):
    start = chance.uniform(0, 0.6)
    times = [chance.uniform(start, 1) for _ in range(chance.randint(20, 100))]
    return stairs(times), min(times)


def level(chance):
    return ramp(0, 0.02)


def cache_that_fills(chance):
    start = chance.choice([0, chance.uniform(0, 0.6)])
    return ramp(start, start + (1 - start) * chance.uniform(0.1, 0.75))


def cache_that_fills_ever_slower(chance):
    pace = chance.uniform(3, 20)
    return lambda t: 1 - math.exp(-pace * t)


def sawtooth(chance):
    return teeth(chance, 2.5, 20)


def bursts(chance):
    return both(ramp(0, 0.02), spikes(chance), chance.uniform(0.5, 5))


def few_steps(chance):
    return stairs([chance.random() for _ in range(chance.randint(1, 3))])


def wave(chance):
    count, phase = chance.uniform(1.5, 6), chance.random()
    return lambda t: (1 + math.sin(2 * math.pi * (count * t + phase))) / 2


def wandering_queue(chance):
    levels = [0.0]
    for _ in range(200):
        levels.append(0.9 * levels[-1] + chance.gauss(0, 0.1))
    return lambda t: max(0.0, 0.7 + levels[int(t * 200)])


LEAKS = [steady, after_a_plateau, late, after_a_warm_up]
LEAKS += [under_a_sawtooth, under_bursts, in_steps, at_random_times]
BOUNDED = [level, cache_that_fills, cache_that_fills_ever_slower, sawtooth]
BOUNDED += [bursts, few_steps, wave, wandering_queue]


@dataclass
class Outcome:
    kind: str
    start: "float | None"  # Of the leak; None if there is none.
    found: "float | None"


def history(seed):
    """Its kind, the start of its leak, and its profile. Even seeds leak."""
    chance = random.Random(seed)
    kinds = BOUNDED if seed % 2 else LEAKS
    kind = kinds[seed // 2 % len(kinds)]
    shape, start = (kind(chance), None) if seed % 2 else kind(chance)
    size, noise = 2 ** chance.uniform(20, 30), chance.choice([0, 0.02, 0.05, 0.1, 0.2])
    run_us, count = int(10 ** chance.uniform(7, 11)), chance.randint(50, 100)

    def live(t):
        return {"live_bytes": int(size * (shape(t) + noise * chance.random()))}

    reason = chance.choice(["exit", "checkpoint"])
    made = Synthetic(time_us=run_us, reason=reason)
    site = made.site(made.thread("app"), "f", **({} if reason == "exit" else live(1)))
    for step in range(1, count):
        t = (step + chance.uniform(-0.3, 0.3)) / count
        made.snapshot(None, int(t * run_us), {site: live(t)})
    return kind.__name__.replace("_", " "), start, made


def judge(seeds, folder):
    outcomes = []
    for seed in seeds:
        kind, start, made = history(seed)
        growing = figures(made.write(folder))["growing"]
        found = growing[0]["since_ms"] * 1000 / made.header["time_us"] if growing else None
        outcomes.append(Outcome(kind, start, found))
    return outcomes


def wrong_share(outcomes):
    """Misses among leaks, and false alarms among the others."""
    return statistics.mean((o.start is None) != (o.found is None) for o in outcomes)


def near_share(outcomes):
    """Of the leaks that were found."""
    hits = [o for o in outcomes if o.start is not None and o.found is not None]
    return statistics.mean(abs(o.found - o.start) <= NEAR for o in hits)


def main(first=REPORTED_SEEDS.start, count=REPORTED_SEEDS.stop - REPORTED_SEEDS.start):
    with tempfile.TemporaryDirectory() as folder:
        outcomes = judge(range(first, first + count), folder)
    for leaks, fault in ((True, "missed"), (False, "false alarms")):
        side = [o for o in outcomes if (o.start is not None) == leaks]
        parts = {o.kind: [other for other in side if other.kind == o.kind] for o in side}
        for kind, part in {**parts, "all": side}.items():
            near = f", {near_share(part):.0%} of starts near" if leaks else ""
            print(f"{kind:<30}{len(part):5}  {wrong_share(part):6.1%} {fault}{near}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
