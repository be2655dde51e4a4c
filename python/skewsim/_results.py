"""Each command's result as a DataFrame, with its further tables and its charts."""

import html
import io
from collections.abc import Iterable
from math import nan
from typing import Any, ClassVar, Self

import msgspec
import pandas as pd

from skewsim._display import Chart, Charts, Text, show
from skewsim._output import Output
from skewsim._process import SkewsimError

# Texts that would otherwise be read as numbers in some results, and not in others.
TEXT_COLUMNS = ("strategy", "name", "machine", "reason", "warning", "parameters", "settings", "parents")
# Spark's `hash(NULL)`.
NULL_HASH = 42


class Result(pd.DataFrame):
    """A DataFrame that also has its command's charts. Whatever is derived from it is a plain DataFrame."""

    _metadata: ClassVar[list[str]] = ["_output", "_minor_columns"]
    _output: Output
    _minor_columns: list[str]
    # What Jupyter shows: these columns with any that the user added, and the first of these charts that there is.
    _CHIEF_COLUMNS: ClassVar[tuple[str, ...]]
    _CHIEF_CHARTS: ClassVar[tuple[str, ...]]
    _CHARTS: ClassVar[tuple[str, ...]]

    @classmethod
    def _of(cls, output: Output) -> Self:
        result = cls(cls._read(output.data))
        result._output = output
        result._minor_columns = result._minor()
        return result

    @classmethod
    def _read(cls, data: bytes) -> pd.DataFrame:
        raise NotImplementedError

    @property
    def json(self) -> dict[str, Any]:
        """All that the command prints with `--format json`."""
        return msgspec.json.decode(self._output.data, type=dict[str, Any])

    @property
    def verdict(self) -> Text:
        """The answer in a sentence or two."""
        return Text(_member(self._output.data, "verdict"))

    @property
    def notes(self) -> tuple[str, ...]:
        """What the command remarked on, such as a setting that the model does not read."""
        return self._output.notes

    @property
    def charts(self) -> Charts:
        """The command's charts by name."""
        names = (name for name in self._chart_names() if f"{name}.png" in self._output.files)
        return Charts(
            {name: Chart(name, self._file(f"{name}.png"), self._file(f"{name}.svg").decode()) for name in names}
        )

    def _chart_names(self) -> Iterable[str]:
        return self._CHARTS

    def _minor(self) -> list[str]:
        return [column for column in self.columns if column not in self._CHIEF_COLUMNS]

    def _file(self, name: str) -> bytes:
        return bytes(self._output.files[name])

    def _table(self, name: str) -> pd.DataFrame:
        return _read_csv(self._file(name))

    def _ipython_display_(self) -> None:
        minor = [column for column in self._minor_columns if column in self.columns]
        chief = self.drop(columns=minor)
        is_long = len(self) > (pd.get_option("display.max_rows") or len(self))
        style: dict[str, Any] = {
            "index": False,
            "na_rep": "",
            "float_format": _figure,
            "max_rows": 10 if is_long else None,
        }
        text = self.verdict
        page = [f"<p>{html.escape(text)}</p>"]
        if len(self):
            text = Text(f"{text}\n{chief.to_string(**style)}")
            page.append(chief.to_html(**style))
            page += [f"<p><small>Further columns: {html.escape(', '.join(minor))}</small></p>"] if minor else []
        # Outside these classes, a price's dollar sign would start a formula.
        page = ['<div class="tex2jax_ignore mathjax_ignore">', *page, "</div>"]
        show({"text/html": "\n".join(page), "text/plain": str(text)}, raw=True)
        charts = self.charts
        show(*[charts[name] for name in self._CHIEF_CHARTS or charts if name in charts])


