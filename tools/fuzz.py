"""Feeds mutated input to skewsim, and reports each panic, hang and runaway of memory.

A case is a function of the seed, the target and its number, so any finding can be made again. A debug build checks
for overflow too. Findings are kept in FOLDER.

    python tools/fuzz.py target/debug/skewsim FOLDER [--cases 500] [--seed 0] [TARGET...]
"""

import argparse
import gzip
import io
import json
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import Any

import zstandard

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests/data"
SECONDS = 60
MEMORY = 4 << 30

NUMBERS = ["0", "1", "2", "-1", "0.5", "1e-12", "0.999999", "2001", "99999", "1e9", "2147483648", "1e15", "1e308"]
NUMBERS += ["9223372036854775807", "-9223372036854775808", "nan", "inf"]
TEXTS = ["", " ", "0", "1b", "-1", "1.5g", "9999999t", "1e400", "0s", "999h", "1ns", "é\\u0000", "2024-02-30", "null"]
VALUES: list[Any] = [None, 0, -1, 1, 2**31, 2**63 - 1, -(2**63), 1e308, 0.5, "", "-1", "9" * 30, [], {}, True]

# A file's name, its bytes, and the arguments that read it.
Case = tuple[str, bytes, list[str]]


def number(old: str, rng: random.Random) -> str:
    """Mostly one of the same kind but far off, which gets past the parser; sometimes an extreme."""
    if rng.random() < 0.2:
        return rng.choice(NUMBERS)
    if "." in old:
        return rng.choice(["0.0", "1e-9", "0.5", "0.99", "1.0", "9.9"])
    return str(max(1, round(int(old.replace("_", "")) * rng.choice([0, 1e-4, 0.03, 3, 100, 1e4]))))


