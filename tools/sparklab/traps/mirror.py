"""Turns a recorded row into the scenario of the same job, and simulates it. It reads no result of the row."""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from datetime import date
from pathlib import Path

from ..compare import simulate
from ..events import Json
from .rows import Row

UNIQUE = {"distribution": "unique"}
NO_BROADCAST = {"spark.sql.autoBroadcastJoinThreshold": -1}
STYLES = {
    "loop": "loop",
    "loop-overwriting-one-column": "loop",
    "five-withColumn": "loop",
    "reduce": "reduce",
    "temp-views": "temp_views",
    "temp-views-of-withColumn": "temp_views",
    "withColumns": "with_columns",
    "when-struct": "struct",
    "transform-array": "transform",
}
UDFS = {
    "java": "jvm",
    "python-pickled": "pickled",
    "python-arrow": "arrow",
    "pandas-apply": "pandas",
    "pandas-vectorised": "pandas_vectorised",
    "pyarrow-compute": "pyarrow",
}
JDBC_OPTIONS = {"fetchsize": "fetch_size", "batchsize": "batch_size"}


def job(table: Json, steps: list[Json], settings: Json | None = None, **others: Json) -> Json:
    return {"spark": settings or {}, "tables": {"t": table, **others}, "job": {"from": "t", "steps": steps}}


def generated(rows: int, tasks: int | str = 2, **fields: object) -> Json:
    return {"rows": rows, "generated": True, "partitions": int(tasks), "keys": {"id": UNIQUE}, **fields}


def columns(row: Row) -> Json:
    """A row that does not count its columns has five, as `five-withColumn` does."""
    others = int(row.given.get("table_columns", 1)) - 1
    step: Json = {
        "op": "columns",
        "count": int(row.given.get("columns", 5)),
        "style": STYLES.get(row.variant, "select"),
    }
    step |= {"expression": "when"} if "when" in row.variant else {}
    step |= {"overwrite": True} if "overwriting" in row.variant else {}
    tasks = 2 if "table_columns" in row.given else 4
    return job(generated(row.rows, tasks, **({"columns": others} if others else {})), [step])


def udfs(row: Row) -> Json:
    table = generated(row.rows, row.given["tasks"])
    step: Json = {"op": "udf", "udf": UDFS.get(row.variant, "builtin"), "work": "arithmetic", "of": "id"}
    if row.given["work"] == "url":
        table = {"rows": row.rows, "partitions": int(row.given["tasks"]), "payload": f"{row.given['input_bytes']}b"}
        step |= {"work": "text", "of": "payload"}
    step |= {"cold": True} if row.given.get("workers") == "first-use" and row.variant != "builtin" else {}
    steps = [] if row.variant == "scan-only" else [step]
    steps += [{"op": "aggregate", "function": "count"}] if row.given.get("action") == "count" else []
    return job(table, steps, {"spark.python.worker.reuse": row.given.get("workers") != "new-per-task"})


def stored(row: Row, width: int, folders: int) -> Json:
    """Random longs, but for `id`, which counts the rows."""
    files = int(row.given["files"])
    size = f"{row.rows // files * width * 8}b"
    table = {"rows": row.rows, "files": {"count": files, "size": size}, "columns": width - 1, "keys": {"id": UNIQUE}}
    if folders > 1:
        table |= {"partitioned_by": "part", "keys": {"id": UNIQUE, "part": {"type": "int", "distinct": folders}}}
    return table