class Ranking(Result):
    """A row for each strategy, fastest first, labelled by its name. The columns are those of `summary.csv`."""

    _CHIEF_COLUMNS = ("strategy", "status", "wall_s", "speedup", "longest_task_s", "tasks", "parameters")
    _CHIEF_CHARTS = ("strategies",)
    _CHARTS = ("strategies", "partitions", "timeline", "task-times", "keys")

    @classmethod
    def _read(cls, data: bytes) -> pd.DataFrame:
        # A long application's stages are megabytes, which are skipped here.
        nested = ("code", "decisions", "stages", "initial_plan", "final_plan")
        rows = [
            {name: msgspec.json.decode(value) for name, value in strategy.items() if name not in nested}
            for strategy in msgspec.json.decode(data, type=_Strategies).strategies
        ]
        return _frame(rows, labelled_by="strategy")

    @property
    def winner(self) -> str | None:
        """The strategy to choose. None if the job fails with every one."""
        winner: str | None = _member(self._output.data, "winner")
        return winner

    @property
    def by_stage(self) -> pd.DataFrame:
        """A row for each stage of each strategy."""
        return self._table("stages.csv")

    @property
    def by_task(self) -> pd.DataFrame:
        """A row for each task of each strategy."""
        return self._table("tasks.csv")

    @property
    def decisions(self) -> pd.DataFrame:
        """A row for each verdict of one of Spark's rules."""
        rows = [
            (each["strategy"], decision["subject"], decision["rule"], decision["text"])
            for each in self.json["strategies"]
            for decision in each["decisions"]
        ]
        return pd.DataFrame(rows, columns=["strategy", "subject", "rule", "text"])

    def pyspark(self, strategy: str | None = None) -> Text:
        """The job with the fix of the winner, or of the strategy named, in PySpark."""
        return Text(self._code(strategy)["pyspark"])

    def sql(self, strategy: str | None = None) -> Text:
        """The job with the fix of the winner, or of the strategy named, in Spark SQL."""
        return Text(self._code(strategy)["sql"])

    def _code(self, strategy: str | None) -> dict[str, str]:
        strategies = {each["strategy"]: each for each in self.json["strategies"]}
        name = strategy or self.winner
        if name is None:
            raise SkewsimError(f"there is no winner: {self.verdict}")
        if name not in strategies:
            raise KeyError(f"no strategy `{name}`; this result has {', '.join(strategies)}")
        code: dict[str, str] | None = strategies[name]["code"]
        if code is None:
            raise SkewsimError(f"`{name}` has no code here. {strategies[name]['reason']}")
        return code


class Sweep(Result):
    """A row for each strategy at each point. The columns are those of `sweep.csv`."""

    _CHIEF_COLUMNS = ("strategy", "status", "wall_s", "speedup", "longest_task_s", "wins")
    _CHIEF_CHARTS = _CHARTS = ("sweep", "sweep-map")

    @classmethod
    def _read(cls, data: bytes) -> pd.DataFrame:
        return _read_csv(data)

    @property
    def json(self) -> dict[str, Any]:
        """All that the command prints with `--format json`."""
        return msgspec.json.decode(self._file("sweep.json"), type=dict[str, Any])

    @property
    def verdict(self) -> Text:
        """The best point in a sentence."""
        return Text(_member(self._file("sweep.json"), "verdict"))

    def _minor(self) -> list[str]:
        axes = self.columns[: list(self.columns).index("strategy")]
        return [column for column in super()._minor() if column not in axes]


class Plan(Result):
    """A row for each option there is, labelled `recommended`, `no_code_change`, `machines_only` and `today`."""

    _CHIEF_COLUMNS = (
        "option",
        "strategy",
        "status",
        "machine",
        "machines",
        "meets_goal",
        "wall_s",
        "percentile_s",
        "cost_per_run",
    )
    _CHIEF_CHARTS = ("plan-frontier",)
    _CHARTS = ("plan-frontier", "plan-growth")

    @classmethod
    def _read(cls, data: bytes) -> pd.DataFrame:
        plan = msgspec.json.decode(data)
        plan["today"]["strategy"] = "as-is"
        options = ("recommended", "no_code_change", "machines_only", "today")
        rows = [{"option": option, "status": "ok", **plan[option]} for option in options if plan[option]]
        return _frame(rows, labelled_by="option")

    @property
    def frontier(self) -> pd.DataFrame:
        """What more money buys: the choices that no other beats on both cost and time."""
        return _frame(self.json["frontier"])

    @property
    def growth(self) -> pd.DataFrame:
        """The scale, and with `growth=` the month, at which the recommended choice meets each limit."""
        return _frame(self.json["growth"], labelled_by="event")

    @property
    def choices(self) -> pd.DataFrame:
        """Every choice that was simulated and finishes."""
        return self._table("plan.csv")


