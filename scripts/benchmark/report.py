"""Collects the samples of one row, and prints medians, spreads and ratios against its goals."""
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from systems import Shell


@dataclass(frozen=True)
class Figure:
    """One line of the report. cowl's median must be at most `limit`, or `limit` times that of the column `of`."""
    label: str
    limit: float | None = None
    of: str | None = None
    unit: str = "ms"
    at_least: bool = False


def number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def line(label: str, own: str, requests: str, ratio: str, others: str) -> str:
    return f"{label:52} {own:>17} {requests:>11}  {ratio:40} {others}".rstrip()


def summary(samples: list[float]) -> str:
    spread = f" ±{number((max(samples) - min(samples)) / 2)}" if len(samples) > 1 else ""
    return number(median(samples)) + spread


def verdict(figure: Figure, columns: dict[str, list[float]]) -> str:
    # Of two versions of a system, the faster counts.
    others = [median(samples) for name, samples in columns.items() if name.removesuffix("-new") == figure.of]
    if "cowl" not in columns or (figure.of and not others):
        return ""
    value = median(columns["cowl"]) / min(others, default=1)
    ratio = f"{value:.2f}x {figure.of}" if figure.of else ""
    if figure.limit is None:
        return ratio
    met = value >= figure.limit if figure.at_least else value <= figure.limit
    goal = f"goal {figure.limit:g}{'x' if figure.of else ''} {'met' if met else 'MISSED'}"
    return ", ".join(filter(None, [ratio, goal]))


@dataclass
class Report:
    # The systems to compare, in this run's order.
    systems: list[str]
    samples: dict[Figure, dict[str, list[float]]] = field(default_factory=dict)
    requests: dict[Figure, Counter[str]] = field(default_factory=dict)

    def add(self, figure: Figure, value: float, column: str = "cowl") -> None:
        self.samples.setdefault(figure, defaultdict(list))[column].append(value)

    def time(self, figure: Figure, shell: Shell, script: str) -> None:
        self.add(figure, shell.time(script), shell.system)
        self.add(Figure(f"  processor time, {figure.label}", None, figure.of), shell.processor_time, shell.system)
        if shell.system == "cowl":
            self.requests[figure] = shell.requests

    def show(self, with_requests: bool) -> None:
        for figure, columns in self.samples.items():
            others = [f"{name} {summary(columns[name])}" for name in sorted(columns) if name != "cowl"]
            own = f"{summary(columns['cowl'])} {figure.unit}" if "cowl" in columns else "-"
            requests = self.requests.get(figure)
            count = "" if requests is None else f"{requests.total()} req"
            print(line(figure.label, own, count, verdict(figure, columns), " | ".join(others)))
            if with_requests and requests:
                print("    " + ", ".join(f"{name} {count}" for name, count in requests.most_common()))


# A row takes one sample of each of its figures.
Row = Callable[[Report], None]
