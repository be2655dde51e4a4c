"""Writes the probe scenarios: small jobs that between them exercise every cost, on narrow and wide rows."""

import argparse
from collections.abc import Iterator
from pathlib import Path

TEMPLATE = """[cluster]
executors = 1
cores = {cores}
memory = "6g"

[spark]
"spark.sql.adaptive.enabled" = false
"spark.sql.autoBroadcastJoinThreshold" = -1
"spark.sql.shuffle.partitions" = {partitions}
"spark.memory.fraction" = {fraction}

[tables.facts]
rows = {rows}
partitions = {files}
payload = "{width}b"
compression = {compression}
keys.id = {{ distribution = "uniform", distinct = {distinct}, hot = {hot} }}
keys.day = {{ type = "int", distribution = "uniform", distinct = {days} }}
{other}
[job]
from = "facts"
steps = [{steps}]
"""
OTHER = """
[tables.other]
rows = {other_rows}
partitions = 4
payload = "{other_width}b"
compression = 1.0
keys.id = {other_key}
"""
DEFAULTS: dict[str, object] = {
    "cores": 2,
    "partitions": 16,
    "fraction": 0.6,
    "files": 8,
    "compression": 1.0,
    "distinct": 500_000,
    "hot": [],
    "days": 8,
    "other_rows": 500_000,
    "other_width": 32,
    "other_key": '{ distribution = "unique" }',
}
SHAPES = {"narrow": (6_000_000, 8), "medium": (4_000_000, 64), "wide": (1_500_000, 320)}
# These also run on one slot, to show what tasks lose by sharing a machine.
ALSO_ALONE = ("merge-join", "broadcast-join", "sum-many")
REPARTITION = '{ op = "repartition", by = "id" }'
WINDOW = '{ op = "window", by = "id" }'
WRITE_BY_DAY = '{ op = "write", by = "day" }'


def join(hint: str) -> str:
    return f'{{ op = "join", with = "other", on = "id", hint = "{hint}" }}'


def aggregate(function: str, by: str) -> str:
    return f'{{ op = "aggregate", by = "{by}", function = "{function}" }}'


def probes() -> Iterator[tuple[str, dict[str, object]]]:
    for shape, (rows, width) in SHAPES.items():
        jobs: dict[str, dict[str, object]] = {
            "scan": {"steps": ""},
            "shuffle": {"steps": REPARTITION},
            "shuffle-sorted-writer": {"steps": REPARTITION, "partitions": 256},
            "merge-join": {"steps": join("merge")},
            "broadcast-join": {"steps": join("broadcast"), "other_width": width},
            "window": {"steps": WINDOW},
            "sum-few": {"steps": aggregate("sum", "day")},
        }
        if shape != "medium":
            jobs |= {
                "shuffle-compressible": {"steps": REPARTITION, "compression": 4.0},
                "hash-join": {
                    "steps": join("shuffle_hash"),
                    "other_rows": rows,
                    "distinct": rows,
                    "other_width": width,
                },
                "merge-join-hot": {"steps": join("merge"), "hot": [0.7]},
                "merge-join-spill": {"steps": join("merge"), "hot": [0.7], "fraction": 0.02},
                "window-hot": {"steps": WINDOW, "hot": [0.5], "rows": rows // 2},
                "window-spill": {"steps": WINDOW, "hot": [0.5], "rows": rows // 2, "fraction": 0.01},
                "sum-many": {"steps": aggregate("sum", "id"), "distinct": rows // 3},
                "collect": {"steps": aggregate("collect_list", "id"), "distinct": 20_000, "rows": rows // 2},
                "collect-few": {"steps": aggregate("collect_list", "day"), "days": 100, "rows": rows // 2},
                "sort": {"steps": '{ op = "sort", by = "id" }'},
                "sort-two-keys": {"steps": '{ op = "sort", by = ["id", "day"] }'},
                "sort-ties": {"steps": '{ op = "sort", by = ["day", "id"] }', "rows": rows // 2},
                "window-by-one-key": {"steps": '{ op = "window", by = "id", order = "id" }'},
                "write": {"steps": '{ op = "write" }'},
                "write-by-day": {"steps": WRITE_BY_DAY, "rows": rows // 2},
                "explosion": {
                    "steps": join("merge"),
                    "rows": 200_000,
                    "distinct": 500,
                    "other_rows": 100_000,
                    "other_key": '{ distribution = "uniform", distinct = 500 }',
                },
            }
        for name, job in jobs.items():
            yield f"{name}-{shape}", {"rows": rows, "width": width, **job}
            if name in ALSO_ALONE:
                yield f"{name}-{shape}-alone", {"rows": rows, "width": width, **job, "cores": 1}
    small: dict[str, object] = {"rows": 400_000, "width": 16}
    yield "one-task", {**small, "steps": "", "rows": 100, "files": 1}
    yield "many-files", {**small, "steps": "", "files": 400}
    yield "many-blocks", {**small, "steps": REPARTITION, "files": 60, "partitions": 200}
    yield "many-blocks-sorted-writer", {**small, "steps": REPARTITION, "files": 120, "partitions": 400}
    yield "many-tasks", {**small, "steps": REPARTITION, "files": 2, "partitions": 2000}
    yield "many-joins", {**small, "steps": join("merge"), "files": 2, "partitions": 1000}
    yield "many-written-files", {**small, "steps": WRITE_BY_DAY, "days": 30}
    for rows in (10_000, 4_000_000):
        yield (
            f"broadcast-{rows}",
            {"rows": 4_000_000, "width": 8, "steps": join("broadcast"), "other_rows": rows, "distinct": rows},
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, probe in probes():
        fields = {**DEFAULTS, **probe}
        other = OTHER.format(**fields) if "other" in str(fields["steps"]) else ""
        (folder / f"{name}.toml").write_text(TEMPLATE.format(other=other, **fields))


if __name__ == "__main__":
    main()
