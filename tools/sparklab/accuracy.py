"""Prints the error of the simulator's job times against recordings of real Spark."""

import argparse
from pathlib import Path
from statistics import fmean, median

from .compare import cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="scenarios, with their recordings")
    parser.add_argument("--bin", default="../target/release/skewsim")
    parser.add_argument("--shortest", type=float, default=0.5, help="leave out jobs under this many seconds")
    options = parser.parse_args()
    errors, covered = [], 0
    for case in cases(options.bin, options.folder):
        real, ours = case.real["job_s"], case.simulated
        if real >= options.shortest:
            errors.append(abs(ours["job_s"] / real - 1))
            covered += ours["job_s_low"] <= real <= ours["job_s_high"]
            print(f"{case.name:32} real {real:6.2f} s  error {ours['job_s'] / real - 1:+5.0%}")
    print(
        f"{len(errors)} jobs: mean error {fmean(errors):.1%}, median {median(errors):.1%}, worst {max(errors):.1%};"
        f" {covered} inside their ranges"
    )


if __name__ == "__main__":
    main()
