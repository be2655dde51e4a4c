"""Checks `skewsim verify` on real Spark: its tables are the scenario's, and it leaves nothing behind.

No check depends on a time, so a busy machine will do.

    python tools/check_verify.py target/debug/skewsim [CHECK...]
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCENARIO = """
cluster = { executors = 2, cores = 1, memory = "1g" }
spark = { "spark.sql.shuffle.partitions" = 4, "spark.sql.autoBroadcastJoinThreshold" = -1 }

[tables."db.it's"]
rows = 60_000
partitions = 4
payload = "24b"
compression = 2.0
sorted_by = "day"
keys."tail.num" = { type = "string", histogram = "built-in:tailnum" }
keys.user = { distribution = "zipf", distinct = 5000, hot = [0.4], nulls = 0.1, hot_payload = ["700b"] }
keys.day = { type = "date", distinct = 20, offset = 19_000 }

[tables.planes]
files = { count = 2, size = "200m", splittable = false }
payload = "16b"
keys."tail.num" = { type = "string", histogram = "built-in:planes" }

[tables.users]
rows = 4000
partitions = 2
keys.user = { type = "int", distribution = "unique" }
keys.seen = { type = "timestamp", distinct = 100 }
keys.price = { type = "decimal(9,2)", distinct = 100 }
keys.code = { type = "binary", distinct = 100 }
keys.score = { type = "double", distinct = 100 }
keys.active = { type = "boolean", distinct = 2 }

[job]
from = "db.it's"
steps = [
  { op = "join", with = "planes", on = "tail.num" },
  { op = "join", with = "users", on = "user", how = "left" },
  { op = "write", by = "active", distribution = "hash" },
]
"""
TOLERANCES = {"shuffle_write_rows": 0.02, "shuffle_write_bytes": 0.15}


def start(skewsim: Path, folder: Path, *flags: str) -> subprocess.Popen[str]:
    (folder / "job.toml").write_text(SCENARIO)
    (folder / "scratch").mkdir()
    command = [str(skewsim), "verify", "job.toml", "--python", sys.executable, "--no-files", "--format", "json", *flags]
    variables = {**os.environ, "TMPDIR": str(folder / "scratch"), "SPARK_LOCAL_IP": "127.0.0.1"}
    return subprocess.Popen(
        command, cwd=folder, env=variables, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def leftovers(folder: Path) -> list[str]:
    processes = subprocess.run(["ps", "-eww", "-o", "args"], check=True, text=True, stdout=subprocess.PIPE).stdout
    files = [str(path) for path in folder.rglob("*") if path.name not in ("job.toml", "scratch", "shared")]
    return [line[:200] for line in processes.splitlines() if str(folder) in line] + files


def measures_what_was_predicted(skewsim: Path, folder: Path, *flags: str) -> None:
    process = start(skewsim, folder, "--runs", "1", "--strategy", "salted-hot", *flags)
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    result = json.loads(printed)
    assert not any("Spark had" in note for note in result["notes"]), result["notes"]
    assert [strategy["status"] for strategy in result["strategies"]] == ["ok", "ok"], printed
    for strategy in result["strategies"]:
        for figure, tolerance in TOLERANCES.items():
            predicted, measured = strategy[f"predicted_{figure}"], strategy[f"measured_{figure}"]
            assert abs(predicted / measured - 1) <= tolerance, (strategy["strategy"], figure, predicted, measured)
        assert abs(strategy["predicted_tasks"] - strategy["measured_tasks"]) <= 2, printed
    assert not leftovers(folder), leftovers(folder)


def local(skewsim: Path, folder: Path) -> None:
    measures_what_was_predicted(skewsim, folder)


def cluster(skewsim: Path, folder: Path) -> None:
    """Spark's own cluster on one machine, with a JVM for each executor."""
    flags = ["--master", "local-cluster[2,1,1024]", "--data-dir", f"file://{folder}/shared"]
    measures_what_was_predicted(skewsim, folder, *flags, "--", "--conf", f"spark.pyspark.python={sys.executable}")


def stopped(skewsim: Path, folder: Path, after: str, how: signal.Signals) -> None:
    process = start(skewsim, folder, "--data-dir", f"file://{folder}/shared")
    assert process.stderr is not None and any(line.startswith(after) for line in process.stderr)
    time.sleep(1)
    assert leftovers(folder)
    process.send_signal(how)
    assert process.wait(60) == (-how if how == signal.SIGKILL else 1)
    # A killed skewsim cannot wait for the clearing up.
    deadline = time.monotonic() + (60 if how == signal.SIGKILL else 0)
    while leftovers(folder) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert not leftovers(folder), leftovers(folder)


def interrupt_at_start(skewsim: Path, folder: Path) -> None:
    stopped(skewsim, folder, "starting Spark", signal.SIGINT)


def interrupt(skewsim: Path, folder: Path) -> None:
    stopped(skewsim, folder, "warming up", signal.SIGINT)


def kill(skewsim: Path, folder: Path) -> None:
    stopped(skewsim, folder, "writing 3.32k rows", signal.SIGKILL)


def main() -> None:
    for check in (local, cluster, interrupt_at_start, interrupt, kill):
        if check.__name__ in sys.argv[2:] or not sys.argv[2:]:
            with tempfile.TemporaryDirectory() as folder:
                check(Path(sys.argv[1]).resolve(), Path(folder))
            print(f"{check.__name__:24} ok", flush=True)


if __name__ == "__main__":
    main()
