"""Opens each kind of report in headless Chromium, and works its controls.

Usage: check_reports.py SKEWSIM [--shots DIR]
Needs `pip install playwright`, and `chromium` on PATH. With --shots it also saves pictures of every page.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

MOST_BYTES = 5_000_000
LOG = Path(__file__).resolve().parent.parent / "tests/data/logs/skewed-bytes.zstd"
NAME = "<script>alert(1)</script> =1+1 北京"
SCENARIO = f"""
cluster = {{ executors = 4, cores = 2, memory = "4g" }}
tables."{NAME}" = {{ rows = 1e8, partitions = 40, payload = "50b", keys."{NAME}" = {{ distinct = 1000, hot = [0.4] }} }}
job = {{ from = "{NAME}", steps = [{{ op = "window", by = "{NAME}" }}] }}
"""
# Each page with the command that writes it.
REPORTS = {
    "run/report.html": "run hot-key-join",
    "names/report.html": "run names.toml",
    "many-tasks/report.html": "run hot-key-join --scale 125 --num-executors 500 --strategy aqe-tuned",
    "diagnose/report.html": "diagnose log.zstd",
    "lines/sweep.html": "sweep hot-key-join --vary executors=2..512:x2",
    "map/sweep.html": "sweep hot-key-join --vary skew=0..40%:5% --vary executors=5..160:x2",
    "plan/plan.html": "plan hot-key-join --scale 10 --deadline 10m --growth 4%/month",
    "names-plan/plan.html": "plan names.toml --deadline 1s",
}


class Broken(Exception):
    """A page does not do what it should."""


def require(holds: object, claim: str) -> None:
    if not holds:
        raise Broken(f"expected that {claim}")


def check_sorting(table: Locator) -> None:
    """Both orders of the first column of times, which mixes units, must follow the seconds."""
    units = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "days": 86400}
    for column in range(table.locator("th").count()):
        cells = table.locator(f"td:nth-child({column + 1})")

        def seconds(cells: Locator = cells) -> list[float]:
            words = [text.split() for text in cells.all_inner_texts()]
            return [float(w[0]) * units[w[1]] for w in words if len(w) == 2 and w[1] in units and "–" not in w[0]]

        if len(seconds()) > 1:
            for descending in (False, True):
                table.locator("th button").nth(column).click()
                require(seconds() == sorted(seconds(), reverse=descending), "a click sorts a table by time")
            return


def check_hovering(page: Page, figure: Locator) -> None:
    """Points at the last thing that the chart has a tip for."""
    figure.locator("svg").first.scroll_into_view_if_needed()
    page.wait_for_timeout(50)
    spot = figure.evaluate(
        """figure => {
            const tips = JSON.parse(figure.querySelector("script").textContent);
            const [left, top, right, bottom, text] = tips.at(-1) ?? [];
            const middle = new DOMPoint((left + right) / 2, (top + bottom) / 2);
            const { x, y } = middle.matrixTransform(figure.querySelector("svg").getScreenCTM());
            return text && { x, y, text };
        }"""
    )
    if spot:
        page.mouse.move(spot["x"], spot["y"])
        tip = page.locator("#tip")
        require(tip.is_visible() and "\n" in tip.inner_text(), "hovering shows a tip")


def check(browser: Browser, file: Path, shots: Path | None) -> None:
    require(file.stat().st_size < MOST_BYTES, "the page is under 5 MB")
    context = browser.new_context(
        viewport={"width": 1200, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    )
    page = context.new_page()
    faults: list[str] = []
    page.on("console", lambda message: faults.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: faults.append(f"script: {error}"))
    page.on("dialog", lambda dialog: faults.append(f"dialog: {dialog.message}"))
    page.on("dialog", lambda dialog: dialog.dismiss())
    page.on("request", lambda sent: None if sent.url == file.as_uri() else faults.append(f"request: {sent.url}"))
    page.goto(file.as_uri())

    def shoot(view: str) -> None:
        if shots:
            page.screenshot(path=shots / f"{file.parent.name}-{view}.png", full_page=True)

    shoot("light")
    require(page.locator("header p").count() and page.locator("figure").count(), "it has an answer and a chart")
    if file.parent.name.startswith("names"):
        require(NAME in page.locator("main").inner_text(), "a name is shown as it was written")
    for table in page.locator("table").all():
        check_sorting(table)
    for figure in page.locator("figure").all():
        check_hovering(page, figure)
    for code in page.locator(".code").all()[:1]:
        code.get_by_role("button").click()
        code.get_by_text("Copied").wait_for()
        require(page.evaluate("navigator.clipboard.readText()") == code.locator("pre").text_content(), "Copy copies")

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    require(page.evaluate("getComputedStyle(document.body).backgroundColor") != light, "dark mode is dark")
    shoot("dark")
    page.set_viewport_size({"width": 390, "height": 800})
    require(page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page fits a phone")
    shoot("phone")
    page.emulate_media(media="print")
    require(page.evaluate("getComputedStyle(document.body).backgroundColor") == light, "print is on white")
    if shots:
        page.pdf(path=shots / f"{file.parent.name}.pdf")
    require(not faults, f"nothing is logged or fetched: {faults}")
    context.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skewsim", type=Path)
    parser.add_argument("--shots", type=Path)
    args = parser.parse_args()
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        home = Path(folder)
        (home / "names.toml").write_text(SCENARIO, encoding="utf-8")
        shutil.copy(LOG, home / "log.zstd")
        browser = playwright.chromium.launch(executable_path=chromium)
        for name, line in REPORTS.items():
            command = [args.skewsim.resolve(), *line.split(), "--out", (home / name).parent]
            subprocess.run(command, cwd=home, check=True, stdout=subprocess.DEVNULL)
            try:
                check(browser, home / name, args.shots)
            except Broken as fault:
                sys.exit(f"{name}: {fault}")
            print(f"{name}: ok, {(home / name).stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