class Diagnosis(Result):
    """A row for each finding of each log. A healthy run has none."""

    _CHIEF_COLUMNS = ("log", "cause", "stage", "lost_s", "operator", "evidence")
    _CHIEF_CHARTS = ("critical-path",)
    _CHARTS = ("critical-path", "timeline", "partitions", "task-times", "strategies")

    @classmethod
    def _read(cls, data: bytes) -> pd.DataFrame:
        rows = [{"log": log["name"], **finding} for log in _logs(data) for finding in log["findings"]]
        return _frame(rows) if rows else pd.DataFrame(columns=list(FINDING_COLUMNS))

    @property
    def verdict(self) -> Text:
        """The main cause; of two logs, how they compare; of more, each one's main cause."""
        whole = self.json
        verdict = (whole.get("comparison") or whole).get("verdict")
        return Text(verdict or "\n".join(f"{log['name']}: {log['verdict']}" for log in whole["logs"]))

    @property
    def observed(self) -> pd.DataFrame:
        """A row for each log, labelled by its name: its totals, and where its time went."""
        rows = [{"log": log["name"], **log["observed"], **log["time"]} for log in _logs(self._output.data)]
        return _frame(rows, labelled_by="log")

    @property
    def remedies(self) -> pd.DataFrame:
        """The strategies that would save time in the last log, best first, labelled by their names."""
        remedies = _logs(self._output.data)[-1]["remedies"]
        rows = [{"strategy": gain["strategy"], **gain} for gain in (remedies["gains"] if remedies else ())]
        return _frame(rows, labelled_by="strategy") if rows else pd.DataFrame(columns=list(REMEDY_COLUMNS))

    @property
    def critical_path(self) -> pd.DataFrame:
        """A row for each segment of each log's critical path."""
        return _frame(
            [{"log": log["name"], **part} for log in _logs(self._output.data) for part in log["critical_path"]]
        )

    @property
    def by_stage(self) -> pd.DataFrame:
        """A row for each stage, as measured."""
        return self._table("stages.csv")

    @property
    def by_task(self) -> pd.DataFrame:
        """A row for each task, as measured."""
        return self._table("tasks.csv")


FINDING_COLUMNS = (
    *("log", "cause", "stage", "attempt", "stage_name", "lost_s", "query", "operator", "evidence", "advice"),
    *("on_critical_path", "stages", "key_columns", "aqe", "fix"),
)
REMEDY_COLUMNS = ("strategy", "saving_s", "reason", "wall_s", "job_s", "speedup", "parameters", "settings")


class Profile(Result):
    """A row for each listed key of each column, and for NULL, most frequent first."""

    _CHIEF_COLUMNS = ("column", "key", "count", "share", "hash", "partition")
    _CHIEF_CHARTS = ()

    @classmethod
    def _of_partitions(cls, output: Output, partitions: int) -> Self:
        result = cls._of(output)
        result["partition"] = result["hash"].to_numpy() % partitions
        return result

    @classmethod
    def _read(cls, data: bytes) -> pd.DataFrame:
        profile = msgspec.json.decode(data, type=_Profile)
        names: list[str] = []
        listed: list[_Listed] = []
        for name, column in profile.keys.items():
            if column.nulls:
                column.top.insert(sum(top.count > column.nulls for top in column.top), _Listed(column.nulls, NULL_HASH))
            names += [name] * len(column.top)
            listed += column.top
        counts = pd.Series([top.count for top in listed], dtype="int64")
        return pd.DataFrame(
            {
                "column": names,
                "key": pd.Series([top.key for top in listed], dtype=object),
                "count": counts,
                "share": counts / profile.rows,
                "hash": pd.Series([top.hash for top in listed], dtype="int64"),
            }
        )

    @property
    def verdict(self) -> Text:
        """The rows, and each key's values and NULLs."""
        profile = self.json
        keys = (
            f"{name} has {key['distinct']:,} values and {key['nulls']:,} NULLs" for name, key in profile["keys"].items()
        )
        return Text(f"{profile['name']}: {profile['rows']:,} rows; {'; '.join(keys)}.")

    def _chart_names(self) -> Iterable[str]:
        return (name.removesuffix(".png") for name in self._output.files if name.endswith(".png"))


class _Strategies(msgspec.Struct):
    strategies: list[dict[str, msgspec.Raw]]


class _Listed(msgspec.Struct, gc=False):
    count: int
    hash: int
    key: int | float | str | bool | tuple[Any, ...] | None = None


class _Column(msgspec.Struct):
    nulls: int
    top: list[_Listed]


class _Profile(msgspec.Struct):
    rows: int
    keys: dict[str, _Column]


def _member(data: bytes, name: str) -> Any:
    return msgspec.json.decode(msgspec.json.decode(data, type=dict[str, msgspec.Raw])[name])


def _logs(data: bytes) -> list[dict[str, Any]]:
    whole = msgspec.json.decode(data)
    logs: list[dict[str, Any]] = whole.get("logs", [whole])
    return logs


def _frame(rows: list[dict[str, Any]], labelled_by: str | None = None) -> pd.DataFrame:
    """The label stays a column too, so that the frame can be joined and grouped like any other."""
    labels = [row[labelled_by] for row in rows] if labelled_by else None
    # A column of None alone would not be numeric.
    return pd.DataFrame(
        [{name: nan if value is None else value for name, value in row.items()} for row in rows], labels
    )


def _read_csv(data: bytes) -> pd.DataFrame:
    # Only an empty field is unknown: a table may be called `NA` or `null`.
    types = dict.fromkeys(TEXT_COLUMNS, "str")
    return pd.read_csv(io.BytesIO(data), dtype=types, keep_default_na=False, na_values=[""], low_memory=False)


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
