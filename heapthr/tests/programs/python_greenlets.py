"""Two greenlets that take turns inside one function. Each allocates its own size."""

import os

import greenlet

kept = []


def fetch(size, other):
    other.switch()
    kept.append(bytearray(size))
    kept.append(bytearray(other.switch() or size + 1000))


def big_job():
    kept.append(bytearray(300_000))
    for _ in range(10):
        fetch(500_000, small)


def small_job():
    kept.append(bytearray(200_000))
    for _ in range(11):
        fetch(100_000, big)


big, small = greenlet.greenlet(big_job), greenlet.greenlet(small_job)
big.switch()
os._exit(0)
