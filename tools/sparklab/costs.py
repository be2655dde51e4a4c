"""Prints the default cost table, fitted to recordings of the probe scenarios and to event logs of real clusters."""

import argparse
import math
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median, pstdev

import numpy as np
from scipy.optimize import nnls

from . import network
from .compare import Case, cases
from .events import Json

STAGE_WORK = {
    "task": "task",
    "file_open": "file that a scan opens",
    "scan_row": "row scanned",
    "scan_byte": "uncompressed byte scanned",
    "shuffle_write_row": "row written to a shuffle",
    "shuffle_write_byte": "uncompressed byte written to a shuffle",
    "shuffle_write_block": "block of the writer that keeps a file for each partition",
    "shuffle_sort_row": "row through the sorting shuffle writer",
    "shuffle_sort_byte": "uncompressed byte through the sorting shuffle writer",
    "shuffle_sort_block": "block of the sorting shuffle writer",
    "local_file_byte": "compressed byte written to a shuffle or spill file",
    "shuffle_read_row": "row read from a shuffle",
    "shuffle_read_byte": "uncompressed byte read from a shuffle",
    "shuffle_read_block": "block read from a shuffle",
    "sort_task": "sorter that a task sets up",
    "sort_row": "row sorted",
    "sort_byte": "byte sorted",
    "sort_compare": "comparison of two rows",
    "sort_tie": "comparison that has to read the rows",
    "sort_cache_miss": "comparison of two rows that are not in the processor's cache",
    "sort_gather_row": "sorted row that is not in the processor's cache",
    "spill_row": "row spilled and read back",
    "spill_byte": "uncompressed byte spilled and read back",
    "merge_row": "row that enters a sort-merge join",
    "hash_build_row": "row put in a join's hash table",
    "hash_build_byte": "byte put in a join's hash table",
    "hash_probe_row": "look-up in a join's hash table",
    "cache_miss": "look-up that goes to main memory",
    "join_output_row": "row that a join emits",
    "join_output_byte": "byte that a join emits",
    "aggregate_row": "row aggregated",
    "aggregate_group": "group that a task emits",
    "collect_row": "value collected into a list",
    "collect_byte": "byte collected into a list",
    "window_row": "row through a window",
    "write_row": "row written as Parquet",
    "write_byte": "uncompressed byte written as Parquet",
    "write_file": "Parquet file written",
}
# Keeps the split sensible between kinds of work that the probes never see apart.
RIDGE = 0.03
# No work is free, and `calibrate` can scale only a price above zero. These are a call, and a copy in memory.
LEAST = {"row": 1e-8, "byte": 1e-10}

Entry = tuple[float, str, str]


def task_time(case: Case) -> float:
    return sum(sum(stage["task_s"]) for stage in case.real["stages"])


def crowding(probes: list[Case]) -> float:
    named = {case.name: case for case in probes}
    alone = [case for case in probes if case.cores == 1]
    return median(task_time(named[case.name.removesuffix("-alone")]) / task_time(case) for case in alone) - 1


def time_alone(times: list[float], cores: int, slowdown: float) -> float:
    """What a stage's tasks would take with the machine to themselves."""
    shared = min(sum(times), 2 * (sum(times) - max(times))) if cores > 1 else 0.0
    return sum(times) - shared + shared / (1 + slowdown)


def done(real: Json, simulated: Json) -> list[float]:
    """A stage's work, with as much spill as Spark had, so that an error in its amount does not enter its price."""
    spill = real["spill_bytes"] / simulated["spill_bytes"] if simulated["spill_bytes"] else 1.0
    return [simulated["work"].get(name, 0.0) * (spill if name.startswith("spill_") else 1) for name in STAGE_WORK]


def stage_prices(probes: list[Case], slowdown: float, disk: float) -> dict[str, float]:
    """Least squares on the relative error of each stage's total task time, with no price below the least."""
    stages = [(case, *pair) for case in probes for pair in case.stages()]
    work = np.array([done(real, simulated) for _, real, simulated in stages])
    times = np.array([time_alone(real["task_s"], case.cores, slowdown) for case, real, _ in stages])
    weights = 1 / (times + 0.1)
    weighted = work * weights[:, None]
    scale = weighted.max(axis=0)
    matrix = np.vstack([weighted / scale, math.sqrt(RIDGE) * np.eye(len(scale))])
    # Spark writes a file no faster than `disk_byte` does.
    least = np.array([disk if name == "local_file_byte" else LEAST.get(name.split("_")[-1], 0) for name in STAGE_WORK])
    prices = least + nnls(matrix, np.concatenate([(times - work @ least) * weights, np.zeros(len(scale))]))[0] / scale
    errors = np.abs(work @ prices - times)[times > 0.1] / times[times > 0.1]
    print(f"{len(errors)} stages over 0.1 s: mean error {errors.mean():.1%}, worst {errors.max():.1%}", file=sys.stderr)
    return dict(zip(STAGE_WORK, prices, strict=True))


