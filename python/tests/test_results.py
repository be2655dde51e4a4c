"""Each function gives what its command gives."""

import json
import re
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

import skewsim


def agree(frame, table, columns):
    assert len(frame) > 0
    ours = pd.DataFrame(frame[columns]).reset_index(drop=True)
    pd.testing.assert_frame_equal(ours, table[columns], check_dtype=False, atol=1e-6)


def test_a_ranking_is_the_commands_summary(printed):
    ranking = skewsim.run("hot-key-join")
    assert isinstance(ranking, pd.DataFrame)
    agree(ranking, printed("run", "hot-key-join"), ["strategy", "status", "reason", "wall_s", "speedup", "tasks"])
    assert ranking.loc["as-is", "speedup"] == 1
    assert ranking.verdict.startswith(f"{ranking.winner} wins")


def test_stages_and_tasks_add_up_to_the_ranking():
    ranking = skewsim.run("hot-key-join", strategy=["salted", "aqe-skew"])
    assert ranking.by_task.groupby("strategy").size().to_dict() == ranking["tasks"].to_dict()
    written = ranking.by_stage.groupby("strategy")["shuffle_write_bytes"].sum()
    assert written.to_dict() == ranking["shuffle_write_bytes"].to_dict()


def test_the_code_is_the_winners_or_that_of_the_strategy_named():
    ranking = skewsim.run("hot-key-join", strategy=["salted", "two-phase"])
    assert ranking.winner == "salted"
    assert "salt" in ranking.pyspark() and "salt" in ranking.sql()
    assert "salt" not in ranking.pyspark("as-is")
    compile(ranking.pyspark(), "fix", "exec")
    with pytest.raises(skewsim.SkewsimError, match="`two-phase` has no code"):
        ranking.sql("two-phase")
    with pytest.raises(KeyError, match="this result has salted"):
        ranking.sql("broadcast")


def test_a_job_that_fails_is_a_result_without_a_winner():
    ranking = skewsim.run("broadcast-fails", strategy="as-is")
    assert ranking.loc["as-is", "status"] == "fails"
    assert ranking.winner is None
    assert ranking["wall_s"].dtype == float and ranking["wall_s"].isna().all()
    with pytest.raises(skewsim.SkewsimError, match="no winner"):
        ranking.pyspark()


def test_decisions_are_those_that_explain_gives(printed):
    decisions = skewsim.run("hidden-skew", strategy="as-is").decisions
    agree(decisions, printed("explain", "hidden-skew"), ["strategy", "subject", "rule", "text"])
    assert "hashpartitioning(account_id, 77)" in skewsim.explain(
        "hidden-skew", conf={"spark.sql.shuffle.partitions": 77}
    )


def test_a_sweep_has_a_row_for_each_point(printed):
    sweep = skewsim.sweep("hot-sum", {"executors": range(2, 5), "skew": "10%,50%"}, strategy="as-is")
    table = printed("sweep", "hot-sum", "--vary=executors=2..4", "--vary=skew=0.1,0.5", "--strategy=as-is")
    agree(sweep, table, ["executors", "skew", "wall_s", "wins"])
    assert len(sweep) == len(sweep.json["points"]) == 6
    assert "executors=4" in sweep.verdict
    assert list(sweep.charts) == ["sweep", "sweep-map"]


def test_a_plan_has_its_options_and_every_choice(printed):
    plan = skewsim.plan("hot-key-join", timedelta(minutes=5), growth="4%/month", percentile=95, runs_per_month=10)
    table = printed("plan", "hot-key-join", "--deadline=5m", "--percentile=95", "--runs-per-month=10")
    agree(plan.choices, table, ["strategy", "machine", "machines", "cost_per_month", "percentile_s"])
    assert list(plan.index) == ["recommended", "no_code_change", "machines_only", "today"]
    assert plan.loc["recommended", "cost_per_run"] == table.loc[table["recommended"], "cost_per_run"].item()
    assert plan.frontier["cost_per_run"].is_monotonic_increasing
    assert plan.growth["month"].notna().any()


