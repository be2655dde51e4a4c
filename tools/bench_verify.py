"""Scores predictions against real Spark after `skewsim calibrate`, on scenarios that it did not see.

It needs a quiet machine for a minute or two for each scenario. Results that are already in FOLDER are kept, so the
work can be done in pieces.

    python tools/bench_verify.py target/release/skewsim FOLDER [SCENARIO...]
"""

import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

# A scenario counts if Spark takes this long over it as it is.
LEAST_SECONDS = 5


def row(result: dict[str, Any]) -> str:
    ran = [each for each in result["strategies"] if each["measured_wall_s"]]
    times = "; ".join(f"{s['strategy']} {s['predicted_wall_s']:.1f} / {s['measured_wall_s']:.1f}" for s in ran)
    is_same = result["predicted_winner"] == result["measured_winner"]
    winner = "right" if is_same else "within noise" if result["winner_holds"] else "wrong"
    return f"| `{result['name']}` | {result['scale']:g} | {times} | {result['mean_error']:.0%} | {winner} |"


def is_long(result: dict[str, Any]) -> bool:
    times = [each["measured_wall_s"] or 0 for each in result["strategies"] if each["strategy"] == "as-is"]
    return bool(times[0] >= LEAST_SECONDS)


def main() -> None:
    skewsim, folder, scenarios = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
    shared = ["--python", sys.executable]
    if not (folder / "costs.toml").exists():
        subprocess.run([skewsim, "calibrate", *shared, "--out", folder], check=True)
    for name in scenarios:
        out = folder / Path(name).stem
        if not (out / "verify.json").exists():
            flags = ["--costs", str(folder / "costs.toml"), "--max-time", "8s", "--out", str(out)]
            subprocess.run([skewsim, "verify", name, *shared, *flags], check=True)
    everything = [json.loads(path.read_text()) for path in sorted(folder.glob("*/verify.json"))]
    results = list(filter(is_long, everything))
    print("| scenario | scale | seconds, predicted / measured | error | winner |\n|---|--:|---|--:|---|")
    print(*map(row, results), sep="\n")
    runs = [each for result in results for each in result["strategies"] if each["measured_wall_s"]]
    errors = [abs(each["predicted_wall_s"] / each["measured_wall_s"] - 1) for each in runs]
    holds = sum(result["winner_holds"] for result in results)
    print(f"{len(runs)} jobs: mean error {fmean(errors or [0]):.1%}; the winner holds in {holds} of {len(results)}")
    print("too short to count:", *(result["name"] for result in everything if not is_long(result)))


if __name__ == "__main__":
    main()
