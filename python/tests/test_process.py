"""The child process and its files."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import tomli_w

import skewsim


def test_the_module_is_the_command_and_has_its_version():
    said = subprocess.check_output([sys.executable, "-m", "skewsim", "--version"], text=True, env={"PATH": ""})
    assert said.split() == ["skewsim", skewsim.__version__]


@pytest.mark.parametrize("eager", [False, True])
def test_no_file_stays_unless_asked_for(job, logs, eager):
    results = [
        skewsim.run(job, eager=eager),
        skewsim.sweep(job, {"scale": [1, 2]}, eager=eager),
        skewsim.plan(job, "1m", eager=eager),
        skewsim.diagnose(logs / "spill.zstd", eager=eager),
        skewsim.profile({"k": [1, 1, 2]}, "k", eager=eager),
    ]
    assert all(result.charts for result in results)
    assert os.listdir() == os.listdir(tempfile.gettempdir()) == []


def test_out_gets_the_commands_files_and_may_be_shared():
    skewsim.profile({"k": [1]}, "k", name="first", out="results")
    second = skewsim.profile({"k": [1]}, "k", name="second", out="results")
    ranking = skewsim.run("hot-sum", out="results")
    assert list(second.charts) == ["second.k"]
    assert ranking.charts["timeline"].png == Path("results/timeline.png").read_bytes()


def test_a_folder_that_cannot_be_written_is_no_input_error():
    Path("file").touch()
    with pytest.raises(skewsim.SkewsimError, match="^cannot create the folder") as raised:
        skewsim.run("hot-sum", out="file/results")
    assert not isinstance(raised.value, skewsim.InputError)


def test_later_charts_are_of_the_input_as_it_was(job, monkeypatch):
    Path("scenario.toml").write_text(tomli_w.dumps(job))
    of_file, of_dict, eager = skewsim.run("scenario.toml"), skewsim.run(job), skewsim.run(job, eager=True)
    job["tables"]["t"]["rows"] = 5
    monkeypatch.chdir("..")
    assert of_file.charts == of_dict.charts == eager.charts


def test_a_file_that_changed_or_went_is_noticed(job):
    file = Path("job.toml")
    file.write_text(tomli_w.dumps(job))
    lazy, eager = skewsim.run(file), skewsim.run(file, eager=True)
    file.write_text(file.read_text().replace("1000000", "2000000"))
    with pytest.raises(skewsim.SkewsimError, match="input has changed"):
        _ = lazy.by_task
    file.unlink()
    with pytest.raises(skewsim.SkewsimError, match="(?s)second run.*eager=True"):
        _ = lazy.charts
    assert len(eager.by_task) == eager["tasks"].sum()


def test_a_large_file_outlives_its_folder_and_is_closed_with_its_result(job):
    job["spark"]["spark.sql.shuffle.partitions"] = 150_000
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    ranking = skewsim.run(job, strategy="as-is", eager=True)
    assert len(os.listdir("/dev/fd")) == before + 1
    assert len(ranking.by_task) == len(pickle.loads(pickle.dumps(ranking)).by_task) > 150_000
    del ranking
    gc.collect()
    assert len(os.listdir("/dev/fd")) == before


def test_a_result_survives_pickling_and_what_is_derived_from_it_is_plain(job):
    ranking = skewsim.run(job)
    assert pickle.loads(pickle.dumps(ranking)).charts == ranking.charts
    for derived in (
        ranking.head(2),
        ranking.copy(),
        pd.concat([ranking, ranking]),
        ranking.merge(ranking, on="strategy"),
    ):
        assert type(derived) is pd.DataFrame


def test_calls_may_run_in_threads(job):
    def tasks(seed):
        return skewsim.run(job, seed=seed).by_task.to_csv()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tasks, range(4))) == [tasks(seed) for seed in range(4)]


def test_an_interrupt_stops_the_child(job):
    os.mkfifo("defaults.conf")
    writers = []

    def interrupt():
        # This returns once the child has opened the pipe, on which it then waits for ever.
        writers.append(os.open("defaults.conf", os.O_WRONLY))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        skewsim.run(job, properties_file="defaults.conf", eager=True)
    signal.signal(signal.SIGINT, handler)
    with pytest.raises(BrokenPipeError):
        os.write(writers[0], b"\n")
    os.close(writers[0])
