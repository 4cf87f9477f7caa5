# SPDX-License-Identifier: GPL-2.0-or-later
"""Sizes and times, as people type them and as reports show them."""

from __future__ import annotations

import re
from fractions import Fraction

from .errors import ReportError

_NUMBER = r"(?P<number>[1-9]\d{0,2}(?:,\d{3}){1,6}(?:\.\d{1,20})?|\d{1,20}\.?\d{0,20}|\.\d{1,20})"
_SIZE = re.compile(_NUMBER + r"\s*(?:(?P<prefix>[kmgt])(?P<binary>i)?)?(?P<bytes>b|bytes?)?")
_TIME_PART = re.compile(_NUMBER + r"\s*(?P<unit>us|µs|ms|sec|s|min|m|h|d)\s*")
_MICROSECONDS = {"us": 1, "µs": 1, "ms": 10**3, "s": 10**6, "sec": 10**6}
_MICROSECONDS.update(m=60 * 10**6, min=60 * 10**6, h=3600 * 10**6, d=86400 * 10**6)


def parse_size(text: str, unit: str = "bytes") -> int:
    """K, M, G and T are powers of 1024, however spelled; for a count of blocks, of 1000."""
    if unit == "microseconds":
        if (time := 0 if text.strip() == "0" else parse_time(text)) is None:
            raise ReportError(f"'{text}' is not a time. Write it like 200ms or 1.5s.")
        return time
    found = _SIZE.fullmatch(text.strip().lower().replace("_", ""))
    if unit != "bytes" and (not found or found["binary"] or found["bytes"]):
        raise ReportError(
            f"'{text}' is not a count of {unit}. Write it like 500, 20k or 1,000,000."
        )
    if not found:
        raise ReportError(f"'{text}' is not a size. Write it like 64M, 64 MiB, 1.5g or 1,000,000.")
    power = " kmgt".index(found["prefix"] or " ")
    scale: int = (1024 if unit == "bytes" else 1000) ** power
    return int(Fraction(found["number"].replace(",", "")) * scale)


def parse_time(text: str) -> int | None:
    """Microseconds for 1.5s, 200ms or 1m30s, and None for anything else."""
    text, position, total = text.strip().lower(), 0, Fraction(0)
    while found := _TIME_PART.match(text, position):
        total += Fraction(found["number"].replace(",", "")) * _MICROSECONDS[found["unit"]]
        position = found.end()
    return round(total) if text and position == len(text) else None


def size(value: float, signed: bool = False) -> str:
    """Bytes to three or four digits: 512 B, 1.50 KiB, 64.0 MiB."""
    sign = "-" if value < 0 else "+" if signed and value > 0 else ""
    scaled = float(abs(value))
    if scaled < 1023.5:
        return f"{sign}{scaled:.0f} B"
    for unit in ("KiB", "MiB", "GiB", "TiB", "PiB", "EiB"):
        scaled /= 1024
        if scaled < 1023.5:
            break
    return f"{sign}{scaled:.{2 if scaled < 9.995 else 1 if scaled < 99.95 else 0}f} {unit}"


def rate(bytes_per_second: float) -> str:
    """In the shortest unit of time that makes it a KiB or more."""
    for seconds, unit in ((1, "s"), (60, "min")):
        if bytes_per_second * seconds >= 1024:
            return f"{size(bytes_per_second * seconds)}/{unit}"
    return f"{size(bytes_per_second * 3600)}/h"


def count(value: int, signed: bool = False) -> str:
    return f"{value:+,}" if signed and value else f"{value:,}"


def of_key(key: str) -> str:
    """A counter's unit."""
    if key.endswith("faults"):
        return "faults"
    return {"bytes": "bytes", "us": "microseconds"}.get(key.rpartition("_")[2], "blocks")


def amount(value: int, unit: str, signed: bool = False) -> str:
    """A counter's value in its unit."""
    if unit == "microseconds":
        return ("-" if value < 0 else "+" * (signed and value > 0)) + duration(abs(value))
    return size(value, signed) if unit == "bytes" else count(value, signed)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if abs(number) == 1 else 'es' if noun.endswith('s') else 's'}"


def duration(microseconds: float) -> str:
    if microseconds < 999.5:
        return f"{microseconds:.0f} us" if microseconds else "0 s"
    if microseconds < 999_500:
        return f"{microseconds / 1000:.3g} ms"
    if microseconds < 99_950_000:
        return f"{microseconds / 10**6:.3g} s"
    minutes, seconds = divmod(round(microseconds / 10**6), 60)
    if minutes < 100:
        return f"{minutes}m{seconds:02}s"
    return f"{minutes // 60}h{minutes % 60:02}m"


def percent(part: float, whole: float) -> str:
    if not whole or not part:
        return "0%"
    share = 100 * part / whole
    if 99.95 <= share <= 100:
        return "100%" if part == whole else ">99.9%"
    return "<0.1%" if 0 < share < 0.05 else f"{share:.1f}%"
