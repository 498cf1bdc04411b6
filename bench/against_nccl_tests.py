#!/usr/bin/env python3
"""Alternates one launch of the scenario `collectives` with a launch of nccl-tests for each collective.

Example: bench/against_nccl_tests.py --nccl-tests ~/nccl-tests/build --raw /tmp/coll --share-gpu --mps
Both sides verify their data and report the slowest rank. Exit status 1 means that a target was missed.
"""

import argparse
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from alternation import (
    add_arguments,
    alternate,
    launch,
    launch_crosstalk,
    measured_rows,
    outcome,
    print_table,
    seconds,
    spread,
)

TEN = "all_reduce,all_gather,reduce_scatter,broadcast,reduce,alltoall,gather,scatter,sendrecv,hypercube"
# nccl-tests times these in place but cannot check them, since they overwrite what they send.
NEVER_IN_PLACE = ("alltoall", "sendrecv")
# NCCL accepts several ranks on one GPU if each seems to be a host of its own.
OWN_HOST = (
    'NCCL_HOSTID="rank-${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 '
    'NCCL_TESTS_DEVICE=0 exec "$@"'
)
SOCKET_BUFFER = 1 << 20  # what --share-gpu sets where Linux allows it; both sides get the same

Times = dict[tuple[str, int, bool], float]  # microseconds, by collective, bytes and whether in place
Series = dict[tuple[str, int, bool], list[float]]  # the same, for each round


@dataclass
class Round:
    ours: Times
    peer: Times
    our_s: float
    peer_s: float


@contextmanager
def mps() -> Iterator[None]:
    """A daemon of our own, so that ranks on one GPU run together instead of taking turns."""
    with TemporaryDirectory() as folder:
        os.environ.update(CUDA_MPS_PIPE_DIRECTORY=folder, CUDA_MPS_LOG_DIRECTORY=folder)
        subprocess.run(["nvidia-cuda-mps-control", "-d"], check=True)
        try:
            yield
        finally:
            subprocess.run(["nvidia-cuda-mps-control"], input=b"quit\n", check=False, timeout=60)


def measure(options: argparse.Namespace, ranks: int) -> None:
    folder = options.raw / f"ranks-{ranks}"
    folder.mkdir(parents=True)
    launcher = [*shlex.split(options.launcher), "-n", ranks]
    if options.share_gpu and int(Path("/proc/sys/net/core/rmem_max").read_text()) >= SOCKET_BUFFER:
        os.environ.setdefault("NCCL_SOCKET_RCVBUF", str(SOCKET_BUFFER))

    def peer(number: int) -> None:
        wrapper = ["sh", "-c", OWN_HOST, "sh"] if options.share_gpu else []
        for name in options.collectives.split(","):
            flags = ["-b", 8, "-e", options.largest, "-f", 2, "-a", 3]
            launch(
                [*launcher, *wrapper, options.nccl_tests / f"{name}_perf", *flags],
                folder / f"peer-{number}-{name}",
            )

    def ours(number: int) -> None:
        sets = [f"collective={options.collectives}", f"via={options.via}", f"size=8..{options.largest}:x2"]
        words = ["collectives", *(f"--set={value}" for value in [*sets, "in_place=false,true"])]
        sharing = ["--share-gpu"] if options.share_gpu else []
        launch_crosstalk(options, launcher, words + sharing, folder / f"crosstalk-{number}")

    alternate(options.repeats, peer, ours)


def peer_times(stem: Path) -> Times:
    name = stem.stem.split("-")[2]
    times = {}
    for line in stem.with_suffix(".out").read_text().splitlines():
        fields = line.split()
        # Counted from the end, because hypercube leaves a column blank.
        if len(fields) in (12, 13) and fields[0].isdigit() and int(fields[1]) > 0:
            times[name, int(fields[0]), False] = float(fields[-8])
            if name not in NEVER_IN_PLACE:
                times[name, int(fields[0]), True] = float(fields[-4])
    return times


def read_rounds(folder: Path) -> list[Round]:
    rounds, launches = [], len(list(folder.glob("peer-0-*.seconds")))
    for stem in sorted(folder.glob("crosstalk-*.seconds")):
        peers = list(folder.glob(f"peer-{stem.stem.split('-')[1]}-*.seconds"))
        if peers and len(peers) == launches:
            rows = measured_rows(stem)
            ours = {(row["kind"], row["bytes"], row["params"]["in_place"]): row["time_us"] for row in rows}
            peer = {key: time for each in peers for key, time in peer_times(each).items()}
            rounds.append(Round(ours, peer, seconds(stem), sum(map(seconds, peers))))
    return rounds


