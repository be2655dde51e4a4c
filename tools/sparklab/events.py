"""Reads what a run did from its event log."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import median
from typing import Any

Json = dict[str, Any]


def busy_seconds(intervals: Iterable[tuple[int, int]]) -> float:
    """The length of the union of millisecond intervals."""
    total, reached = 0, 0
    for start, end in sorted(intervals):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total / 1000


def plan_nodes(plan: Json) -> Iterator[Json]:
    yield plan
    for child in plan["children"]:
        yield from plan_nodes(child)


def queries(lines: Iterable[str]) -> list[list[Json]]:
    """The events of each SQL execution, which must not overlap."""
    found: list[list[Json]] = []
    running = False
    for event in map(json.loads, lines):
        if event["Event"].endswith("SQLExecutionStart") and not running:
            found.append([])
            running = True
        if running:
            found[-1].append(event)
            if event["Event"].endswith("SQLExecutionEnd"):
                running = event["executionId"] != found[-1][0]["executionId"]
    return found


def stage_facts(ends: list[Json]) -> Json:
    ends = sorted(ends, key=lambda end: end["Task Info"]["Index"])
    metrics = [end["Task Metrics"] for end in ends]
    reads = [each["Shuffle Read Metrics"] for each in metrics]
    writes = [each["Shuffle Write Metrics"] for each in metrics]
    return {
        "input_rows": sum(each["Input Metrics"]["Records Read"] for each in metrics),
        "shuffle_read_rows": [read["Total Records Read"] for read in reads],
        "shuffle_read_bytes": [read["Local Bytes Read"] + read["Remote Bytes Read"] for read in reads],
        "shuffle_write_rows": sum(write["Shuffle Records Written"] for write in writes),
        "shuffle_write_bytes": sum(write["Shuffle Bytes Written"] for write in writes),
        "spill_bytes": sum(each["Disk Bytes Spilled"] for each in metrics),
        "task_s": [(end["Task Info"]["Finish Time"] - end["Task Info"]["Launch Time"]) / 1000 for end in ends],
    }


def skewed_partitions(events: list[Json], plan: Json) -> int:
    wanted = {
        metric["accumulatorId"]
        for node in plan_nodes(plan)
        for metric in node["metrics"]
        if metric["name"] == "number of skewed partitions"
    }
    updates = dict(update for event in events for update in event.get("accumUpdates", []))
    return sum(value for accumulator, value in updates.items() if accumulator in wanted)


def query_facts(events: list[Json]) -> Json:
    tasks: dict[int, list[Json]] = defaultdict(list)
    for event in events:
        if event["Event"] == "SparkListenerTaskEnd":
            tasks[event["Stage ID"]].append(event)
    starts = {e["Job ID"]: e["Submission Time"] for e in events if e["Event"] == "SparkListenerJobStart"}
    jobs = [(starts[e["Job ID"]], e["Completion Time"]) for e in events if e["Event"] == "SparkListenerJobEnd"]
    plan = [event["sparkPlanInfo"] for event in events if "sparkPlanInfo" in event][-1]
    stages = [stage_facts(ends) for _, ends in sorted(tasks.items())]
    infos = [end["Task Info"] for ends in tasks.values() for end in ends]
    return {
        "joins": [node["nodeName"] for node in plan_nodes(plan) if "Join" in node["nodeName"]],
        "skewed_partitions": skewed_partitions(events, plan),
        **{fact: sum(s[fact] for s in stages) for fact in ("shuffle_write_rows", "shuffle_write_bytes", "spill_bytes")},
        "reduce_stages": [
            {fact: stage[fact] for fact in ("shuffle_read_rows", "shuffle_read_bytes")}
            for stage in stages
            if sum(stage["shuffle_read_rows"])
        ],
        "wall_s": (events[-1]["time"] - events[0]["time"]) / 1000,
        "job_s": busy_seconds(jobs),
        "tasks_running_s": busy_seconds((info["Launch Time"], info["Finish Time"]) for info in infos),
        "stages": stages,
    }


def typical_run(lines: Iterable[str]) -> Json:
    """The facts of the median run, leaving out the first, which warms the JVM."""
    runs = [query_facts(events) for events in queries(lines)]
    runs = runs[1:] or runs
    middle = median(run["job_s"] for run in runs)
    typical = min(runs, key=lambda run: abs(run["job_s"] - middle))
    return {**typical, "runs_job_s": [run["job_s"] for run in runs]}
