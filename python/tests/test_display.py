"""What Jupyter is given."""

import base64
from pathlib import Path

import pytest
from IPython.core.formatters import DisplayFormatter
from IPython.lib.pretty import pretty

import skewsim


@pytest.fixture
def shown(monkeypatch):
    """The bundles of formats that a cell's last value sends to the notebook."""

    def bundles(value):
        sent = []

        def display(*things, raw=False):
            sent.extend(thing if raw else DisplayFormatter().format(thing)[0] for thing in things)

        monkeypatch.setattr("IPython.display.display", display)
        value._ipython_display_()
        return sent

    return bundles


def test_every_result_shows_its_verdict_and_then_a_chart(shown, job, logs):
    results = [
        skewsim.run("hot-sum"),
        skewsim.sweep(job, {"scale": [1, 2]}),
        skewsim.plan(job, "1m"),
        skewsim.diagnose(logs / "spill.zstd"),
        skewsim.diagnose(logs / "healthy.zstd"),
        skewsim.profile({"k": range(100)}, "k"),
    ]
    for result in results:
        page, chart = shown(result)
        assert page["text/plain"].startswith(result.verdict)
        assert ("<table" in page["text/html"]) == (len(result) > 0)
        assert base64.b64decode(chart["image/png"]).startswith(b"\x89PNG")


def test_charts_show_together(shown):
    charts = skewsim.run("hot-key-join").charts
    assert [bundle["text/plain"] for bundle in shown(charts)] == [f"<Chart {name}>" for name in charts]
    with pytest.raises(KeyError, match="this result has strategies, partitions"):
        charts["pie"]


def test_a_column_that_the_user_adds_is_shown(shown):
    ranking = skewsim.run("hot-sum")
    ranking["minutes"] = ranking["wall_s"] / 60
    del ranking["core_s"]
    assert "<th>minutes</th>" in shown(ranking)[0]["text/html"]


def test_names_and_keys_stay_text(shown):
    page = shown(skewsim.profile({"<i>": ["<script>"]}, "<i>", name="<b>"))[0]["text/html"]
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script>", "<i>", "<b>"))


def test_text_shows_as_it_reads():
    text = skewsim.explain("hot-sum")
    assert pretty(text) == text.rstrip()


def test_a_chart_is_saved_in_the_format_of_its_ending():
    chart = skewsim.run("hot-sum").charts["strategies"]
    chart.save("a.PNG")
    chart.save("a.svg")
    assert Path("a.PNG").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in Path("a.svg").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="must end in"):
        chart.save("a.pdf")
