"""Times `skewsim sweep` and `skewsim plan` as whole processes, with --no-files."""

import argparse
import json
import subprocess
from pathlib import Path

from bench import ROOT, measure

THOUSAND_POINTS = ["--vary", "executors=5..200:5", "--vary", "spark.sql.shuffle.partitions=40..1000:40"]


def comparison(binary: str, source: str) -> tuple[str, float, int]:
    """The winning strategy, the job's time as it is (or else the winner's), and its executors."""
    command = [binary, "run", source, "--no-files", "--format", "json"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    walls = {each["strategy"]: each["wall_s"] for each in result["strategies"]}
    return result["winner"], walls["as-is"] or walls[result["winner"]], result["executors"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("large", nargs="*", type=Path, help="scenarios or logs to time with a 20-point sweep")
    parser.add_argument("--bin", default=str(ROOT / "target/release/skewsim"))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print("Each sweep is of the winning strategy. Each plan's deadline is half of the job's time.")
    print(f"{'':20} {'strategy':16} {'points':>6} {'sweep':>8} {'plan':>8} {'memory':>8}")
    built_in = sorted(scenario.stem for scenario in (ROOT / "scenarios").glob("*.toml"))
    for source in [*built_in, *map(str, options.large)]:
        winner, wall, executors = comparison(options.bin, source)
        step = max(1, executors // 10)
        points, axes = (1000, THOUSAND_POINTS)
        if source not in built_in:
            points, axes = (20, ["--vary", f"executors={step}..{20 * step}:{step}"])
        sweep, _ = measure([options.bin, "sweep", source, "--no-files", "--strategy", winner, *axes], options.runs)
        plan, memory = measure([options.bin, "plan", source, "--no-files", "--deadline", f"{wall / 2}s"], options.runs)
        print(
            f"{Path(source).name:20} {winner:16} {points:6} {sweep:6.2f} s {plan:6.2f} s {memory:5.0f} MB", flush=True
        )


if __name__ == "__main__":
    main()
