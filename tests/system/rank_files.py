"""A small scenario for tests of the job itself, and its traces as plain h5py sees them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

STEPS = """
format = 1
title = "Wait, then reduce"

[params]
size = { from = 64, to = LAST, step = 64 }
duration = "1ms"

[[op]]
name = "wait"
kind = "spin"
lane = "compute"
duration = "$duration"

[[op]]
name = "sum"
kind = "all_reduce"
lane = "comm"
size = "$size"
after = ["wait"]
"""


def write_steps(folder: Path, points: int) -> Path:
    """A scenario whose point i reduces 64 * (i + 1) bytes."""
    path = folder / "steps.toml"
    path.write_text(STEPS.replace("LAST", str(64 * points)))
    return path


@dataclass
class RankFile:
    attrs: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self.tables[table]

    def sizes(self) -> list[int]:
        """The bytes of each point's `sum`."""
        ops = self["ops"]
        return list(ops[ops["name"] == "sum"]["bytes"])

    def check_whole(self, iterations: int) -> None:
        """Every point of `steps` is there in order, with all of its rows and nothing of the next."""
        points, ops, events = self["points"], self["ops"], self["events"]
        assert self.sizes() == [64 * (i + 1) for i in range(len(points))]
        assert list(ops["point"]) == [i // 2 for i in range(2 * len(points))]
        assert set(points["status"]) <= {"ok"}
        assert sorted(zip(events["op"], events["iteration"], strict=True)) == [
            (op, i) for op in range(len(ops)) for i in range(iterations)
        ]
        owner = points.iloc[events["op"].to_numpy() // 2]
        assert np.all(events["start_ns"].to_numpy() >= owner["begin_ns"].to_numpy())
        assert np.all((events["start_ns"] + events["duration_ns"]).to_numpy() <= owner["end_ns"].to_numpy())


def read_rank(path: Path) -> RankFile:
    def column(dataset: h5py.Dataset) -> Any:
        return dataset.asstr()[:] if h5py.check_string_dtype(dataset.dtype) else dataset[:]

    with h5py.File(path) as file:
        attrs = {
            key: value.decode() if isinstance(value, bytes) else value for key, value in file.attrs.items()
        }
        # A DataFrame refuses columns of unequal length.
        tables = {
            name: pd.DataFrame({key: column(group[key]) for key in group}) for name, group in file.items()
        }
    return RankFile(attrs, tables)


def read_ranks(folder: Path) -> list[RankFile]:
    return [read_rank(path) for path in sorted(folder.glob("rank-*.h5"))]
