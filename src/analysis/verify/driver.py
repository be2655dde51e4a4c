"""Builds tables and runs generated code on Spark, as a plan in JSON asks. With no plan, describes the installation.

It stops Spark and removes its data when it is done, and also when its standard input closes, which is how it learns
that skewsim was interrupted or killed.
"""

import json
import math
import os
import shlex
import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from glob import glob
from typing import Any

if "SPARK_HOME" in os.environ:
    # A cluster's own Spark, which may have no PySpark on the interpreter's path.
    shipped = os.path.join(os.environ["SPARK_HOME"], "python")
    sys.path[:0] = [shipped, *glob(os.path.join(shipped, "lib", "py4j-*.zip"))]

import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

Json = Any
# Multiples of these roots fill the unit cube evenly, so the permutations made from them are independent.
PRIMES = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53]
# Up to this many random bytes come from hashes, and more from a cipher.
HASHED_BYTES = 512
SECONDS_TO_SETTLE = 0.2
SECONDS_TO_STOP = 20


def say(message: str) -> None:
    print(f"skewsim: {message}", flush=True)


def position(key: Json, rows: int, number: int, seed: int) -> str:
    """SQL for where a row falls among the rows in key order, from 0 to `rows`."""
    if key["sorted"]:
        return "id + 0.5D"
    if not key["exact"]:
        return f"pmod(xxhash64(id, {seed}L, {number}), {2**52}L) / {2**52}D * {rows}D"
    stride = int(rows * (math.sqrt(PRIMES[number % len(PRIMES)]) * (1 + number // len(PRIMES)) % 1)) + 1
    while math.gcd(stride, rows) > 1:
        stride += 1
    row = "id" if rows < 2**31 else "CAST(id AS DECIMAL(19))"
    return f"CAST(pmod({row} * {stride}L + {seed % rows}L, {rows}L) AS DOUBLE) + 0.5D"


def bucketed(pieces: list[Json], rows: int) -> Iterator[tuple[Any, ...]]:
    """Each piece once for every bucket of positions that it touches, so that a hash join can find it."""
    width, start = rows / len(pieces), 0.0
    for index, (share, *rest) in enumerate(pieces):
        end = float(rows) if index == len(pieces) - 1 else start + share
        for bucket in range(int(start / width), int(end / width) + 1):
            yield (bucket, start, end, *rest)
        start = end


def with_key(spark: SparkSession, frame: DataFrame, key: Json, rows: int, number: int, seed: int) -> DataFrame:
    columns = "bucket long, low double, high double, first long, keys long, text string, own_width int"
    pieces = spark.createDataFrame(list(bucketed(key["pieces"], rows)), columns)
    placed = frame.withColumn("place", F.expr(position(key, rows, number, seed)))
    within = F.expr(f"bucket = floor(place / {rows / len(key['pieces'])!r}D) AND place >= low AND place < high")
    whole = "first + least(keys - 1, floor((place - low) * keys / (high - low)))"
    value = f"coalesce({key['from_whole'].format(whole)}, {key['from_text'].format('text')}) AS key{number}"
    kept = [name for name in frame.columns if name != "width"]
    return placed.join(F.broadcast(pieces), within).selectExpr(*kept, value, "coalesce(own_width, width) AS width")


def payload(table: Json) -> str:
    """SQL for `width / compression` random bytes, and then zeros."""
    random = f"CAST(round(width / {table['compression']!r}D) AS INT)"
    most = math.ceil(table["widest"] / table["compression"])
    words = max(2, math.ceil(most / 8)) if most <= HASHED_BYTES else 2
    noise = ", ".join(f"CAST(xxhash64(id, {table['seed']}L, {-1 - word}) AS BINARY)" for word in range(words))
    noise = f"concat({noise})"
    if most > HASHED_BYTES:
        noise = f"aes_encrypt(rpad(X'00', {random}, X'00'), '{'k' * 16}', 'GCM', 'DEFAULT', substring({noise}, 1, 12))"
    return f"rpad(substring({noise}, 1, {random}), width, X'00')"


def write_table(spark: SparkSession, table: Json, path: str) -> None:
    """Writes one file for each scan task."""
    session = spark.newSession()
    session.conf.set("spark.sql.ansi.enabled", False)
    session.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
    frame = session.range(0, table["rows"], 1, table["files"]).withColumn("width", F.lit(table["width"]))
    for number, key in enumerate(table["keys"]):
        frame = with_key(session, frame, key, table["rows"], number, table["seed"])
    columns = [F.col(f"key{number}").alias(key["name"]) for number, key in enumerate(table["keys"])]
    columns += [F.expr(payload(table)).alias(table["payload"])] if table["payload"] else []
    frame.select(*columns).write.parquet(path)


class Catalog:
    """Stands for `spark` in generated code, so that its tables are the generated ones and never the user's."""

    def __init__(self, spark: SparkSession, paths: dict[str, list[str]]) -> None:
        self.conf, self.sql = spark.conf, spark.sql
        self.table = {name: spark.read.parquet(*files) for name, files in paths.items()}.__getitem__


class Lab:
    def __init__(self, plan: Json) -> None:
        self.plan = plan
        self.spark: SparkSession | None = None
        self.settings: Json = None
        self.files: Any = None
        self.sessions = 0

    def start(self, settings: dict[str, str]) -> SparkSession:
        """An application with these settings. The JVM outlives each one, and stays warm."""
        if self.spark is None or settings != self.settings:
            if self.spark is not None:
                self.spark.stop()
            self.sessions += 1
            logs = os.path.join(self.plan["logs"], str(self.sessions))
            os.makedirs(logs)
            builder = SparkSession.Builder().config(map={**settings, "spark.eventLog.dir": f"file://{logs}"})
            self.spark, self.settings = builder.getOrCreate(), settings
            self.files = self.path(self.plan["data"]).getFileSystem(self.spark.sparkContext._jsc.hadoopConfiguration())
        return self.spark

    def jvm(self) -> Any:
        return pyspark.SparkContext._jvm

    def path(self, name: str) -> Any:
        return self.jvm().org.apache.hadoop.fs.Path(name)

    def forget_last_run(self, catalog: Catalog) -> None:
        """Has Spark remove the last run's shuffle files, so that each run finds the same room in the files' cache."""
        # Spark holds on to a query until its listeners have heard of the next one.
        catalog.sql("SELECT 1").collect()
        time.sleep(SECONDS_TO_SETTLE / 2)
        self.jvm().System.gc()
        time.sleep(SECONDS_TO_SETTLE)

    def run(self, trial: Json, catalog: Catalog) -> Json:
        output = f"{self.plan['data']}/output"
        names: dict[str, Any] = {"spark": catalog, "output_path": output}
        # All runs share one session, because Spark compiles a query's code again for each new one.
        for name, value in trial["session"].items():
            catalog.conf.set(name, value)
        self.forget_last_run(catalog)
        start, failure = time.time(), None
        try:
            exec(trial["code"], names)
            if not trial["writes"]:
                names["result"].write.format("noop").mode("overwrite").save()
        except Exception as error:
            failure = str(getattr(error, "java_exception", error)).strip().splitlines()[0]
        end = time.time()
        for name in trial["session"]:
            catalog.conf.unset(name)
        self.files.delete(self.path(output), True)
        return {"session": self.sessions, "start_ms": int(start * 1000), "end_ms": int(end * 1000), "failure": failure}

    def experiment(self, number: int, experiment: Json) -> list[list[Json]]:
        trials = experiment["trials"]
        spark, whole, first_files = self.start(trials[0]["application"]), {}, {}
        for index, table in enumerate(experiment["tables"]):
            say(f"writing {table['label']}")
            path = f"{self.plan['data']}/{number}/{index}"
            write_table(spark, table, path)
            files = sorted(spark.read.parquet(path).inputFiles())
            whole[table["name"]], first_files[table["name"]] = [path], files[: math.ceil(len(files) / 4)]
        timings: list[list[Json]] = [[] for _ in trials]
        for settings in {json.dumps(trial["application"]): trial["application"] for trial in trials}.values():
            spark = self.start(settings)
            group = [(trial, timings[at]) for at, trial in enumerate(trials) if trial["application"] == settings]
            say("warming up")
            sample, catalog = Catalog(spark, first_files), Catalog(spark, whole)
            for trial, _ in group:
                self.run(trial, sample)
            # In rounds, so that a slow spell of the machine does not fall on one trial alone.
            for turn in range(self.plan["runs"]):
                for trial, runs in group:
                    if not any(run["failure"] for run in runs):
                        say(f"run {turn + 1} of {self.plan['runs']}: {trial['label']}")
                        runs.append(self.run(trial, catalog))
        self.files.delete(self.path(f"{self.plan['data']}/{number}"), True)
        return timings

    def work(self, done: threading.Event) -> None:
        try:
            say("starting Spark")
            timings = [self.experiment(number, each) for number, each in enumerate(self.plan["experiments"])]
            with open(self.plan["timings"], "w", encoding="utf-8") as file:
                json.dump(timings, file)
        except BaseException:
            traceback.print_exc()
        finally:
            done.set()

    def stop(self) -> None:
        if self.spark is not None:
            self.spark.stop()
        if self.files is not None:
            self.files.delete(self.path(self.plan["data"]), True)


def end_children() -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)
    deadline = time.monotonic() + SECONDS_TO_STOP
    try:
        while True:
            os.killpg(os.getpid(), signal.SIGTERM if time.monotonic() < deadline else signal.SIGKILL)
            time.sleep(0.1)
            os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        pass


def main() -> None:
    if len(sys.argv) == 1:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        print(json.dumps({"version": pyspark.__version__, "memory": memory}))
        return
    # In a group of its own, the JVM gets no Ctrl-C before the data is removed, and can be ended whole.
    os.setpgid(0, 0)
    with open(sys.argv[1], encoding="utf-8") as file:
        plan = json.load(file)
    os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*plan["submit"], "pyspark-shell"])
    if plan["local"]:
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    lab, done, abandoned = Lab(plan), threading.Event(), threading.Event()

    def watch() -> None:
        os.read(0, 1)
        abandoned.set()
        done.set()

    threading.Thread(target=watch, daemon=True).start()
    threading.Thread(target=lab.work, args=[done], daemon=True).start()
    done.wait()
    stopping = threading.Thread(target=lab.stop, daemon=True)
    stopping.start()
    stopping.join(SECONDS_TO_STOP if plan["local"] else None)
    end_children()
    if abandoned.is_set():
        shutil.rmtree(os.path.dirname(sys.argv[1]), ignore_errors=True)
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
