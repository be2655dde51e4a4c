"""The commands, as functions."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, TypedDict, Unpack

import msgspec
import pandas as pd

from skewsim import _inputs
from skewsim._display import Text
from skewsim._inputs import StrPath, flags, several, word
from skewsim._output import Output, log
from skewsim._process import Argument, Call, InputError
from skewsim._results import Diagnosis, Plan, Profile, Ranking, Sweep

Job = StrPath | Mapping[str, Any]
Setting = str | float | bool


class JobOptions(TypedDict, total=False):
    """The flags that `run`, `explain`, `sweep` and `plan` share."""

    strategy: str | Iterable[str] | None
    salts: int | None
    scale: float | Mapping[str, float] | None
    seed: int | None
    costs: StrPath | None
    whole_run: bool | None
    conf: Mapping[str, Setting] | None
    properties_file: StrPath | None
    num_executors: int | None
    executor_cores: int | None
    executor_memory: str | None
    spark_version: str | float | None


def run(job: Job, *, out: StrPath | None = None, eager: bool | None = None, **options: Unpack[JobOptions]) -> Ranking:
    """Compares the strategies on a scenario (a file, a built-in one's name or a dict) or on an event log.

    The options are the command's flags: strategy, salts, scale, seed, costs, whole_run, conf, properties_file,
    num_executors, executor_cores, executor_memory and spark_version. `out` is a folder for the command's files; without
    it none stay. `eager` makes the charts and the task table now, as in Jupyter, and not by a second run on first use.
    """
    return Ranking._of(Output(_call("run", job, options, format="json"), out=out, eager=eager))


def explain(job: Job, **options: Unpack[JobOptions]) -> Text:
    """The plan before and after AQE, and why each of Spark's rules did or did not fire. The options are `run`'s."""
    return Text(Output(_call("explain", job, options), eager=False).data.decode())


def sweep(
    job: Job,
    vary: Mapping[str, Setting | Iterable[Setting]] | str | Sequence[str],
    *,
    out: StrPath | None = None,
    eager: bool | None = None,
    **options: Unpack[JobOptions],
) -> Sweep:
    """Runs the strategies over a grid, such as `{"executors": [10, 20, 40], "skew": "0..40%:10%"}`.

    An axis is salts, executors, cores, memory, scale, skew, exponent or a Spark setting. The options are `run`'s.
    """
    if isinstance(vary, Mapping):
        vary = [f"{name}={','.join(map(word, several(values)))}" for name, values in vary.items()]
    return Sweep._of(Output(_call("sweep", job, options, vary=vary, format="csv"), out=out, eager=eager))


def plan(
    job: Job,
    deadline: str | timedelta | None = None,
    *,
    budget: float | None = None,
    percentile: float | None = None,
    machines: StrPath | Mapping[str, Any] | None = None,
    runs_per_month: float | None = None,
    growth: str | None = None,
    out: StrPath | None = None,
    eager: bool | None = None,
    **options: Unpack[JobOptions],
) -> Plan:
    """Finds the cheapest cluster, strategy and settings for a deadline such as "30m", or the fastest for a budget.

    `machines` is a file of types and prices, or a dict like that of `skewsim.machines()`. `growth` is a rate such
    as "4%/month". The options are `run`'s.
    """
    prices: Argument | None = None
    if machines is not None:
        prices = _inputs.toml("machines.toml", machines) if isinstance(machines, Mapping) else _inputs.path(machines)
    goal = {"deadline": deadline, "budget": budget, "percentile": percentile}
    outlook = {"machines": prices, "runs_per_month": runs_per_month, "growth": growth}
    return Plan._of(Output(_call("plan", job, options, **goal, **outlook, format="json"), out=out, eager=eager))


def diagnose(
    *logs: StrPath | Iterable[StrPath],
    fail_on: str | Iterable[str] | None = None,
    whole_run: bool = False,
    out: StrPath | None = None,
    eager: bool | None = None,
) -> Diagnosis:
    """Says what made a real run slow, from its event log: a file, a folder or a History Server's URL.

    Two logs are compared. `fail_on` has budgets such as "skew" or "time=30m", and a broken one raises `OverBudget`.
    """
    if any(isinstance(each, Mapping) for each in logs):
        raise InputError("`diagnose` reads the event log of a real run; `run` and `explain` take a scenario")
    sources = [_inputs.source(each) for group in logs for each in several(group)]
    call = Call("diagnose", sources, [*flags(fail_on=fail_on, whole_run=whole_run, format="json")])
    return Diagnosis._of(Output(call, out=out, eager=eager))


def profile(
    data: StrPath | Iterable[StrPath] | pd.DataFrame | Mapping[str, Any],
    key: str | Iterable[str],
    *,
    type: Mapping[str, str] | None = None,
    name: str | None = None,
    top: int | None = None,
    memory: str | None = None,
    partitions: int = 200,
    hide_values: bool = False,
    delimiter: str | None = None,
    null: str | None = None,
    out: StrPath | None = None,
    eager: bool | None = None,
) -> Profile:
    """Counts the keys of a table: Parquet, CSV or JSON lines in files or folders, a DataFrame, or a dict of columns.

    `key` is a column or a list of them, and "a,b" is one key of two. `type` gives the Spark type in which the job
    hashes a column, as in `{"id": "long"}`. The result can be the `profile` of a table in a scenario's dict.
    """
    sources: list[Argument]
    if isinstance(data, pd.DataFrame | Mapping):
        # pyarrow takes a while to load, and nothing else needs it.
        from skewsim import _frames

        sources = [_frames.staged(pd.DataFrame(data), type or {})]
    else:
        sources = [_inputs.source(each) for each in several(data)]
    counting = flags(key=key, type=type, name=name, top=top, memory=memory, partitions=partitions)
    reading = flags(hide_values=hide_values, delimiter=delimiter, null=null, format="json")
    call = Call("profile", sources, [*counting, *reading])
    return Profile._of_partitions(Output(call, out=out, eager=eager), int(partitions))


def scenario(name: str | None = None, *, from_log: StrPath | None = None) -> dict[str, Any]:
    """A scenario to edit: the built-in one of that name, one fitted to an event log's slowest shuffle, or a starter."""
    if name is not None and from_log is None and name not in (known := scenarios().index):
        raise InputError(f"no built-in scenario is called `{name}`; there are {', '.join(known)}")
    fitting = [] if from_log is None else [("from", _inputs.source(from_log))]
    printed = Call("new", [] if name is None else [name], fitting).run()
    for note in printed.notes:
        log.warning("note: %s", note)
    document = tomllib.loads(printed.data.decode())
    return document if name is None else {"name": name, **document}


def scenarios() -> pd.DataFrame:
    """The built-in scenarios, each with what it teaches."""
    return _catalogue("scenarios")


def strategies() -> pd.DataFrame:
    """The strategies, each with what it does."""
    return _catalogue("strategies")


def machines() -> dict[str, Any]:
    """The machine types and example prices that `plan` uses, to edit and give back to it."""
    return tomllib.loads(Call("machines").run().data.decode())


def _catalogue(part: str) -> pd.DataFrame:
    entries = msgspec.json.decode(Call("list", flags=[("format", "json")]).run().data)[part]
    return pd.DataFrame(entries).set_index("name")


def _call(command: str, job: Job, options: JobOptions, **own: Any) -> Call:
    for keyword in options.keys() - JobOptions.__annotations__.keys():
        known = ", ".join(JobOptions.__annotations__)
        raise TypeError(f"{command}() got an unexpected keyword argument '{keyword}'; the job's options are {known}")
    return Call(command, [_inputs.job(job)], [*flags(**options, **own)])
