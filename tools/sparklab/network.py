"""Measures what only a real cluster shows, from the event logs of runs on several hosts."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import zstandard
from scipy.optimize import nnls

from .events import Json

# A first wave of fewer tasks says too little about the driver's pace.
LARGE_WAVE = 16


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


def fetches(tasks: list[Json], cores: dict[str, int]) -> tuple[float, float, float]:
    """A stage's remote bytes times the tasks that share a link, its remote blocks, and its seconds of waiting."""
    used = {task["Task Info"]["Executor ID"] for task in tasks}
    sharing = min(median(cores.get(executor, 1) for executor in used), len(tasks) / len(used))
    reads = [task["Task Metrics"].get("Shuffle Read Metrics", {}) for task in tasks]
    size, blocks, wait = (
        sum(read.get(name, 0) for read in reads)
        for name in ("Remote Bytes Read", "Remote Blocks Fetched", "Fetch Wait Time")
    )
    return size * sharing, blocks, wait / 1000


def measure(folder: Path) -> tuple[dict[str, float], int]:
    """The costs, and the number of logs that they rest on."""
    gaps: list[float] = []
    fetched: list[tuple[float, float, float]] = []
    logs = 0
    for log in sorted(folder.glob("*.zstd")):
        stages: dict[int, list[Json]] = defaultdict(list)
        cores, hosts = {}, set()
        for event in events(log):
            if event["Event"] == "SparkListenerExecutorAdded":
                cores[event["Executor ID"]] = event["Executor Info"]["Total Cores"]
                hosts.add(event["Executor Info"]["Host"])
            elif event["Event"] == "SparkListenerTaskEnd" and event["Task End Reason"]["Reason"] == "Success":
                stages[event["Stage ID"]].append(event)
        if len(hosts) > 1:
            logs += 1
            gaps += [gap for tasks in stages.values() for gap in launch_gaps(tasks)]
            fetched += [stage for tasks in stages.values() if (stage := fetches(tasks, cores))[1]]
    table = np.array(fetched)
    # Weighted so that neither the largest stages nor the many tiny ones decide alone.
    table /= np.sqrt(table[:, 1:2])
    scale = table[:, :2].max(axis=0)
    per_byte, per_block = nnls(table[:, :2] / scale, table[:, 2])[0] / scale
    return {"task_launch": median(gaps), "network_byte": per_byte, "network_block": per_block}, logs
