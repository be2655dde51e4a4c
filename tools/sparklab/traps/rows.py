"""A recording of the traps: a CSV file with a row for each variant at each size."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

TIMES = ("driver_s", "job_s", "min_s", "max_s")


@dataclass(frozen=True)
class Row:
    """`driver_s` and `job_s` are medians, and `min_s` and `max_s` bound their sum."""

    topic: str
    variant: str
    given: dict[str, str]
    seen: dict[str, str]
    rows: int
    driver_s: float
    job_s: float
    min_s: float
    max_s: float
    runs: int

    @property
    def wall_s(self) -> float:
        return self.driver_s + self.job_s

    @property
    def name(self) -> str:
        return " ".join([self.variant, *words(self.given), f"rows={self.rows}"])


def words(parameters: dict[str, str], prefix: str = "") -> list[str]:
    return [f"{prefix}{name}={value}" for name, value in parameters.items()]


def read(path: Path) -> list[Row]:
    def parse(line: dict[str, str]) -> Row:
        parameters = dict(word.split("=") for word in line["parameters"].split())
        given = {name: value for name, value in parameters.items() if not name.startswith("seen_")}
        seen = {name.removeprefix("seen_"): value for name, value in parameters.items() if name not in given}
        times = {name: float(line[name]) for name in TIMES}
        return Row(line["topic"], line["variant"], given, seen, int(line["rows"]), runs=int(line["runs"]), **times)

    with open(path, encoding="utf-8", newline="") as file:
        return [parse(line) for line in csv.DictReader(file)]


def write(path: Path, rows: Iterable[Row]) -> None:
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["topic", "variant", "parameters", "rows", *TIMES, "runs"])
        for row in rows:
            parameters = " ".join(words(row.given) + words(row.seen, "seen_"))
            times = [f"{getattr(row, name):.3f}" for name in TIMES]
            writer.writerow([row.topic, row.variant, parameters, row.rows, *times, row.runs])
