"""The main figures of `crosstalk summary`, as a user would compute them: python baselines.py pandas|numpy DIR

Both print one JSON object per row of /ops. They leave out the intervals, the labels and all checks, and know
only runs like those of make_run: one device a rank, one variant, no groups.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

Figures = dict[str, Any]
EVENT_COLUMNS = ("op", "iteration", "start_ns", "duration_ns")


def common_clock(trace: h5py.File, local_ns: Any) -> Any:
    clock = trace["clock"]
    return local_ns + np.interp(local_ns, clock["local_ns"][:], clock["offset_ns"][:]).astype(np.int64)


def figures(slowest: Any, wait: Any, transfer: Any) -> Figures:
    p50, p99 = np.quantile(slowest, [0.5, 0.99]) / 1e3
    return {
        "p50_us": p50,
        "p99_us": p99,
        "max_us": slowest.max() / 1e3,
        "wait_us": np.median(wait) / 1e3,
        "transfer_us": np.median(transfer) / 1e3,
    }


def with_pandas(traces: Iterable[h5py.File]) -> list[Figures]:
    import pandas as pd  # here, so that the numpy baseline does not pay for loading it

    frames = []
    for trace in traces:
        frame = pd.DataFrame({name: trace["events"][name][:] for name in EVENT_COLUMNS})
        frame["start_ns"] = common_clock(trace, frame["start_ns"])
        frames.append(frame)
    events = pd.concat(frames, ignore_index=True)
    events["end_ns"] = events["start_ns"] + events["duration_ns"]
    merged = events.groupby(["op", "iteration"]).agg(
        slowest=("duration_ns", "max"),
        early=("start_ns", "min"),
        late=("start_ns", "max"),
        end=("end_ns", "max"),
    )
    return [figures(op.slowest, op.late - op.early, op.end - op.late) for _, op in merged.groupby("op")]


def with_numpy(traces: Iterable[h5py.File], first: h5py.File) -> list[Figures]:
    """One rank in memory at a time. It counts on all ranks having their events in the same order."""
    ops = first["events/op"][:]
    slowest, late, end = (np.full(len(ops), np.iinfo(np.int64).min) for _ in range(3))
    early = np.full(len(ops), np.iinfo(np.int64).max)
    for trace in traces:
        duration = trace["events/duration_ns"][:]
        start = common_clock(trace, trace["events/start_ns"][:])
        np.maximum(slowest, duration, out=slowest)
        np.minimum(early, start, out=early)
        np.maximum(late, start, out=late)
        np.maximum(end, start + duration, out=end)
    rows_of_ops = np.split(np.argsort(ops, kind="stable"), np.cumsum(np.bincount(ops))[:-1])
    return [figures(slowest[rows], late[rows] - early[rows], end[rows] - late[rows]) for rows in rows_of_ops]


def each_trace(paths: list[Path], slowest_batches: Any) -> Iterator[h5py.File]:
    """Opens each file once, and merges its batches on the way."""
    for path in paths:
        with h5py.File(path) as trace:
            np.maximum(slowest_batches, trace["batches/duration_ns"][:], out=slowest_batches)
            yield trace


def add_batches(rows: list[Figures], slowest_batches: Any, first: h5py.File) -> None:
    point, traced, iterations = (first["batches"][name][:] for name in ("point", "traced", "iterations"))
    time_us = slowest_batches / iterations / 1e3
    for row, own, role in zip(rows, first["ops/point"][:], first["ops/role"][:], strict=True):
        row["iteration_us"] = np.median(time_us[(point == own) & (traced == 0)])
        row["observer_us"] = np.median(time_us[(point == own) & (traced == 1)]) - row["iteration_us"]
        if role != b"communication":
            del row["wait_us"], row["transfer_us"]


def main() -> None:
    method, folder = sys.argv[1:]
    paths = sorted(Path(folder).glob("rank-*.h5"))
    with h5py.File(paths[0]) as first:
        slowest_batches = first["batches/duration_ns"][:]
        traces = each_trace(paths, slowest_batches)
        rows = with_pandas(traces) if method == "pandas" else with_numpy(traces, first)
        add_batches(rows, slowest_batches, first)
    json.dump(rows, sys.stdout)


if __name__ == "__main__":
    main()
