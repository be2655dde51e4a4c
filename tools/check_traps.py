"""Scores the traps' model on a recording of real Spark that its costs were not fitted to. It needs no Spark.

It fails on a miss that the list of known misses lacks, and on a listed miss that no longer occurs.
"""

import argparse
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

from sparklab.events import Json
from sparklab.traps.mirror import predict, remedied
from sparklab.traps.remedies import REMEDIES, pairs
from sparklab.traps.rows import Row, read, words

TOLERANCE = 0.25
# A strategy has to be this much faster to win a ranking.
GAIN = 1.05
HEADER = "| trap | speed-ups met | their median error | strategies that reach the remedy | times: median, worst error |"
COUNTS = {"tasks": "tasks", "files": "files_written"}


def label(before: Row, after: Row) -> str:
    changes = [word for word in [*words(after.given), f"rows={after.rows}"] if word not in before.name.split()]
    return f"{before.name} -> {' '.join([after.variant, *changes])}"


def score(before: Row, after: Row, predicted: dict[str, Json]) -> tuple[float, float, str]:
    """The recorded speed-up, the predicted one, and what is wrong with it. Jobs of two sizes are compared per row."""
    size = after.rows / before.rows
    real = before.wall_s / after.wall_s * size
    ours = predicted[before.name]["wall_s"] / predicted[after.name]["wall_s"] * size
    in_spread = before.min_s / after.max_s <= ours / size <= before.max_s / after.min_s
    if real < GAIN <= ours:
        return real, ours, "a gain where Spark showed none"
    return real, ours, "" if in_spread or abs(ours / real - 1) <= TOLERANCE else "off by more than 25% and the spread"


def strategy_fault(binary: str, before: Row, after: Row, strategy: str) -> str:
    """A strategy may choose better parameters than the recorded remedy had, but it must not do worse."""
    found = remedied(binary, before, after, strategy)
    if found["status"] != "ok":
        return f"`{strategy}` is {found['status']}: {found['reason']}"
    lag = found["wall_s"] / predict(binary, replace(after, rows=before.rows))["wall_s"]
    return f"`{strategy}` takes {lag:.2f} times as long as the remedy's own scenario" if lag > GAIN else ""


def count_faults(rows: list[Row], predicted: dict[str, Json]) -> Iterator[tuple[str, str]]:
    for row in rows:
        for seen in COUNTS.keys() & row.seen.keys():
            ours = predicted[row.name][COUNTS[seen]]
            yield row.name, "" if ours == int(row.seen[seen]) else f"{ours} {seen}, where Spark had {row.seen[seen]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin")
    parser.add_argument("recording", type=Path, help="its known misses are beside it, in NAME.misses.toml")
    parser.add_argument("--all", action="store_true", help="print every comparison")
    options = parser.parse_args()
    known = tomllib.loads(options.recording.with_suffix(".misses.toml").read_text(encoding="utf-8"))
    causes = {name: miss["cause"] for miss in known["miss"] for name in miss["names"]}
    # A listing alone is no job. It is scored as a part of the read.
    rows = [row for row in read(options.recording) if row.variant != "list-files"]
    predicted = {row.name: predict(options.bin, row) for row in rows}
    faults: list[tuple[str, str]] = []
    table = [HEADER, "|---|---|---|---|---|"]
    for trap, remedies in REMEDIES.items():
        errors, speeds, strategies = [], [], []
        time_errors: dict[str, float] = {}
        for before, after, strategy in pairs(rows, remedies):
            name, (real, ours, fault) = label(before, after), score(before, after, predicted)
            errors.append(abs(ours / real - 1))
            speeds.append((name, fault and f"{ours:.2f}x against {real:.2f}x, {fault}"))
            strategies += [(name, strategy_fault(options.bin, before, after, strategy))] if strategy else []
            time_errors |= {row.name: abs(predicted[row.name]["wall_s"] / row.wall_s - 1) for row in (before, after)}
            if options.all:
                print(f"{ours:7.2f}x against {real:7.2f}x {ours / real - 1:+5.0%}  {name}")
        faults += speeds + strategies
        off = f"{median(time_errors.values()):.0%}, {max(time_errors.values()):.0%}"
        cells = [trap, met(speeds), f"{median(errors):.0%}", met(strategies), off]
        table.append(f"| {' | '.join(cells)} |")
    counts = list(count_faults(rows, predicted))
    print(*table, f"\nTask and file counts that are Spark's: {met(counts)}", sep="\n")
    missed = [(name, fault) for name, fault in faults + counts if fault]
    for name, fault in missed:
        print(f"\n{name}\n  {fault}\n  {causes.get(name, 'NEW MISS')}")
    if unmatched := causes.keys() ^ {name for name, _ in missed}:
        sys.exit("\nThe list of known misses is out of date for:\n" + "\n".join(sorted(unmatched)))


def met(checks: list[tuple[str, str]]) -> str:
    return f"{sum(not fault for _, fault in checks)} of {len(checks)}"


if __name__ == "__main__":
    main()
