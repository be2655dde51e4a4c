"""Measures what only a real cluster shows, from the event logs of runs on several hosts."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import zstandard

from .events import Json, busy_seconds

# A first wave of fewer tasks says too little about the driver's pace.
LARGE_WAVE = 16
SMALL_BLOCK = 64 * 1024


class Fetches(NamedTuple):
    """What a stage read from other executors, and the most bytes a second that one executor's link carried."""

    size: int
    blocks: int
    wait: float
    rate: float


def events(log: Path) -> Iterator[Json]:
    with open(log, "rb") as file:
        for line in io.TextIOWrapper(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)):
            try:
                yield json.loads(line)
            except ValueError:
                continue


def launch_gaps(tasks: list[Json]) -> Iterator[float]:
    """The mean gap between launches in the burst that starts a stage, before any slot is freed."""
    first_end = min(task["Task Info"]["Finish Time"] for task in tasks)
    wave = sorted(start for task in tasks if (start := task["Task Info"]["Launch Time"]) < first_end)
    if len(wave) >= LARGE_WAVE:
        yield (wave[-1] - wave[0]) / 1000 / (len(wave) - 1)


def fetches(tasks: list[Json]) -> Fetches:
    reads = [task["Task Metrics"].get("Shuffle Read Metrics", {}) for task in tasks]
    size, blocks, wait = (
        sum(read.get(name, 0) for read in reads)
        for name in ("Remote Bytes Read", "Remote Blocks Fetched", "Fetch Wait Time")
    )
    flows: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for task, read in zip(tasks, reads, strict=True):
        info = task["Task Info"]
        flows[info["Executor ID"]].append((info["Launch Time"], info["Finish Time"], read.get("Remote Bytes Read", 0)))
    rates = (sum(flow[2] for flow in own) / busy_seconds(flow[:2] for flow in own) for own in flows.values())
    return Fetches(size, blocks, wait / 1000, max(rates))


def warm_up(stages: dict[int, list[Json]]) -> float:
    """The time that an executor's first task spends off the processor, or loading its code."""
    first: dict[str, Json] = {}
    for task in sorted(
        (task for tasks in stages.values() for task in tasks), key=lambda t: t["Task Info"]["Launch Time"]
    ):
        first.setdefault(task["Task Info"]["Executor ID"], task)
    times = ((task["Task Info"], task["Task Metrics"]["Executor CPU Time"]) for task in first.values())
    return float(median((info["Finish Time"] - info["Launch Time"]) / 1e3 - cpu / 1e9 for info, cpu in times))


def measure(folder: Path) -> tuple[dict[str, float], int]:
    """The costs, and the number of logs that they rest on."""
    gaps: list[float] = []
    fetched: list[Fetches] = []
    warm_ups: list[float] = []
    starts: list[float] = []
    for log in sorted(folder.glob("*.zstd")):
        stages: dict[int, list[Json]] = defaultdict(list)
        added, started = [], 0
        for event in events(log):
            if event["Event"] == "SparkListenerExecutorAdded":
                added.append(event)
            elif event["Event"] == "SparkListenerApplicationStart":
                started = event["Timestamp"]
            elif event["Event"] == "SparkListenerTaskEnd" and event["Task End Reason"]["Reason"] == "Success":
                stages[event["Stage ID"]].append(event)
        if len({event["Executor Info"]["Host"] for event in added}) > 1:
            starts.append((added[0]["Timestamp"] - started) / 1000)
            warm_ups.append(warm_up(stages))
            gaps += [gap for tasks in stages.values() for gap in launch_gaps(tasks)]
            fetched += [stage for tasks in stages.values() if (stage := fetches(tasks)).blocks]
    # Stages with small blocks wait for round trips. None waits for its link, so the fastest is a lower bound on it.
    small = [stage for stage in fetched if stage.size < SMALL_BLOCK * stage.blocks]
    return {
        "task_launch": median(gaps),
        "network_byte": 1 / max(stage.rate for stage in fetched),
        "network_block": sum(stage.wait for stage in small) / sum(stage.blocks for stage in small),
        "warm_up": median(warm_ups),
        "executor_start": median(starts),
    }, len(starts)
