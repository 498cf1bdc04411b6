"""What the comparisons with nccl-tests and nvbandwidth share.

Each launch leaves its output and its wall time in a folder, and the tables are made from that folder alone,
so they can be made again (--report-only) on a machine with no GPU.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

LAUNCH_LIMIT_S = 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    program = Path(__file__).resolve().parents[1] / "build" / "crosstalk"
    parser.add_argument("--raw", type=Path, required=True, help="a new folder for every launch's output")
    parser.add_argument("--crosstalk", type=Path, default=program)
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--repeats", type=int, default=4, help="rounds; the spread needs 2 or more")
    parser.add_argument("--set", action="append", default=[], help="passed on to `crosstalk run`")
    parser.add_argument("--report-only", action="store_true", help="launch nothing, and read --raw")


def launch(command: Sequence[object], stem: Path) -> None:
    """Writes STEM.out and STEM.err, and STEM.seconds if the command succeeds."""
    words = [str(word) for word in command]
    print("+", *words, file=sys.stderr, flush=True)
    with stem.with_suffix(".out").open("xb") as out, stem.with_suffix(".err").open("xb") as err:
        start = time.monotonic()
        # timeout(1) ends a launcher by SIGTERM, which lets it end its ranks.
        limited = ["timeout", "--kill-after=10", str(LAUNCH_LIMIT_S), *words]
        status = subprocess.run(
            limited, stdin=subprocess.DEVNULL, stdout=out, stderr=err, check=False
        ).returncode
        seconds = time.monotonic() - start
    if status != 0:
        sys.exit(f"exit status {status}: see {stem.with_suffix('.err')}")
    stem.with_suffix(".seconds").write_text(f"{seconds}\n")


def launch_crosstalk(
    options: argparse.Namespace, launcher: Sequence[object], words: Sequence[str], stem: Path
) -> None:
    """A timed `run`, then its summary in STEM.json."""
    sets = [word for value in options.set for word in ("--set", value)]
    launch(
        [*launcher, options.crosstalk, "run", *words, *sets, "--backend", options.backend, "-o", stem], stem
    )
    with stem.with_suffix(".json").open("xb") as out:
        subprocess.run([options.crosstalk, "summary", stem, "--format", "json"], stdout=out, check=True)


def alternate(repeats: int, peer: Callable[[int], None], ours: Callable[[int], None]) -> None:
    """The sides take turns to go first, so that a drifting machine favours neither over two rounds."""
    for number in range(repeats):
        for side in (peer, ours) if number % 2 else (ours, peer):
            side(number)


def seconds(stem: Path) -> float:
    return float(stem.with_suffix(".seconds").read_text())


def measured_rows(stem: Path) -> list[dict[str, Any]]:
    return [row for row in json.loads(stem.with_suffix(".json").read_text()) if row["status"] == "ok"]


def spread(values: Sequence[float]) -> float:
    """From the least to the greatest, as a share of the median."""
    return (max(values) - min(values)) / statistics.median(values)


def outcome(met: bool) -> str:
    return "met" if met else "MISSED"


def print_table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(str(cell) for cell in row), "|")
    print()
