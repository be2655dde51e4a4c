"""Python's values reach the command as they were meant."""

import logging
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w

import skewsim


def rows_read(job):
    tasks = skewsim.run(job, strategy="as-is").by_task
    return list(tasks.loc[tasks["stage"] == 1, "shuffle_read_rows"])


@pytest.mark.parametrize("command", ["run", "explain", "sweep", "plan", "diagnose", "profile"])
def test_every_flag_is_a_keyword(command):
    usage = subprocess.check_output([skewsim.executable(), command, "-h"], text=True)
    flags = {name.replace("-", "_") for name in re.findall(r"^ +--([\w-]+)", usage, re.MULTILINE)}
    keywords = getattr(skewsim, command).__annotations__.keys()
    if "options" in keywords:
        keywords |= skewsim._commands.JobOptions.__annotations__.keys()
    assert len(flags) > 4
    assert flags - keywords <= {"format", "no_files", "no_charts", "spark_sql"}


def test_the_shared_keywords_are_the_shared_flags(printed, checkout):
    Path("defaults.conf").write_text("spark.sql.shuffle.partitions 77\n")
    costs = checkout / "tests/data/costs/version-1.toml"
    ranking = skewsim.run(
        "hot-key-join",
        strategy=("salted", "salted-hot+aqe-skew"),
        salts=np.int64(8),
        scale={"orders": 0.5},
        seed=3,
        costs=costs,
        conf={"spark.shuffle.compress": False},
        properties_file="defaults.conf",
        num_executors=7.0,
        executor_cores=2,
        executor_memory="8g",
        spark_version=3.5,
    )
    line = """run hot-key-join --strategy salted,salted-hot+aqe-skew --salts 8 --scale orders=0.5 --seed 3 --conf
        spark.shuffle.compress=false --properties-file defaults.conf --num-executors 7 --executor-cores 2
        --executor-memory 8g --spark-version 3.5"""
    assert list(ranking["wall_s"]) == pytest.approx(list(printed(*line.split(), "--costs", costs)["wall_s"]), abs=1e-6)


