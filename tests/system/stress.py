"""The two checks that are too long for the test suite.

python3 tests/system/stress.py kills 1000    SIGKILL at random moments; every file must stay whole
python3 tests/system/stress.py soak 1800     a soak of that many seconds; its memory must stay flat
"""

from __future__ import annotations

import argparse
import os
import random
import shutil
import signal
import sys
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import ANY_MACHINE, QUICK_START, Crosstalk
from rank_files import read_ranks, write_steps


@dataclass
class Kills:
    files: int = 0  # checked
    with_points: int = 0


def kill_at_random(crosstalk: Crosstalk, count: int, chance: random.Random) -> Kills:
    """Kills one rank or all, in runs that are resumed again and again.

    A job spends little of its time writing, so most kills are aimed at it: they come within milliseconds
    of a SIGUSR1, which makes the ranks publish.
    """
    out = crosstalk.cwd / "killed"
    scenario = write_steps(crosstalk.cwd, 2000)
    run = ("run", scenario, "--backend", "cpu", "--iterations", 2, "--set", "duration=1ms", "-o", out)
    kills, safe, ranks = Kills(), 0, None
    for attempt in range(count):
        if attempt % 10 == 0 or safe > 1000:
            shutil.rmtree(out, ignore_errors=True)
            safe, ranks = 0, 2 if attempt % 30 == 0 else None
        job = crosstalk.start(*run, "--resume", ranks=ranks)
        job.wait_until(lambda job=job: "resuming" in job.stderr)  # type: ignore[misc]
        pids = list(job.rank_pids().values()) if ranks else [job.process.pid]
        time.sleep(chance.uniform(0, 0.1))
        if chance.random() < 0.8:
            job.wait_until(lambda job=job: job.stdout)  # type: ignore[misc]
            os.kill(pids[0], signal.SIGUSR1)
            time.sleep(chance.expovariate(1 / 0.02))
        with suppress(ProcessLookupError):
            os.kill(chance.choice(pids), signal.SIGKILL)
        if chance.random() < 0.5:
            time.sleep(chance.uniform(0, 0.05))
        job.kill()
        while any(is_alive(pid) for pid in pids):
            time.sleep(0.01)

        files = read_ranks(out)
        for file in files:
            file.check_whole(2)
        common = min((len(file["points"]) for file in files), default=0)
        assert common >= safe, f"{safe} points were safe, and now {common} are"
        safe = common
        kills.files += len(files)
        kills.with_points += sum(len(file["points"]) > 0 for file in files)
    return kills


def status_field(pid: int, name: str) -> str:
    return Path(f"/proc/{pid}/status").read_text().split(f"{name}:")[1].split()[0]


def is_alive(pid: int) -> bool:
    with suppress(OSError):
        return status_field(pid, "State") != "Z" or status_field(pid, "Threads") != "1"
    return False


def soak(crosstalk: Crosstalk, seconds: float) -> bool:
    """Compares the peak resident memory of the last third with that of the first."""
    run = ("run", write_steps(crosstalk.cwd, 4), "--backend", "cpu", "--set", "duration=10ms")
    job = crosstalk.start(*run, "--iterations", 20, "--soak", f"{seconds}s", "-o", "soak")
    kibibytes = []
    while job.process.poll() is None:
        with suppress(OSError, IndexError):
            kibibytes.append(int(status_field(job.process.pid, "VmRSS")))
        time.sleep(seconds / 300)
    job.wait()
    third = len(kibibytes) // 3
    early, middle, late = (max(kibibytes[i * third : (i + 1) * third]) for i in range(3))
    (rank,) = read_ranks(crosstalk.cwd / "soak")
    print(f"{len(rank['points'])} points; peak memory by thirds: {early}, {middle}, {late} KiB")
    return late <= early * 1.05


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=["kills", "soak"])
    parser.add_argument("amount", type=int, help="kills, or seconds")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        closing(Crosstalk(Path(folder), Path(folder), ANY_MACHINE | QUICK_START)) as crosstalk,
    ):
        if arguments.check == "soak":
            return 0 if soak(crosstalk, arguments.amount) else 1
        kills = kill_at_random(crosstalk, arguments.amount, random.Random(arguments.seed))
    print(f"{arguments.amount} kills: all {kills.files} files whole, {kills.with_points} of them with points")
    return 0


if __name__ == "__main__":
    sys.exit(main())
