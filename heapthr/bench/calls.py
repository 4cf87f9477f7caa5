"""Little but calls, yields and short lines: the worst case for Python frames.

SPDX-License-Identifier: GPL-2.0-or-later
"""

from collections.abc import Iterator


def fibonacci(n: int) -> int:
    if n < 2:
        return n
    return fibonacci(n - 1) + fibonacci(n - 2)


def squares(count: int) -> Iterator[int]:
    for n in range(count):
        yield n * n


print(fibonacci(30), sum(squares(1_000_000)))
