"""Fits the traps' costs to a recording, topic by topic, and rewrites their values in the cost table.

Each cost's `source` names its topic. Later topics build on the costs of earlier ones.
"""

import argparse
import re
import tempfile
import tomllib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from .mirror import MIRRORS, predict
from .rows import Row, read

Vector = NDArray[np.float64]

# Added to every time, so that the jitter of a very short one does not count as a large error.
JITTER = 0.03
# Times are nearly linear in the costs, so the slopes are taken only this often.
ROUNDS = 2
# General costs that are fitted along with a topic's, and then dropped. They were measured on other jobs, and their
# error on these would otherwise end up in the traps' costs.
BACKGROUND = {"columns": ["query"], "udfs": ["query", "scan_row", "scan_byte"]}


def times(binary: str, rows: list[Row], costs: dict[str, float]) -> Vector:
    """The driver's time and the jobs' time of each row."""
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.write("version = 1\n[costs]\n" + "".join(f"{name} = {value:e}\n" for name, value in costs.items()))
        file.flush()
        results = [predict(binary, row, f"--costs {file.name}") for row in rows]
    return np.array([[result["wall_s"] - result["job_s"], result["job_s"]] for result in results]).ravel()


def improved(binary: str, rows: list[Row], costs: dict[str, float], names: list[str]) -> dict[str, float]:
    """Least squares on the logarithms of the times, in which an outlier counts less. No cost goes below zero."""
    real = np.array([[row.driver_s, row.job_s] for row in rows]).ravel()
    now = times(binary, rows, costs)
    # A cost of zero has no scale, so it is probed with one that is small for any unit.
    steps = np.array([costs[name] / 2 or 1e-9 for name in names])
    probes = (costs | {name: costs[name] + step} for name, step in zip(names, steps, strict=True))
    slopes = np.array([times(binary, rows, probe) - now for probe in probes]).T
    start = np.array([costs[name] for name in names])

    def errors(moves: Vector) -> Vector:
        ratios: Vector = (np.maximum(now + slopes @ moves, 0) + JITTER) / (real + JITTER)
        return np.log(ratios)

    bounds = (-start / steps, np.inf)
    fit = least_squares(errors, np.zeros(len(names)), bounds=bounds, loss="soft_l1", f_scale=0.1, x_scale="jac")
    values = np.where(fit.x - bounds[0] < 1e-3, 0.0, start + steps * fit.x)
    return costs | dict(zip(names, map(float, values), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("table", type=Path, help="src/sim/trap_costs.toml")
    parser.add_argument("--topic", action="append", choices=MIRRORS, help="repeatable; default: all")
    parser.add_argument("--bin", default="../target/release/skewsim")
    options = parser.parse_args()
    text = options.table.read_text(encoding="utf-8")
    entries = tomllib.loads(text)
    general = tomllib.loads(options.table.with_name("costs.toml").read_text(encoding="utf-8"))
    costs = {name: entry["value"] for name, entry in entries.items()}
    for topic in options.topic or MIRRORS:
        rows = [row for row in read(options.recording) if row.topic == topic]
        names = [name for name, entry in entries.items() if f"`{topic}`" in entry["source"]]
        background = {name: general[name]["value"] for name in BACKGROUND.get(topic, [])}
        fitted = costs | background
        for _ in range(ROUNDS):
            fitted = improved(options.bin, rows, fitted, [*names, *background])
        costs |= {name: fitted[name] for name in names}
        for row, (driver, job) in zip(rows, times(options.bin, rows, costs).reshape(-1, 2), strict=True):
            real = f"{row.driver_s:.3f} + {row.job_s:.3f} s"
            print(f"{(driver + job) / row.wall_s - 1:+5.0%}  {driver:.3f} + {job:.3f} s against {real}  {row.name}")
    text = re.sub(r"(?m)^(\w+) = \{ value = [^,]+", lambda line: f"{line[1]} = {{ value = {costs[line[1]]:.2e}", text)
    options.table.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