def edited(text: str, rng: random.Random, donors: list[str]) -> str:
    """Changes a few numbers, strings or lines, so that most results still parse."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        lines = text.splitlines()
        donor = rng.choice(donors)
        match rng.randrange(12):
            case 0 if lines:
                del lines[rng.randrange(len(lines))]
                text = "\n".join(lines)
            case 1:
                lines.insert(rng.randint(0, len(lines)), rng.choice(donor.splitlines()))
                text = "\n".join(lines)
            case 2 if steps := re.findall(r"\{ op = [^{}]*(?:\{[^{}]*\}[^{}]*)*\}", donor):
                text = text.replace("steps = [", f"steps = [{rng.choice(steps)}, ", 1)
            case 3 if found := list(re.finditer(r'"[^"\n]*"', text)):
                at = rng.choice(found)
                new = rng.choice([f'"{rng.choice(TEXTS)}"', rng.choice(re.findall(r'"[^"\n]*"', donor) or ['""'])])
                text = text[: at.start()] + new + text[at.end() :]
            case _ if found := list(re.finditer(r"(?<![\w.])\d[\d_]*(\.\d+)?", text)):
                at = rng.choice(found)
                text = text[: at.start()] + number(at[0], rng) + text[at.end() :]
    return text


def damaged(data: bytes, rng: random.Random) -> bytes:
    """Flips, cuts or repeats bytes, most often near the ends, where headers and footers are."""
    result = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        near = int(rng.expovariate(1 / 40))
        at = rng.choice([near, len(result) - 1 - near, rng.randrange(len(result) + 1)]) % max(len(result), 1)
        length = rng.choice([1, 1, 2, 4, 64])
        patch = rng.choice([b"", b"\xff" * length, b"\0" * length, rng.randbytes(length), result[at : at + length] * 2])
        result[at : at + length if rng.random() < 0.9 else None] = patch
    return bytes(result)


def altered(value: Any, rng: random.Random) -> Any:
    """A JSON value with one part replaced, dropped or repeated."""
    keys = list(value) if isinstance(value, dict) else list(range(len(value))) if isinstance(value, list) else []
    if not keys or rng.random() < 0.03:
        return value * rng.choice([0, 2, 1000]) if isinstance(value, int) and rng.random() < 0.5 else rng.choice(VALUES)
    key = rng.choice(keys)
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = altered(value[key], rng)
    return value


@cache
def texts(pattern: str) -> list[str]:
    found = sorted(ROOT.glob(pattern))
    return [re.sub(r"(?m)^#.*\n", "", path.read_text(encoding="utf-8")) for path in found]


@cache
def logs() -> list[list[bytes]]:
    paths = sorted([*DATA.glob("logs/**/*.zstd"), *DATA.glob("whatif/**/*.zstd")])
    whole = (zstandard.ZstdDecompressor().stream_reader(path.read_bytes(), read_across_frames=True) for path in paths)
    return [lines for stream in whole if len(lines := stream.read().splitlines()) < 600]


def scenario(rng: random.Random) -> Case:
    seeds = texts("scenarios/*.toml")
    command = rng.choice(
        [["run", "--no-files"]] * 5 + [["run"], ["explain"], ["run", "--no-files", "--scale", "0.001"]]
    )
    return "job.toml", edited(rng.choice(seeds), rng, seeds).encode(), [*command, "job.toml"]


def flags(rng: random.Random) -> Case:
    value = rng.choice(NUMBERS + TEXTS) + rng.choice(["", "", "m", "g", "s", "min", "%"])
    setting, default = rng.choice(re.findall(r'"(spark\.[\w.]+)", "(.*?)"', texts("src/spark/conf.rs")[0]))
    if rng.random() < 0.7:
        flipped = {"true": "false", "false": "true", "": "7"}.get(default, default)
        value = re.sub(r"[\d.]+", lambda found: number(found[0], rng), flipped)
    name = rng.choice(sorted(ROOT.glob("scenarios/*.toml"))).stem
    arguments = rng.choice(
        [["run", f"--conf={setting}={value}"]] * 6
        + [["run", f"--{flag}={value}"] for flag in ("scale", "salts", "num-executors", "executor-memory")]
        + [["plan", f"--deadline={value}"], ["sweep", f"--vary=scale=1,{value}"]]
    )
    return "unused", b"", [*arguments, name, "--no-files"]


def histogram(rng: random.Random) -> Case:
    kind, text = rng.choice(
        [("string", "\n".join(text.splitlines()[:30])) for text in texts("scenarios/keys/*.csv")]
        + [(kind, "k,count\n1,50\n2,7\n,3\n30,1000\n") for kind in ("long", "byte", "decimal(9,2)", "double")]
        + [
            ("date", "k;n\n2024-01-01;1.234,0\n2024-01-02;5\n"),
            ("binary", "+--+--+\n|k |n |\n+--+--+\n|ff|20|\n+--+--+\n"),
        ]
    )
    Path("job.toml").write_text(
        f"tables.t.keys.k = {{ type = '{kind}', histogram = 'k.csv' }}\n"
        "job = { from = 't', steps = [{ op = 'join', with = 't', on = 'k' }] }"
    )
    data = edited(text, rng, [text]).encode()
    return "k.csv", damaged(data, rng) if rng.random() < 0.5 else data, ["run", "job.toml", "--no-files"]


def stored(rng: random.Random) -> Case:
    if rng.random() < 0.5:
        profile = altered(json.loads(rng.choice(texts("tests/data/profile/*.profile.json"))), rng)
        key = (
            next(iter(profile["keys"]))
            if isinstance(profile, dict) and isinstance(profile.get("keys"), dict) and profile["keys"]
            else "k"
        )
        Path("job.toml").write_text(
            f"tables.t.profile = 'p.json'\njob = {{ from = 't', steps = [{{ op = 'window', by = '{key}' }}] }}"
        )
        return "p.json", json.dumps(profile).encode(), ["run", "job.toml", "--no-files"]
    pattern, flag = rng.choice([("tests/data/costs/*.toml", "--costs"), ("tests/capacity/*.toml", "--machines")])
    text = edited(rng.choice(texts(pattern)), rng, texts(pattern))
    return "own.toml", text.encode(), ["plan", "hot-sum", "--deadline=10m", flag, "own.toml", "--no-files"]


def log(rng: random.Random) -> Case:
    lines = list(rng.choice(logs()))
    for _ in range(rng.choice([1, 3, 20])):
        # Most lines are tasks, but the others say more.
        rare = [at for at, line in enumerate(lines) if b'"SparkListenerTask' not in line[:40]]
        at = rng.choice(rare if rare and rng.random() < 0.6 else range(len(lines)))
        match rng.randrange(8):
            case 0:
                del lines[at]
            case 1:
                lines.insert(rng.randrange(len(lines)), lines[at])
            case _:
                lines[at] = json.dumps(altered(json.loads(lines[at]), rng), separators=(",", ":")).encode()
    command = rng.choice(
        [["diagnose", "--no-files"], ["diagnose"], ["run", "--no-files", "--scale=2"], ["new", "--from"]]
    )
    return "app", b"\n".join(lines) + b"\n", [*command, "app"]


def framing(rng: random.Random) -> Case:
    text = b"\n".join(rng.choice(logs())[:40]) + b"\n"
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        files.writestr(zipfile.ZipInfo("app"), text)
    size = len(text).to_bytes(4, "little")
    literal = bytes([0x80 | len(text) & 127, 0x80 | len(text) >> 7 & 127, len(text) >> 14, 63 << 2])
    literal += (len(text) - 1).to_bytes(4, "little") + text
    name, data = rng.choice(
        [
            ("app.zstd", zstandard.compress(text)),
            ("app.gz", gzip.compress(text, mtime=0)),
            ("app.zip", archive.getvalue()),
            ("app.lz4", b"LZ4Block\x1f" + size + size + bytes(4) + text),
            ("app.snappy", b"\x82SNAPPY\0\0\0\0\1\0\0\0\1" + len(literal).to_bytes(4, "big") + literal),
            ("app.lzf", b"ZV\0" + len(text[:65535]).to_bytes(2, "big") + text[:65535]),
        ]
    )
    return name, damaged(data, rng), ["diagnose", name, "--no-files"]


def table(rng: random.Random) -> Case:
    path = rng.choice([path for path in sorted(DATA.glob("profile/[dps]*/**/*.*")) if path.is_file()])
    key = rng.choice(["text", "big", "day"])
    return path.name, damaged(path.read_bytes(), rng), ["profile", path.name, "--key", key, "--no-files"]


TARGETS: dict[str, Callable[[random.Random], Case]] = {
    target.__name__: target for target in (scenario, flags, histogram, stored, log, framing, table)
}


def outcome(command: list[str]) -> tuple[str, str]:
    def capped() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))

    try:
        done = subprocess.run(command, capture_output=True, timeout=SECONDS, preexec_fn=capped, check=False)
    except subprocess.TimeoutExpired:
        return "found", f"over {SECONDS} s"
    said = done.stderr.decode(errors="replace")
    if done.returncode == 2 and "error" in said and "panicked" not in said:
        return "refused", ""
    if done.returncode == 0 and not re.search(rb"\b(NaN|inf) (s|ms|h|min|B)\b", done.stdout):
        return "ran", ""
    return "found", f"status {done.returncode}: {' '.join(said.split())[:200]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skewsim", type=lambda path: Path(path).resolve())
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_intermixed_args()
    found = 0
    for target in options.targets:
        counts: Counter[str] = Counter()
        for number in range(options.cases):
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                name, data, arguments = TARGETS[target](random.Random(f"{options.seed} {target} {number}"))
                Path(name).write_bytes(data)
                kind, detail = outcome([options.skewsim, *arguments])
                counts[kind] += 1
                if kind == "found":
                    shutil.copytree(scratch, options.folder / f"{target}-{options.seed}-{number}", dirs_exist_ok=True)
                    print(f"{target}-{options.seed}-{number}: {' '.join(arguments)}: {detail}", flush=True)
        print(f"{target}: {counts['ran']} ran, {counts['refused']} refused, {counts['found']} found", flush=True)
        found += counts["found"]
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
