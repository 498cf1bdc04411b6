#!/usr/bin/env python3
"""What timing an op costs on this GPU, how tight the clocks are, and how large a trace is.

Example: cmake --build build --target bench && bench/timing.py
It runs build/bench/timing_cost, then two ranks, on one GPU if there is only one.
Exit status 1 means that a target was missed.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py

from alternation import outcome, print_table

Row = tuple[str, str, str, str, bool]

SCENARIO = """format = 1
title = "Kernels and a copy"
op = [
  { name = "wait", kind = "spin", lane = "a", duration = "5us" },
  { name = "triad", kind = "triad", lane = "a", size = "1MiB" },
  { name = "copy", kind = "copy", lane = "b", size = "64KiB", from = "pinned", repeat = "$copies" },
]
params = { copies = 1 }
"""


def cost_rows(build: Path) -> list[Row]:
    ns = json.loads(
        subprocess.run([build / "bench" / "timing_cost"], stdout=subprocess.PIPE, check=True).stdout
    )
    us = {name: f"{value / 1000:.3f} us" for name, value in ns.items()}
    rows = [
        (
            "Device time added by tracing a kernel that waits",
            us["stamps added"],
            f"CUPTI {us['cupti added']}; event pair {us['event pair added']}",
            "half of CUPTI's",
            ns["stamps added"] <= ns["cupti added"] / 2,
        ),
        (
            f"The same for a triad of {us['triad']}",
            us["stamps added to triad"],
            f"CUPTI {us['cupti added to triad']}",
            "half of CUPTI's",
            ns["stamps added to triad"] <= ns["cupti added to triad"] / 2,
        ),
        (
            "Host time per op, while tracing",
            us["our host"],
            f"hand-written loop {us['hand host']}",
            "0.2 us more",
            ns["our host"] - ns["hand host"] <= 200,
        ),
    ]
    for kernel in ("2 to 3 us", "20 us", "500 us"):
        ours, hand = f"our {kernel}", f"hand {kernel}"
        met = abs(ns[ours] / ns[hand] - 1) <= 0.01
        rows.append(
            (f"Headline of a {kernel} kernel", us[ours], f"hand-written loop {us[hand]}", "within 1%", met)
        )
    return rows


def trace_rows(build: Path, launcher: str, folder: Path) -> list[Row]:
    (folder / "ops.toml").write_text(SCENARIO)

    def run(ranks: int, iterations: int, *more: str) -> Path:
        output = folder / f"{ranks}-ranks-{len(more)}"
        start = [
            *shlex.split(launcher),
            str(ranks),
            str(build / "crosstalk"),
            "run",
            str(folder / "ops.toml"),
        ]
        options = ["--backend", "cuda", "--share-gpu", "--iterations", str(iterations), "-o", str(output)]
        subprocess.run([*start, *options, *more], stdout=subprocess.DEVNULL, check=True, timeout=300)
        return output / f"rank-{ranks - 1:05}.h5"

    def gpu_bound(file: h5py.File) -> float:
        return float(
            file["telemetry/value"][:][file["telemetry/counter"][:] == b"device_clock_error_ns"].max()
        )

    alone = run(1, 50_000)
    with h5py.File(alone) as file:
        size, with_events = alone.stat().st_size / len(file["events/op"]), gpu_bound(file)
    with h5py.File(run(1, 50_000, "--set", "copies=0")) as file:
        gpu = gpu_bound(file)
    with h5py.File(run(2, 100)) as file:
        ranks = file["clock/error_ns"][:].max()
    return [
        ("Widest GPU-to-host clock bound", f"{gpu / 1000:.2f} us", "", "2 us", gpu <= 2000),
        ("The same for ops timed by events", f"{with_events / 1000:.2f} us", "", "2 us", with_events <= 2000),
        ("Widest rank-to-rank clock bound", f"{ranks / 1000:.2f} us", "", "2 us", ranks <= 2000),
        ("Trace size for each of 150,000 events", f"{size:.1f} bytes", "", "10 bytes", size <= 10),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build")
    parser.add_argument("--launcher", default="mpirun -np", help="the number of ranks is put after it")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        rows = cost_rows(options.build) + trace_rows(options.build, options.launcher, Path(folder))
    heading = ["Measure", "Crosstalk", "Peer", "Target", ""]
    print_table(heading, [(*row[:-1], outcome(row[-1])) for row in rows])
    return 0 if all(row[-1] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
