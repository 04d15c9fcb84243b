"""The one table that every benchmark adds its rows to. Run alone, it prints the heading."""

import statistics
from collections.abc import Sequence


def _line(*cells: str) -> None:
    print("{:62} {:34} {:16} {:7} {}".format(*cells).rstrip(), flush=True)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def figure(values: Sequence[float], unit: str) -> str:
    """The median, and of several values the least and the greatest."""
    median = f"{_number(statistics.median(values))} {unit}".replace(" %", "%")
    if len(values) == 1:
        return median
    return f"{median} ({_number(min(values))} to {_number(max(values))})"


def row(
    work: str,
    values: Sequence[float],
    unit: str,
    *,
    at_most: float | None = None,
    at_least: float | None = None,
    beside: str = "",
) -> None:
    """The median is what is held to the target."""
    median = statistics.median(values)
    target, met = "", None
    if at_most is not None:
        target, met = f"at most {_number(at_most)}", median <= at_most
    if at_least is not None:
        target, met = f"at least {_number(at_least)}", median >= at_least
    _line(work, figure(values, unit), target, {None: "", True: "met", False: "MISSED"}[met], beside)


if __name__ == "__main__":
    _line("Work", "Median (least to greatest)", "Target", "", "Beside it")