def wide_scan(row: Row) -> Json:
    width, kept = int(row.given["table_columns"]), int(row.given["columns"])
    # An RDD has the folders' column in every row, whichever column it filters.
    by_folder = "partition" in row.variant or "rdd" in row.variant
    table = stored(row, width, int(row.given["files"]) if by_folder else 1)
    table |= {} if by_folder or "unsorted" in row.variant else {"sorted_by": "id"}
    table |= {"select": {"columns": kept - 1}} if kept < width else {}
    table |= {"rdd": row.variant.split("-")[0]} if "rdd" in row.variant else {}
    test = {"op": "filter", "column": "part" if by_folder else "id", "keep": float(row.given.get("kept", 1))}
    variants: dict[str, list[Json]] = {
        "select": [],
        "filter-sorted-python-udf": [test | {"udf": "python"}],
        "filter-sorted-and-python-udf": [test, {"op": "filter", "keep": 1.0, "udf": "python"}],
        "filter-partition": [test, {"op": "project", "columns": ["id", "payload"]}],
    }
    steps = variants.get(row.variant, [test])
    return job(table, steps, {"spark.sql.parquet.filterPushdown": "pushdown-off" not in row.variant})


def small_files(row: Row) -> Json:
    table = stored(row, int(row.given["columns"]), int(row.given["folders"]))
    return job(table, [], {"spark.sql.files.maxPartitionBytes": row.given.get("maxPartitionBytes", "128m")})


def write(row: Row) -> Json:
    keys = {"id": UNIQUE, "day": {"type": "int", "distinct": int(row.given["days"])}}
    steps: list[Json] = []
    if counted := re.fullmatch(r"write-(coalesce|repartition)-(\d+)", row.variant):
        steps = [{"op": counted[1], "partitions": int(counted[2])}]
    elif keyed := re.fullmatch(r"write-(.+)-by-(day|id)", row.variant):
        steps = [{"op": "rebalance" if keyed[1] == "rebalance" else "repartition", "by": keyed[2]}]
    settings = {
        "spark.sql.shuffle.partitions": int(row.given["shuffle_partitions"]),
        "spark.sql.adaptive.enabled": row.given["aqe"] == "true",
    }
    table = generated(row.rows, row.given["input_tasks"], keys=keys, payload="8b")
    return job(table, [*steps, {"op": "write", "by": "day"}], settings)


def scans(row: Row) -> Json:
    return (write if "days" in row.given else small_files if "folders" in row.given else wide_scan)(row)


def groups(row: Row) -> Json:
    hot = float(row.given["hot_share"])
    key = {"distinct": int(row.given["keys"]) + 1, "hot": [hot]} if hot else {"distinct": int(row.given["keys"])}
    table = generated(row.rows, row.given["map_tasks"], keys={"key": key, "value": {"distinct": 10**9}})
    if not row.variant.startswith("window"):
        function = "sum" if row.variant.startswith("sum") else row.variant.replace("-", "_")
        return job(table, [{"op": "aggregate", "by": "key", "function": function, "of": "value"}])
    step: Json = {"op": "window", "order": "value"} | ({"by": "key"} if "partitioned" in row.variant else {})
    return job(table, [step | ({"top": int(row.variant.rsplit("-")[-1])} if "top" in row.variant else {})])


def joins(row: Row) -> Json:
    ranges = int(row.given["right_rows"])
    points = generated(row.rows, keys={"id": UNIQUE, "ts": {"distinct": ranges * 1000}})
    step: Json = {"op": "join", "with": "ranges", "column": "ts", "between": ["start", "end"], "how": row.given["how"]}
    step |= {"bucketed": True} if row.variant == "range-bucketed" else {}
    settings = NO_BROADCAST if row.given["broadcast"] == "off" else {}
    return job(points, [step], settings, ranges=generated(ranges, keys={"start": UNIQUE, "end": UNIQUE}))


