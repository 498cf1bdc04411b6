"""Times `crosstalk summary` on generated runs, beside baselines that must give the same figures.

Example: cmake --build build --target crosstalk make_run && python3 bench/summary/speed.py --case base
Runs are generated on all cores, and timed on --cores of them, from the page cache, with 1,024 open files.
The python3 needs h5py and pandas. The large runs take 2.5 GB of the temporary folder, one at a time.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import resource
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

HERE = Path(__file__).resolve().parent
OPEN_FILES = 1024


@dataclass(frozen=True)
class Case:
    ranks: int
    events: int  # of each rank
    baselines: tuple[str, ...]


CASES = {
    "small": Case(4, 10_000, ("numpy", "pandas")),
    "base": Case(256, 100_000, ("numpy", "pandas")),
    "long": Case(256, 1_000_000, ("numpy",)),
    "wide": Case(4096, 62_500, ("numpy",)),
}


@dataclass(frozen=True)
class Trial:
    wall_s: float
    cpu_s: float
    peak_mb: float
    rows: list[dict[str, float]]


def trial(command: list[str]) -> Trial:
    with TemporaryFile() as out:
        start = time.perf_counter()
        pid = os.posix_spawn(
            command[0], command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, out.fileno(), 1)]
        )
        _, status, usage = os.wait4(pid, 0)
        wall_s = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{' '.join(command)} failed")
        out.seek(0)
        return Trial(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, json.load(out))


def check_same(name: str, theirs: Trial, ours: Trial) -> None:
    for their_row, our_row in zip(theirs.rows, ours.rows, strict=True):
        for column, value in their_row.items():
            # Mapping to the common clock may round the other way.
            if not math.isclose(value, our_row[column], rel_tol=1e-9, abs_tol=0.0021):
                sys.exit(f"{name} gives {column} = {value}, and crosstalk {our_row[column]}")


def generate(case: Case, build: Path, folder: str, processes: int) -> None:
    command = [str(build / "bench" / "make_run"), folder, str(case.ranks), str(case.events)]
    writers = [subprocess.Popen([*command, str(first), str(processes)]) for first in range(processes)]
    statuses = [writer.wait() for writer in writers]
    if any(statuses):
        sys.exit(f"{' '.join(command)} failed")


def choose_cpus(count: int) -> set[int]:
    """One thread of each core, unless there are too few cores."""
    allowed = sorted(os.sched_getaffinity(0))
    siblings = [Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") for cpu in allowed]
    cores = [path.read_text() if path.exists() else str(path) for path in siblings]
    turns = sorted((cores[:index].count(cores[index]), cpu) for index, cpu in enumerate(allowed))
    return {cpu for _, cpu in turns[:count]}


def measure(case: Case, build: Path, folder: str, repeats: int) -> None:
    events = case.ranks * case.events
    size = sum(path.stat().st_size for path in Path(folder).iterdir())
    print(f"\n{case.ranks} ranks x {case.events:,} events, {size / events:.1f} bytes an event", end=", ")
    print(f"on CPUs {sorted(os.sched_getaffinity(0))}")
    commands = {"crosstalk": [str(build / "crosstalk"), "summary", folder, "--format", "json"]}
    commands |= {name: [sys.executable, str(HERE / "baselines.py"), name, folder] for name in case.baselines}
    rounds = [{name: trial(command) for name, command in commands.items()} for _ in range(repeats)]
    ours_s = statistics.median(trials["crosstalk"].wall_s for trials in rounds)
    print(f"{'':10}{'wall s':>9}{'CPU s':>9}{'peak MB':>9}{'ns/event':>10}{'ratio':>8}")
    for name in commands:
        if name != "crosstalk":
            check_same(name, rounds[0][name], rounds[0]["crosstalk"])
        wall_s = statistics.median(trials[name].wall_s for trials in rounds)
        cpu_s = statistics.median(trials[name].cpu_s for trials in rounds)
        peak_mb = max(trials[name].peak_mb for trials in rounds)
        print(
            f"{name:10}{wall_s:9.3f}{cpu_s:9.3f}{peak_mb:9.0f}{wall_s / events * 1e9:10.1f}{wall_s / ours_s:8.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--case", action="append", choices=CASES, help="may be repeated (default: all)")
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build")
    parser.add_argument(
        "--repeats", type=int, default=3, help="times are medians of this many, taken in turn"
    )
    parser.add_argument("--cores", type=int, default=2, help="for the timed part (default: 2)")
    options = parser.parse_args()
    if min(options.cores, options.repeats) < 1:
        parser.error("--cores and --repeats must be at least 1")
    all_cpus, timed_cpus = os.sched_getaffinity(0), choose_cpus(options.cores)
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    for name in options.case or CASES:
        with TemporaryDirectory() as folder:
            os.sched_setaffinity(0, all_cpus)
            generate(CASES[name], options.build.resolve(), folder, len(all_cpus))
            os.sched_setaffinity(0, timed_cpus)
            measure(CASES[name], options.build.resolve(), folder, options.repeats)


if __name__ == "__main__":
    main()
