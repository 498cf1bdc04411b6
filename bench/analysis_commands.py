"""Times every command of the analysis on small and large generated inputs.

Example: cmake --build build --target crosstalk make_run && python3 bench/analysis_commands.py
It needs about 500 MB of the temporary folder.
"""

import argparse
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

HEADER = "#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong\n"
CHATTER = "node0:812:812 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM/read\n"


def write_log(path: Path, gpus: list[tuple[int, int]], sizes: int, chatter: int = 0) -> None:
    """`gpus` are pairs of node and device; `chatter` is the lines of NCCL's own after each row."""
    with path.open("w") as log:
        log.write("# Collective test starting: sendrecv_perf\n")
        for rank, (node, device) in enumerate(gpus):
            log.write(f"#  Rank {rank} Group 0 Pid 812 on node{node} device {device} [0000:1b:00] GPU\n")
        log.write(HEADER)
        for size in (8 << shift for shift in range(sizes)):
            time_us = 10 + size / 1e5
            half = f"{time_us:.2f}  {size / time_us / 1e3:.2f}  {size / time_us / 1e3:.2f}  0"
            log.write(f"  {size}  {size // 4}  float  sum  -1  {half}  {half}\n")
            log.writelines(itertools.repeat(CHATTER, chatter))
        log.write("# Out of bounds values : 0 OK\n")


def timed(title: str, *command: object) -> None:
    start = time.perf_counter()
    words = [str(word) for word in command]
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    _, status, usage = os.wait4(os.posix_spawn(words[0], words, os.environ, file_actions=quiet), 0)
    if status != 0:
        sys.exit(f"{' '.join(words)} failed")
    wall_s, cpu_s = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{title:<66}{wall_s:8.3f}{cpu_s:8.3f}{usage.ru_maxrss / 1024:9.0f}", flush=True)


def time_logs(program: Path, folder: Path) -> None:
    for name, title, ranks, chatter in (
        ("small", "a log of 8 ranks", 8, 0),
        ("wide", "a log of 1,024 ranks", 1024, 0),
        ("chatty", "a log of 8 ranks with 210 MB of NCCL INFO", 8, 100_000),
    ):
        write_log(folder / "log", [divmod(rank, 8) for rank in range(ranks)], 28, chatter)
        timed(f"import {title}", program, "import", folder / "log", "-o", folder / name)
    timed("summary of the log of 1,024 ranks", program, "summary", folder / "wide")
    timed("compare logs of 8 ranks", program, "compare", folder / "small", folder / "chatty")
    for nodes in (16, 64):
        logs, run = folder / f"logs-{nodes}", folder / f"pairs-{nodes}"
        logs.mkdir()
        for a, b in itertools.combinations(range(nodes), 2):
            write_log(logs / f"{a}-{b}.log", list(itertools.product((a, b), range(8))), 10)
        timed(f"import all pairs of {nodes} nodes", program, "import", logs, "-o", run)
        timed(f"summary of all pairs of {nodes} nodes", program, "summary", run)
        timed(f"diagnose all pairs of {nodes} nodes", program, "diagnose", run)
        timed(f"report all pairs of {nodes} nodes", program, "report", run, "-o", "-")
        timed(f"scaling of all pairs of {nodes} nodes", program, "scaling", run)
        timed(f"compare all pairs of {nodes} nodes", program, "compare", run, run)


def time_runs(program: Path, folder: Path) -> None:
    for counts, events in (((2, 4, 8), 10_000), ((64, 128, 256), 100_000)):
        runs = [folder / f"run-{ranks}" for ranks in counts]
        for ranks, run in zip(counts, runs, strict=True):
            subprocess.run([program.parent / "bench" / "make_run", run, str(ranks), str(events)], check=True)
        size = f"{counts[-1]} ranks x {events:,} events"
        timed(f"summary {size}", program, "summary", runs[-1])
        timed(f"summary by rank of {size}", program, "summary", runs[-1], "--per-rank", "--format", "csv")
        timed(f"report {size}", program, "report", runs[-1], "-o", "-")
        timed(f"compare {size}", program, "compare", runs[-1], runs[-1])
        timed(f"scaling of three runs up to {size}", program, "scaling", *runs)
        timed(f"export one rank of {size}", program, "export", runs[-1], "--ranks", 1, "-o", "-")
        timed(f"export {size}", program, "export", runs[-1], "-o", "-")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build")
    program = parser.parse_args().build / "crosstalk"
    print(f"{'':<66}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}")
    for part in (time_logs, time_runs):
        with TemporaryDirectory() as folder:
            part(program, Path(folder))


if __name__ == "__main__":
    main()
