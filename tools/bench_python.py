"""Times each function of the installed Python package beside the command that it stands for."""

import argparse
import logging
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from bench import ROOT

import skewsim

Function = Callable[..., skewsim.Result]
Case = tuple[str, Function, list[str]]


def cases(scratch: Path, scenario: str, log: str) -> Iterator[Case]:
    """A label, the call, and the same as a command line."""
    small_log, small_table = (
        str(ROOT / "tests/data" / name) for name in ("logs/spill.zstd", "profile/pandas/default.csv")
    )
    table = str(scratch / "large.csv")
    pd.DataFrame({"number": np.random.default_rng(0).zipf(1.2, 3_000_000) % 1_000_000}).to_csv(table, index=False)

    for label, job in (("small", "hot-key-join"), ("large", scenario), ("large log", log)):
        yield f"run, {label}", partial(skewsim.run, job), ["run", job]
    yield "run, dict", partial(skewsim.run, skewsim.scenario("hot-key-join")), ["run", "hot-key-join"]
    grids = [
        ("small", "hot-key-join", ["executors=5..40:5"], []),
        ("large", scenario, ["executors=1000,2000"], ["aqe-skew"]),
        (
            "1,000 points",
            "hot-key-join",
            ["executors=5..200:5", "spark.sql.shuffle.partitions=40..1000:40"],
            ["aqe-skew"],
        ),
    ]
    for label, job, axes, strategies in grids:
        flags = [*(f"--vary={axis}" for axis in axes), *(f"--strategy={name}" for name in strategies)]
        yield f"sweep, {label}", partial(skewsim.sweep, job, axes, strategy=strategies), ["sweep", job, *flags]
    for label, job in (("small", "hot-key-join"), ("large log", log)):
        yield f"plan, {label}", partial(skewsim.plan, job, "30m"), ["plan", job, "--deadline=30m"]
    for label, path in (("small", small_log), ("large", log)):
        yield f"diagnose, {label}", partial(skewsim.diagnose, path), ["diagnose", path]
    for label, path in (("small", small_table), ("large", table)):
        yield f"profile, {label}", partial(skewsim.profile, path, "number"), ["profile", path, "--key=number"]


def compare(call: Callable[[], object], line: list[str], out: Path, runs: int) -> tuple[float, float]:
    """The command's median milliseconds, and the median of what the call next to it takes beyond that."""
    command = partial(
        subprocess.run, [skewsim.executable(), *line], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
    )

    def timed(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        result = work()
        elapsed = time.perf_counter() - start
        del result
        shutil.rmtree(out, ignore_errors=True)
        return elapsed * 1000

    pairs = [(timed(command), timed(call)) if run % 2 else (timed(call), timed(command))[::-1] for run in range(runs)]
    return median(bare for bare, _ in pairs), median(called - bare for bare, called in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", help="a large scenario")
    parser.add_argument("log", help="a large event log")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--only", default="", help="the cases whose label has this text")
    options = parser.parse_args()
    logging.getLogger("skewsim").setLevel(logging.ERROR)
    print(f"{'ms':20} {'--no-files':>10} {'call adds':>10} {'with files':>11} {'eager adds':>11}")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        for label, call, line in cases(Path(scratch), options.scenario, options.log):
            if options.only in label:
                bare, added = compare(call, [*line, "--no-files"], out, options.runs)
                full, eager = compare(partial(call, eager=True), [*line, f"--out={out}"], out, options.runs)
                print(f"{label:20} {bare:10.0f} {added:10.1f} {full:11.0f} {eager:11.1f}", flush=True)


if __name__ == "__main__":
    main()
