"""Times the whole of `skewsim diagnose` beside a DuckDB script that only sums task times by stage.

Each is a whole process, and they take turns. Larger logs repeat the given log's jobs one after another.

    python tools/bench_logs.py LOG --work FOLDER [--copies 1 10 44]
"""

import argparse
import re
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import zstandard
from bench import measure

DUCKDB = """
import sys, duckdb
path = sys.argv[1].replace("'", "''")
print(duckdb.sql(f'''
    SELECT "Stage ID", sum("Task Metrics"."Executor Run Time")
    FROM read_ndjson('{path}', columns = {{
        'Event': 'VARCHAR', 'Stage ID': 'INTEGER', 'Task Metrics': 'STRUCT("Executor Run Time" BIGINT)'}})
    WHERE "Event" = 'SparkListenerTaskEnd' GROUP BY 1 ORDER BY 1''').fetchall())
"""
REPEATED = re.compile(rb'{"Event":"(SparkListener(Job|Stage|Task)|org\.apache\.spark\.sql\.execution\.ui\.)')
TIMES = rb'(?:"(?:Launch|Finish|Submission|Completion) Time"|"time"):(?=[1-9])'
IDS = rb'(?:"(?:Job|Stage|Task|RDD) ID"|"executionId"):|"(?:Stage|Parent) IDs":\[|"spark\.sql\.execution\.id":"'
NUMBERS = re.compile(rb"(?:(" + TIMES + rb")|(" + IDS + rb"))(\d+(?:,\d+)*)")
ID_STEP = 1_000_000


def shifted(text: bytes, milliseconds: int, ids: int) -> bytes:
    def shift(match: re.Match[bytes]) -> bytes:
        step = milliseconds if match[1] else ids
        return (match[1] or match[2]) + b",".join(b"%d" % (int(number) + step) for number in match[3].split(b","))

    return NUMBERS.sub(shift, text)


def write_copies(log: Path, copies: int, path: Path) -> None:
    with zstandard.open(log) if log.suffix == ".zstd" else open(log, "rb") as file:
        lines = file.read().splitlines(keepends=True)
    body = b"".join(line for line in lines if REPEATED.match(line))
    times = [int(match[3]) for match in NUMBERS.finditer(body) if match[1]]
    length = max(times) - min(times)
    ends = [line for line in lines if b'"SparkListenerApplicationEnd"' in line[:40]]
    partial = path.with_suffix(".partial")
    with open(partial, "wb") as out:
        out.writelines(line for line in lines if line not in ends)
        out.writelines(shifted(body, copy * length, copy * ID_STEP) for copy in range(1, copies))
        if ends:
            out.write(b'{"Event":"SparkListenerApplicationEnd","Timestamp":%d}\n' % (min(times) + copies * length))
    partial.rename(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log", type=Path, help="a plain or .zstd event log")
    parser.add_argument("--work", type=Path, required=True, help="where the uncompressed logs are kept between runs")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10, 44])
    parser.add_argument("--runs", type=int, default=5, help="timed runs after one warm-up; 0 only writes the logs")
    parser.add_argument("--bin", default="target/release/skewsim")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    print(f"{'log':>8} {'skewsim':>9} {'DuckDB':>9} {'ratio':>6} {'skewsim':>9} {'DuckDB':>9}")
    for copies in options.copies:
        path = options.work / f"{options.log.stem}-x{copies}.json"
        if not path.exists():
            # A child's peak memory starts from its parent's, so this process must stay small.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_copies, options.log, copies, path).result()
        if options.runs:
            commands = [[options.bin, "diagnose", str(path), "--no-files"], [sys.executable, "-c", DUCKDB, str(path)]]
            rounds = [[measure(command, 1) for command in commands] for _ in range(options.runs + 1)][1:]
            ours, theirs = (statistics.median(each[side][0] for each in rounds) for side in (0, 1))
            memory = " ".join(f"{max(each[side][1] for each in rounds):6.0f} MB" for side in (0, 1))
            print(f"{path.stat().st_size / 1e6:5.0f} MB {ours:7.3f} s {theirs:7.3f} s {theirs / ours:5.1f}x {memory}")


if __name__ == "__main__":
    main()
