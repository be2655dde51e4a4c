"""Times `skewsim profile` against DuckDB's GROUP BY, and checks that their counts agree.

    python bench_profile.py make DIR
    python bench_profile.py time DIR ../target/release/skewsim

DuckDB is timed warm and in-process. skewsim is timed as a whole process, and its peak memory is read from the kernel.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

# Each key is a formula of a uniform number `u` from 0 to 1, or of the row's number `i`.
KEYS = {
    "int_thousands": "CAST(floor(pow(5000, u)) AS BIGINT) * 7919",
    "int_millions": "CAST(hash(i, 2) % 5000000 AS BIGINT) * 7919",
    "string_thousands": "'store-' || CAST(hash(i, 3) % 3000 AS VARCHAR)",
    "string_millions": "'customer-' || CAST(CAST(floor(pow(20000000, u)) AS BIGINT) * 31 AS VARCHAR)",
    "int_past_the_cap": "CAST(hash(i, 4) % 60000000 AS BIGINT)",
}
GRID = list(itertools.product([10, 100], ["parquet", "csv"], KEYS))
TOP = 1000


def data_file(folder: Path, millions: int, ending: str, key: str) -> Path:
    return folder / f"{key}-{millions}m.{ending}"


def make(path: Path, millions: int, key: str) -> None:
    """Three columns, in DuckDB's default layout."""
    rows = f"SELECT range AS i, hash(range, 1) / pow(2, 64) AS u FROM range({millions * 1_000_000})"
    table = f"SELECT i AS id, {KEYS[key]} AS k, CAST(hash(i, 5) % 10000 AS INTEGER) AS amount FROM ({rows})"
    duckdb.execute(f"COPY ({table}) TO ?", [str(path)])


def run_profile(binary: Path, path: Path, *flags: str) -> tuple[bytes, int]:
    """The output, and the peak resident bytes."""
    command = ["/usr/bin/time", "-f", "%M", str(binary), "profile", str(path), "--key", "k", "--no-files", *flags]
    done = subprocess.run(command, capture_output=True, check=True)
    return done.stdout, int(done.stderr) * 1024


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def compare(binary: Path, path: Path, runs: int) -> str:
    query = f"SELECT k, count(*) AS n FROM '{path}' GROUP BY k ORDER BY n DESC LIMIT {TOP}"
    command = [str(binary), "profile", str(path), "--key", "k", "--no-files"]
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        expected = connection.execute(query).fetchall()
        output, peak = run_profile(binary, path, "--format", "json")
        ours, theirs = [], []
        for _ in range(runs):
            theirs.append(seconds(lambda: connection.execute(query).fetchall()))
            ours.append(seconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)))

    key = json.loads(output)["keys"]["k"]
    counts = {entry["key"]: entry["count"] for entry in key["top"]}
    # Keys that tie for the last place may differ.
    same_keys = all(counts.get(value) == count for value, count in expected if count > expected[-1][1])
    if not same_keys or [entry["count"] for entry in key["top"][:TOP]] != [count for _, count in expected]:
        raise SystemExit(f"{path}: the counts differ from DuckDB's")
    duck, own = statistics.median(theirs), statistics.median(ours)
    distinct = f"{key['distinct']:,}" + (f" ± {key['error']['distinct']:,}" if key["error"] else "")
    return f"{distinct} | {duck:.3f} | {own:.3f} | {duck / own:.1f}× | {peak / 1e6:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["make", "time"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("binary", type=Path, nargs="?", default=Path("skewsim"))
    parser.add_argument("--only", default="*", help="a pattern for the files' names, such as '*-10m.csv'")
    parser.add_argument("--runs", type=int, default=5, help="of each program on each file; the median is shown")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    if args.action == "time":
        print(f"DuckDB {duckdb.__version__}, {os.cpu_count()} cores\n")
        print("| format | rows | key | distinct | DuckDB s | skewsim s | speed-up | peak MB |")
        print("|:--|--:|:--|--:|--:|--:|--:|--:|")
    for millions, ending, key in GRID:
        path = data_file(args.folder, millions, ending, key)
        if not path.match(args.only) or (key == "int_past_the_cap" and millions < 100):
            continue
        if args.action == "make":
            make(path, millions, key)
        else:
            print(f"| {ending} | {millions}M | {key} | {compare(args.binary, path, args.runs)} |", flush=True)


if __name__ == "__main__":
    main()
