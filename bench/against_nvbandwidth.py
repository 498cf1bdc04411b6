#!/usr/bin/env python3
"""Alternates the scenario `links` with the same cases of nvbandwidth on one GPU, and compares them.

Example: bench/against_nvbandwidth.py --nvbandwidth ~/nvbandwidth/nvbandwidth --raw /tmp/links
Exit status 1 means that a target was missed.
"""

import argparse
import re
import shlex
import sys
from pathlib import Path
from statistics import median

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

LATENCY = "host_device_latency_sm"
# nvbandwidth's case: our link and engine. Its kernels for both ways move equal bytes in each direction,
# whichever direction the case is named after, and move each of them 16 times in a row.
CASES = {
    "host_to_device_memcpy_ce": ("host-to-device", "copy"),
    "device_to_host_memcpy_ce": ("device-to-host", "copy"),
    "host_to_device_bidirectional_memcpy_ce": ("host-to-device-opposed", "copy"),
    "device_to_host_bidirectional_memcpy_ce": ("device-to-host-opposed", "copy"),
    "all_to_host_memcpy_ce": ("all-to-host", "copy"),
    "all_to_host_bidirectional_memcpy_ce": ("all-to-host-opposed", "copy"),
    "host_to_all_memcpy_ce": ("host-to-all", "copy"),
    "host_to_all_bidirectional_memcpy_ce": ("host-to-all-opposed", "copy"),
    "host_to_device_memcpy_sm": ("host-to-device", "kernel"),
    "device_to_host_memcpy_sm": ("device-to-host", "kernel"),
    "host_to_device_bidirectional_memcpy_sm": ("host-both-ways-cached", "kernel"),
    "device_to_host_bidirectional_memcpy_sm": ("host-both-ways-cached", "kernel"),
    "all_to_host_memcpy_sm": ("all-to-host", "kernel"),
    "all_to_host_bidirectional_memcpy_sm": ("all-host-both-ways-cached", "kernel"),
    "host_to_all_memcpy_sm": ("host-to-all", "kernel"),
    "host_to_all_bidirectional_memcpy_sm": ("all-host-both-ways-cached", "kernel"),
    LATENCY: ("host-latency", None),
    "device_local_copy": ("local", "copy"),
    "device_local_copy_sm": ("local", "kernel"),
}


def peer_figures(stem: Path) -> dict[str, float]:
    """With one GPU, the sum of a case's matrix is its one figure."""
    text = stem.with_suffix(".out").read_text()
    if not re.search(r"^nvbandwidth Version: v?[1-9]", text, re.MULTILINE):
        sys.exit(f"{stem}: use nvbandwidth 1.0 or later, since a local copy used to count differently")
    sums = re.findall(r"^SUM (\w+) ([\d.]+)$", text, re.MULTILINE)
    # It counts each byte of a local copy twice, as read and as written.
    return {case: float(value) / (2 if case.startswith("device_local") else 1) for case, value in sums}


def our_figures(stem: Path) -> dict[str, float]:
    figures = {}
    for row in measured_rows(stem):
        link = row["params"]["link"]
        if row["op"] == "chase":
            figures[link, None] = row["hop_ns"]
        elif row["op"] == "copy":
            figures[link, row["params"]["engine"]] = row["algbw_GBps"]
    return {case: figures[ours] for case, ours in CASES.items() if ours in figures}


def report(raw: Path) -> bool:
    our_stems = sorted(raw.glob("crosstalk-*.seconds"))
    peer_stems = sorted(raw.glob("nvbandwidth-*.seconds"))
    if not our_stems or not peer_stems:
        sys.exit(f"{raw} does not hold a finished launch of each program")
    ours, peers = [our_figures(stem) for stem in our_stems], [peer_figures(stem) for stem in peer_stems]
    rows, agreeing, spreads = [], 0, []
    for case in CASES:
        if any(case not in figures for figures in ours + peers):
            rows.append([case, "", "", "", "", "", "MISSED: not measured"])
            continue
        mine, theirs = [figures[case] for figures in ours], [figures[case] for figures in peers]
        ratio = median(mine) / median(theirs)
        met = abs(ratio - 1) <= 0.03 if case == LATENCY else ratio >= 0.99
        agreeing += met
        spreads.append(spread(mine))
        figures = [f"{median(theirs):.2f}", f"{median(mine):.2f}", f"{ratio:.1%}"]
        rows.append([case, *figures, f"{spread(theirs):.2%}", f"{spread(mine):.2%}", outcome(met)])
    print_table(["GB/s, or ns", "nvbandwidth", "Crosstalk", "Ratio", "Its spread", "Our spread", ""], rows)

    our_s, peer_s = median(map(seconds, our_stems)), median(map(seconds, peer_stems))
    worst = max(spreads, default=1.0)
    targets = [
        (
            "Cases at 99% of its bandwidth, or within 3% of its latency",
            f"{agreeing} of {len(CASES)}",
            agreeing == len(CASES),
        ),
        ("Time, at most a fifth", f"{our_s:.2f} s against {peer_s:.2f} s", our_s <= peer_s / 5),
        ("Repeatable within 1%", f"worst {worst:.2%} over {len(ours)} runs", len(ours) > 1 and worst <= 0.01),
    ]
    print_table(["Target", "Measured", ""], [(name, text, outcome(met)) for name, text, met in targets])
    return all(met for _, _, met in targets)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_arguments(parser)
    parser.add_argument("--nvbandwidth", default="nvbandwidth", help="the peer's program")
    parser.add_argument(
        "--launcher", default="", help="words before crosstalk, which needs none for one rank"
    )
    options = parser.parse_args()
    if not options.report_only:
        options.raw.mkdir(parents=True)
        launcher = shlex.split(options.launcher)
        alternate(
            options.repeats,
            lambda number: launch([options.nvbandwidth, "-t", *CASES], options.raw / f"nvbandwidth-{number}"),
            lambda number: launch_crosstalk(
                options, launcher, ["links"], options.raw / f"crosstalk-{number}"
            ),
        )
    return 0 if report(options.raw) else 1


if __name__ == "__main__":
    sys.exit(main())
