"""Simulates a skewed Apache Spark job, and says which remedy works, by how much and why.

>>> import skewsim
>>> ranking = skewsim.run("hot-key-join", strategy=["salted", "aqe-skew"])
>>> ranking[["status", "wall_s", "speedup"]]  # doctest: +SKIP

Each function runs the `skewsim` command of its name, and each keyword is that command's flag.
"""

from importlib.metadata import version

from skewsim._commands import diagnose, explain, machines, plan, profile, run, scenario, scenarios, strategies, sweep
from skewsim._display import Chart, Charts, Text
from skewsim._process import InputError, OverBudget, SkewsimError, executable
from skewsim._results import Diagnosis, Plan, Profile, Ranking, Result, Sweep

__version__ = version("skewsim")
__all__ = [
    "Chart",
    "Charts",
    "Diagnosis",
    "InputError",
    "OverBudget",
    "Plan",
    "Profile",
    "Ranking",
    "Result",
    "SkewsimError",
    "Sweep",
    "Text",
    "diagnose",
    "executable",
    "explain",
    "machines",
    "plan",
    "profile",
    "run",
    "scenario",
    "scenarios",
    "strategies",
    "sweep",
]