def within(time: float, peer: list[float]) -> bool:
    return abs(time / median(peer) - 1) <= max(0.02, spread(peer))


def single_launches_within(side: Series, peer: Series) -> float:
    """The share of a side's launches that agree with the peer's other rounds, over all points.

    With the peer as that side, this is how much agreement the machine's noise allows.
    """
    return mean(
        within(time, peer[key][:number] + peer[key][number + 1 :])
        for key, times in side.items()
        for number, time in enumerate(times)
    )


def report(folder: Path) -> bool:
    rounds = read_rounds(folder)
    if not rounds:
        sys.exit(f"{folder} holds no finished round")
    wanted = sorted(rounds[0].peer)
    keys = [key for key in wanted if all(key in each.ours and key in each.peer for each in rounds)]
    if not keys:
        sys.exit(f"{folder}: the two programs measured no point in common")
    ours = {key: [each.ours[key] for each in rounds] for key in keys}
    peer = {key: [each.peer[key] for each in rounds] for key in keys}
    ratio = {key: median(ours[key]) / median(peer[key]) for key in keys}
    agrees = {key: within(median(ours[key]), peer[key]) for key in keys}

    many = len(rounds) > 1
    print(f"## {folder.name}, rounds: {len(rounds)}\n")
    rows = []
    for name in sorted({key[0] for key in keys}):
        own = [key for key in keys if key[0] == name]
        apart = [ratio[key] for key in own if not agrees[key]]
        counts = [len(own), len(own) - len(apart), sum(r < 1 for r in apart), sum(r > 1 for r in apart)]
        bands = [[ratio[key] for key in own if (key[1] >= 1 << 20) == large] for large in (False, True)]
        spreads = [f"{median(spread(side[key]) for key in own):.1%}" if many else "" for side in (peer, ours)]
        rows.append([name, *counts, *(f"{median(band):.3f}" if band else "" for band in bands), *spreads])
    heading = [
        "Collective",
        "Points",
        "Agree",
        "We are faster",
        "Slower",
        "Time ratio below 1 MiB",
        "From 1 MiB",
    ]
    print_table([*heading, "Its spread", "Our spread"], rows)

    our_s, peer_s = median(each.our_s for each in rounds), median(each.peer_s for each in rounds)
    our_spread, peer_spread = (median(map(spread, side.values())) for side in (ours, peer))
    agreeing = sum(agrees.values())
    targets = [
        ("Within 2%, or its own spread", f"{agreeing} of {len(wanted)} points", agreeing == len(wanted)),
        ("Time of the sweep, at most half", f"{our_s:.1f} s against {peer_s:.1f} s", our_s <= peer_s / 2),
        (
            "Run-to-run spread no worse",
            f"median {our_spread:.1%} against {peer_spread:.1%}" if many else "needs two rounds",
            many and our_spread <= peer_spread,
        ),
    ]
    print_table(["Target", "Measured", ""], [(name, text, outcome(met)) for name, text, met in targets])
    if len(rounds) > 2:
        shares = [f"{single_launches_within(side, peer):.1%}" for side in (ours, peer)]
        print("One launch agrees with the other rounds of nccl-tests: ours {}, its own {}.\n".format(*shares))
    return all(met for _, _, met in targets)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_arguments(parser)
    parser.add_argument(
        "--nccl-tests", type=Path, default=Path(), help="the folder of all_reduce_perf and the rest"
    )
    parser.add_argument("--launcher", default="mpirun --bind-to none", help="-n RANKS is added to it")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--collectives", default=TEN, help="separated by commas")
    parser.add_argument("--largest", default="128M", help="the last size")
    parser.add_argument("--via", default="nccl", help="Crosstalk's transport")
    parser.add_argument("--share-gpu", action="store_true", help="all ranks use the first GPU")
    parser.add_argument("--mps", action="store_true", help="start and stop an MPS daemon")
    options = parser.parse_args()
    if not options.report_only:
        with mps() if options.mps else nullcontext():
            for ranks in options.ranks:
                measure(options, ranks)
    results = [report(options.raw / f"ranks-{ranks}") for ranks in options.ranks]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
