import io
import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import skewsim

CHECKOUT = Path(os.environ.get("SKEWSIM_CHECKOUT", Path(__file__).parent.parent.parent))


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """Every test starts in an empty folder, and must leave the temporary one empty."""
    here, temporary = tmp_path / "here", tmp_path / "temporary"
    here.mkdir()
    temporary.mkdir()
    monkeypatch.chdir(here)
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    yield
    assert list(temporary.iterdir()) == []


@pytest.fixture
def checkout():
    return CHECKOUT


@pytest.fixture
def logs():
    return CHECKOUT / "tests/data/logs"


@pytest.fixture
def printed():
    """The table that the command itself prints as CSV."""

    def table(*words):
        line = [skewsim.executable(), *words, "--no-files", "--format=csv"]
        return pd.read_csv(io.BytesIO(subprocess.run(line, capture_output=True, check=True).stdout))

    return table


@pytest.fixture
def job():
    """A million rows, half of them with one key, shuffled into eight partitions."""
    return {
        "spark": {"spark.sql.shuffle.partitions": 8, "spark.sql.adaptive.enabled": False},
        "tables": {"t": {"rows": 1_000_000, "payload": "20b", "keys": {"k": {"distinct": 1000, "hot": [0.5]}}}},
        "job": {"from": "t", "steps": [{"op": "repartition", "by": "k"}]},
    }