def test_a_file_may_have_any_name(job, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("-Zürich $x.toml").write_text(tomli_w.dumps(job))
    assert rows_read("-Zürich $x.toml") == rows_read(Path("~/-Zürich $x.toml")) == rows_read(job)


def test_a_dict_may_hold_numpy_values_tuples_and_none(job):
    expected = rows_read(job)
    job["tables"]["t"] |= {"rows": np.int64(1_000_000), "sorted_by": None}
    job["tables"]["t"]["keys"]["k"]["hot"] = np.array([0.5])
    job["job"]["steps"] = tuple(job["job"]["steps"])
    assert rows_read(job) == expected


def test_paths_beside_a_dict_start_from_the_current_folder(job):
    Path("counts.csv").write_text("key,count\n1,70\n2,30\n")
    Path("defaults.conf").write_text("spark.executor.instances 9\n")
    job["tables"]["t"] = {"keys": {"k": {"histogram": "counts.csv"}}}
    assert sorted(rows_read(job))[-2:] == [30, 70]
    assert skewsim.run(job, properties_file="defaults.conf", out="results").json["executors"] == 9
    assert Path("results/summary.csv").is_file()


@pytest.mark.parametrize("seed", range(6))
def test_a_histogram_and_a_profile_of_the_same_values_place_rows_alike(job, seed):
    draw = random.Random(seed)
    kind, dtype, pool = [
        ("long", "Int64", [None, -1, 0, 7, 2**62 + 1]),
        ("int", "Int32", [None, -1, 0, 7, 2**31 - 1]),
        ("string", "string", [None, "=1+1", "@x", 'a,"b"', "北京", "007", "NA", "two\nlines"]),
    ][seed % 3]
    values = draw.choices(pool, [draw.random() for _ in pool], k=500)
    column = pd.Series(values, dtype=dtype)
    profile = skewsim.profile({"k": column}, "k", partitions=8)
    assert dict(zip(profile["key"], profile["count"], strict=True)) == Counter(values)

    expected = list(profile.groupby("partition")["count"].sum().reindex(range(8), fill_value=0))
    for counts in (column.value_counts(dropna=False), Counter(values)):
        job["tables"]["t"] = {"keys": {"k": {"type": kind, "histogram": counts}}}
        assert rows_read(job) == expected
    job["tables"]["t"] = {"profile": profile}
    assert rows_read(job) == expected


def test_a_frames_types_are_sparks_unless_given():
    frame = pd.DataFrame({"a": np.int32([1, 2]), "b": pd.to_datetime(["2024-02-29"] * 2), "c": ["", "1"]})
    keys = skewsim.profile(frame, ["a", "b", "a,c"]).json["keys"]
    assert [key["types"] for key in keys.values()] == [["int"], ["timestamp_ntz"], ["int", "string"]]
    assert skewsim.profile(frame, "a", type={"a": "long"}).json["keys"]["a"]["types"] == ["long"]


@pytest.mark.parametrize(
    ("values", "kind", "first"),
    [
        ([3, 3, 4], "int", "3"),
        ([3.0, 3.0, None], "BIGINT", "3"),
        (["03", "3", "4"], "long", "3"),
        ([3, 3, 4], "decimal(5, 1)", "3.0"),
        ([1.5, 1.5, 2], "string", "1.5"),
        ([3, 3, 4], "double", "3"),
        (["2024-02-29"], "date", "2024-02-29"),
        (pd.to_datetime(["2024-02-29"]), "date", "2024-02-29"),
        (["2024-02-29 12:00:00"], "timestamp", "2024-02-29T12:00:00"),
        (["2024-02-29T12:00:00+01:00"], "timestamp", "2024-02-29T11:00:00"),
    ],
)
def test_a_frames_column_is_counted_in_any_type_that_its_values_fit(values, kind, first):
    profile = skewsim.profile({"K": values}, "k", type={"k": kind})
    [key] = profile.json["keys"].values()
    assert (key["types"], str(profile["key"].iloc[0])) == ([kind.replace("BIGINT", "long").replace(" ", "")], first)


def test_a_type_that_the_values_do_not_fit_is_refused():
    for values, kind, message in [([2**40], "int", "do not fit"), (["x"], "date", "do not fit"), ([1], "itn", "`int`")]:
        with pytest.raises(skewsim.InputError, match=message):
            skewsim.profile({"k": values}, "k", type={"k": kind})


def test_a_time_with_a_zone_is_an_instant():
    frame = pd.DataFrame({"at": pd.to_datetime(["2024-02-29 12:00"]).tz_localize("America/New_York")})
    profile = skewsim.profile(frame, "at")
    assert (profile.json["keys"]["at"]["types"], list(profile["key"])) == (["timestamp"], ["2024-02-29T17:00:00"])


def test_a_frames_other_columns_may_hold_anything():
    others = {
        "raw": [b"\xff\xfe", b"", None],
        "mixed": [1, "a", object()],
        "lists": [[1], [], None],
        "big": [2**70] * 3,
    }
    profile = skewsim.profile(pd.DataFrame({"k": [7, 7, 8], **others}), "k")
    assert dict(zip(profile["key"], profile["count"], strict=True)) == {7: 2, 8: 1}
    assert sorted(skewsim.profile(pd.DataFrame(others), "raw")["count"]) == [1, 1, 1]


@pytest.mark.parametrize("pool", [["NULL"], ["NULL", None], ["", "null", "\\N", None], [" a ", "Total", "key"]])
def test_a_histograms_strings_are_never_taken_for_null(job, pool):
    column = pd.Series([key for rank, key in enumerate(pool) for _ in range(10 ** (rank + 1))], dtype="string")
    profile = skewsim.profile({"k": column}, "k", partitions=8)
    job["tables"]["t"] = {"keys": {"k": {"type": "string", "histogram": column.value_counts(dropna=False)}}}
    assert rows_read(job) == list(profile.groupby("partition")["count"].sum().reindex(range(8), fill_value=0))


def test_a_failed_runs_log_is_not_priced(checkout):
    log = checkout / "tests/data/faults/died-in-hash-join.zstd"
    ranking, plan = skewsim.run(log), skewsim.plan(log, "10m")
    assert ranking.loc["as-is", "status"] == plan.loc["today", "status"] == "fails"
    assert ranking["wall_s"].isna().all() and ranking.winner is None
    assert list(plan.index) == ["today"] and "OutOfMemoryError" in plan.verdict
    assert set(skewsim.sweep(log, {"executors": [1, 2]}, strategy="as-is")["status"]) == {"fails"}
    assert skewsim.diagnose(log).observed["status"].item() == "fails"
    assert skewsim.diagnose(log, whole_run=True).observed["status"].item() == "ok"
    assert "recommended" in skewsim.plan(log, "10m", whole_run=True).index


def test_a_plan_of_a_dict_names_no_temporary_file(job):
    assert skewsim.plan(job, "1m").loc["recommended", "run"].startswith("skewsim run scenario.toml ")


def test_a_note_is_logged_once_and_kept(caplog):
    ranking = skewsim.run("hot-sum", conf={"spark.ui.enabled": False})
    assert ranking.charts
    assert ranking.notes == ("accepted, but not modelled: spark.ui.enabled",)
    assert caplog.record_tuples == [("skewsim", logging.WARNING, f"note: {ranking.notes[0]}")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: skewsim.run("hot-key-jion"), "did you mean the built-in `hot-key-join`"),
        (lambda: skewsim.run("hot-sum", strategy="slated"), "salted"),
        (lambda: skewsim.run("hot-sum", salts=0), r"^invalid value '0' for '--salts <N>'[^\n]*$"),
        (lambda: skewsim.run({}), "a scenario needs"),
        (lambda: skewsim.run({"tables": {"t": {"row": 1}}}), r"(?s)unknown field `row`.* scenario\.toml.*`rows`"),
        (lambda: skewsim.run({"tables": {"t": {"rows": {1}}}}), "`tables.t.rows` cannot hold a set"),
        (lambda: skewsim.sweep("hot-sum", {}), "--vary"),
        (lambda: skewsim.plan("hot-sum"), "--deadline"),
        (lambda: skewsim.plan("hot-sum", 30), "give a unit"),
        (lambda: skewsim.plan("hot-sum", "1m", machines={"version": 1, "machine": {}}), r" machines\.toml"),
        (lambda: skewsim.diagnose("missing.zstd"), "missing.zstd"),
        (lambda: skewsim.diagnose({"tables": {}}), "event log"),
        (lambda: skewsim.profile({"a": [1]}, "b"), "`b`"),
        (lambda: skewsim.scenario("hot-key-jion"), "there are hot-key-join"),
    ],
)
def test_bad_input_raises_with_the_commands_message(call, message):
    with pytest.raises(skewsim.InputError, match=message):
        call()


def test_a_wrong_keyword_or_type_is_a_type_error():
    with pytest.raises(TypeError, match="'executors'.*num_executors"):
        skewsim.run("hot-sum", executors=3)
    with pytest.raises(TypeError, match="not NoneType"):
        skewsim.run(None)