def test_a_plan_uses_the_machines_given():
    prices = skewsim.machines()
    prices["machines"] = {"only": {"cores": 8, "memory": "32g", "price": 1}}
    plan = skewsim.plan("hot-sum", budget=5, machines=prices)
    assert set(plan.choices["machine"]) == {"only"}
    assert plan.loc["recommended", "cost_per_run"] <= 5


def test_a_diagnosis_has_the_findings_and_the_measured_tasks(printed, logs):
    diagnosis = skewsim.diagnose(logs / "skewed-bytes.zstd")
    agree(diagnosis, printed("diagnose", logs / "skewed-bytes.zstd"), ["log", "cause", "stage", "lost_s", "evidence"])
    assert len(diagnosis.by_task) == diagnosis.observed.loc["skewed-bytes", "successful_tasks"] == 14
    assert diagnosis.by_stage["tasks"].sum() == 14
    assert diagnosis.critical_path["end_s"].max() == diagnosis.observed["total_s"].item()
    assert diagnosis.remedies.loc["broadcast", "saving_s"] > 0


def test_a_healthy_run_has_the_same_columns_and_no_rows(logs):
    healthy, skewed = skewsim.diagnose(logs / "healthy.zstd"), skewsim.diagnose(logs / "skewed-bytes.zstd")
    assert healthy.empty and healthy.remedies.empty
    assert set(healthy.columns) >= set(skewed.columns)
    assert set(healthy.remedies.columns) <= set(skewed.remedies.columns)


def test_several_logs_are_compared(logs):
    paths = [logs / f"{name}.zstd" for name in ("skewed-bytes", "aqe-splits", "gc")]
    assert "as fast as" in skewsim.diagnose(*paths[:2]).verdict
    three = skewsim.diagnose(paths)
    assert list(three["log"]) == ["skewed-bytes", "gc"]
    assert len(three.observed) == len(three.verdict.splitlines()) == 3


def test_a_broken_budget_raises(logs):
    assert skewsim.diagnose(logs / "healthy.zstd", fail_on=["skew", "time=1h"]).empty
    with pytest.raises(skewsim.OverBudget, match="^over budget: .*skew"):
        skewsim.diagnose(logs / "skewed-bytes.zstd", fail_on="skew")


def test_a_profile_lists_the_keys_that_the_command_lists(printed, checkout):
    data = checkout / "tests/data/profile/pandas/default.parquet"
    profile = skewsim.profile(data, ["text", "number"], partitions=7, name="sample")
    table = printed("profile", data, "--key=text", "--key=number", "--partitions=7")
    agree(profile, table, ["column", "count", "share", "partition"])
    assert list(profile["key"].isna()) == list(table["key"].isna())
    assert set(profile.charts) == {"sample.text", "sample.number"}


def test_a_profile_can_hide_its_values():
    Path("t.csv").write_text("a;b\nsecret;1\nsecret;2\n-;3\n")
    profile = skewsim.profile("t.csv", "a", hide_values=True, delimiter=";", null="-", top=5, memory="8m")
    assert list(profile["count"]) == [2, 1]
    assert profile.json["keys"]["a"]["nulls"] == 1
    assert "secret" not in json.dumps(profile.json) + profile.to_csv()


def test_every_built_in_scenario_runs_the_same_as_a_dict():
    names = skewsim.scenarios().index
    assert "flights" in names and "salted" in skewsim.strategies().index
    for name in names:
        as_dict, by_name = (skewsim.run(job, strategy="as-is") for job in (skewsim.scenario(name), name))
        assert as_dict.json == by_name.json


def test_a_scenario_can_be_fitted_to_a_log_or_started(logs):
    assert skewsim.run(skewsim.scenario(from_log=logs / "skewed-bytes.zstd")).loc["as-is", "status"] == "ok"
    assert skewsim.run(skewsim.scenario()).json["name"] == "my-job"


def test_the_manuals_examples_run(checkout, capsys):
    examples = re.findall(r"```python\n(.*?)```", (checkout / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    assert "hashpartitioning(country" in capsys.readouterr().out
    assert Path("timeline.png").is_file() and Path("plan/plan.html").is_file()