def jdbc(row: Row) -> Json:
    options: Json = {name: int(row.given[given]) for given, name in JDBC_OPTIONS.items() if given in row.given}
    keys: Json = {"id": UNIQUE | {"offset": 1}}
    if "text_bytes" in row.given:
        dropped = {"select": {"columns": 1, "payload": "8b"}} if "dropped" in row.variant else {}
        wide = {"columns": 2, "payload": f"{int(row.given['text_bytes']) + 8}b"}
        return job({"rows": row.rows, "keys": keys, "jdbc": {}, **wide, **dropped}, [])
    rest = int(row.given["row_bytes"]) - 8
    if row.variant == "write":
        options["rewrite_inserts"] = row.given.get("reWriteBatchedInserts") == "true"
        options["transactions"] = row.given.get("isolationLevel") != "NONE"
        return job(generated(row.rows, row.given["tasks"], payload=f"{rest}b"), [{"op": "write", "jdbc": options}])
    if column := row.given.get("partitionColumn"):
        bounds = [row.given["lowerBound"], row.given["upperBound"]]
        lower, upper = ((date.fromisoformat(b) - date(1970, 1, 1)).days if column == "day" else int(b) for b in bounds)
        options |= {"partition_column": column, "lower_bound": lower, "upper_bound": upper}
        options |= {"partitions": int(row.given["numPartitions"]), "indexed": column == "id"}
        if column == "day":
            keys, rest = keys | {"day": {"type": "date", "distinct": upper - lower, "offset": lower}}, rest - 4
    return job({"rows": row.rows, "keys": keys, "payload": f"{rest}b", "jdbc": options}, [])


def streaming(row: Row) -> Json:
    distinct = int(row.given.get("keys", row.given.get("static_rows", 1000)))
    stream = {
        "rows": row.rows,
        "partitions": 2,
        "trigger": "10s",
        "payload": "8b",
        "keys": {"key": {"distinct": distinct}},
    }
    if row.variant == "stateless-batch":
        return job(stream, [])
    if row.variant == "stateful-batch":
        settings = {"spark.sql.shuffle.partitions": int(row.given["shuffle_partitions"])}
        return job(stream, [{"op": "aggregate", "by": "key", "function": "count"}], settings)
    step = {"op": "join", "with": "static", "on": "key"} | ({"hint": "broadcast"} if "broadcast" in row.variant else {})
    switches = {"spark.sql.adaptive.enabled": "no-aqe" not in row.variant}
    static = {"rows": distinct, "partitions": 2, "payload": "16b", "keys": {"key": UNIQUE}}
    return job(stream, [step], switches | (NO_BROADCAST if "shuffled" in row.variant else {}), static=static)


MIRRORS: dict[str, Callable[[Row], Json]] = {
    mirror.__name__: mirror for mirror in (columns, udfs, scans, groups, joins, jdbc, streaming)
}


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(name)} = {toml(each)}" for name, each in value.items()) + " }"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def run(binary: str, name: str, mirror: Json, flags: str) -> Json:
    whole = {"cluster": {"executors": 1, "cores": 2, "memory": "6g"}, **mirror}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mirror.toml")
        path.write_text("".join(f"{field} = {toml(value)}\n" for field, value in whole.items()), encoding="utf-8")
        try:
            return simulate(binary, path, flags)[1]
        except subprocess.CalledProcessError as error:
            raise SystemExit(f"{name}: {error.stderr.decode()}") from error


def predict(binary: str, row: Row, flags: str = "") -> Json:
    """A scenario has no step for salts, so a salted row is its plain job under that strategy."""
    if salted := re.search(r"two-phase-(\d+)-salts", row.variant):
        flags += f" --strategy {'two-phase-hot' if 'hot-key' in row.variant else 'two-phase'} --salts {salted[1]}"
    return run(binary, row.name, MIRRORS[row.topic](row), flags)


def remedied(binary: str, before: Row, after: Row, strategy: str) -> Json:
    """The baseline under a strategy, with leave to change the result as the recorded remedy does."""
    mirror, remedy = (MIRRORS[row.topic](row) for row in (before, after))
    if strategy == "prune":
        mirror["tables"]["t"]["needs"] = remedy["tables"]["t"]["select"]
    if allowed := {"top-k": "top", "partitioned-window": "by"}.get(strategy):
        mirror["job"]["steps"][0][f"allow_{allowed}"] = remedy["job"]["steps"][0][allowed]
    return run(binary, before.name, mirror, f"--strategy {strategy}")