def driver_prices(probes: list[Case]) -> dict[str, float]:
    def driver_time(case: Case) -> float:
        return float(case.real["wall_s"] - case.real["job_s"])

    def broadcast(case: Case) -> list[float]:
        sent = [stage["work"] for stage in case.simulated["stages"] if stage["name"].endswith("broadcast")]
        return [sum(work[name] for work in sent) for name in ("scan_row", "scan_byte")]

    query = median(driver_time(case) for case in probes if not any(broadcast(case)))
    sizes = np.array([broadcast(case) for case in probes])
    row, byte = nnls(sizes / sizes.max(axis=0), np.array([driver_time(case) - query for case in probes]))[0]
    idle = median((case.real["job_s"] - case.real["tasks_running_s"]) / len(case.real["stages"]) for case in probes)
    row, byte = np.array([row, byte]) / sizes.max(axis=0)
    return {"query": query, "stage": idle, "broadcast_row": row, "broadcast_byte": byte}


def task_spread(probes: list[Case]) -> float:
    """Over the stages whose tasks all have the same work."""
    scans = [stage["task_s"] for case in probes for stage in case.real["stages"] if stage["input_rows"]]
    return median(pstdev(map(math.log, times)) for times in scans if len(times) >= 8)


def disk_byte() -> float:
    block, blocks = os.urandom(1 << 24), 64
    with tempfile.TemporaryFile() as file:
        start = time.perf_counter()
        for _ in range(blocks):
            file.write(block)
        file.flush()
        return (time.perf_counter() - start) / (len(block) * blocks)


def run_spread(held_out: list[Case]) -> float:
    long = [case for case in held_out if case.real["job_s"] >= 0.5]
    return math.sqrt(fmean(math.log(case.simulated["job_s"] / case.real["job_s"]) ** 2 for case in long))


def table(probes: list[Case], held_out: list[Case], logs: Path, log_spread: float) -> dict[str, Entry]:
    spark = f"Spark {probes[0].real['spark']}"
    slowdown, disk = crowding(probes), median(disk_byte() for _ in range(5))
    driver, (cluster, count) = driver_prices(probes), network.measure(logs)
    timed, public = f"the driver's time in the probes on {spark}", f"{count} public logs of runs on several hosts"
    return {
        "query": (driver["query"], "s per query", timed),
        "stage": (driver["stage"], "s per stage", timed),
        "broadcast_row": (driver["broadcast_row"], "s of the driver per row broadcast", timed),
        "broadcast_byte": (driver["broadcast_byte"], "s of the driver per uncompressed byte broadcast", timed),
        **{
            name: (price, f"s per {STAGE_WORK[name]}", f"fitted to the probes on {spark}")
            for name, price in stage_prices(probes, slowdown, disk).items()
        },
        "crowding": (slowdown, "share that a task slows by on a full executor", "probes on one slot and on two"),
        "disk_byte": (disk, "s per byte through an executor's disk", "writing 1 GiB unsynced, as Spark does"),
        "task_launch": (cluster["task_launch"], "s of the driver per task", f"first waves in {public}"),
        "network_byte": (cluster["network_byte"], "s per byte over an executor's link", f"the top rate in {public}"),
        "network_block": (cluster["network_block"], "s per remote block", f"fetch waits in {public}"),
        "warm_up": (cluster["warm_up"], "s that a cold slot adds to its first task", f"first tasks in {public}"),
        "executor_start": (cluster["executor_start"], "s from a request to an executor", f"the starts of {public}"),
        "task_spread": (task_spread(probes), "standard deviation of a short task's log time", "the probes' scans"),
        "run_spread": (run_spread(held_out), "root mean square error of a job's log time", "the held-out recordings"),
        "log_spread": (log_spread, "the same for a change to a logged job", "what-ifs on local Spark"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probes", type=Path, help="the probe scenarios, with their recordings")
    parser.add_argument("held_out", type=Path, help="other recordings, which give the width of a range")
    parser.add_argument("logs", type=Path, help="event logs compressed with zstd")
    parser.add_argument("log_spread", type=float, help="the root mean square error that whatif.py prints")
    parser.add_argument("--bin", default="../target/release/skewsim")
    options = parser.parse_args()
    probes, held_out = (cases(options.bin, folder) for folder in (options.probes, options.held_out))
    entries = table(probes, held_out, options.logs, options.log_spread)
    print("# The default costs, as printed by tools/sparklab/costs.py.")
    for name, (value, unit, source) in entries.items():
        print(f'{name} = {{ value = {value:.2e}, unit = "{unit}", source = "{source}" }}')


if __name__ == "__main__":
    main()
