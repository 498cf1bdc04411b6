"""The shipped sweeps and patterns, and scenarios from outside, run verified at 1 to 4 ranks."""

import h5py
import pytest

RANKS = [1, 2, 3, 4]
PATTERNS = {"halo", "data-parallel", "sharded", "pipeline", "experts"}


def sets(**values):
    return [f"--set={name}={value}" for name, value in values.items()]


def measure_verified(crosstalk, *words, **options):
    folder = crosstalk.measure(*words, **options)
    with h5py.File(folder / "rank-00000.h5") as trace:
        assert set(trace["points/wrong"][:][trace["points/status"][:] == b"ok"]) == {0}
    return crosstalk.summary(folder)


@pytest.mark.parametrize("ranks", RANKS)
def test_scenarios_from_outside_run_unchanged(crosstalk, shared, backend, ranks):
    files = [shared / "scenarios" / f"{name}.toml" for name in ("known-time", "step", "three-lanes")]
    folder = crosstalk.measure(*files, "--iterations", 2, ranks=ranks, backend=backend)
    rows = crosstalk.summary(folder)
    assert {(row["status"], row["samples"], row["ranks"]) for row in rows} == {("ok", 2, ranks)}
    assert [row["op"] for row in rows] == [
        "wait",
        *["update", "reduce"] * 2,
        *["matmul", "gradients", "halo"] * 3,
    ]
    assert [row["bytes"] for row in rows if row["op"] == "halo"] == [65536, 524288, 4194304]
    assert rows[0]["p50_us"] >= 495


@pytest.mark.parametrize("ranks", RANKS)
def test_patterns_run_at_any_rank_count(crosstalk, backend, ranks):
    scaling = "strong" if ranks % 2 else "weak"
    small = sets(n=48, size="48K", cells="96K", microbatches=2, buckets=2, layers=3, scaling=scaling)
    rows = measure_verified(crosstalk, "patterns", *small, "--iterations", 2, ranks=ranks, backend=backend)
    assert {row["scenario"] for row in rows} == PATTERNS
    assert {row["status"] for row in rows} == {"ok"}
    assert sum(row["op"].startswith("stage.") for row in rows) == 2 + ranks - 1


def test_collectives_compares_the_transports(crosstalk, backend):
    small = sets(size="4K", budget=0)
    rows = measure_verified(crosstalk, "collectives", *small, "--iterations", 2, ranks=2, backend=backend)
    assert len(rows) == 12 * 3
    for row in rows:
        via = row["params"]["via"]
        missing = (via == "nccl" and backend == "cpu") or (via == "p2p" and "reduce" in row["kind"])
        assert row["status"] == ("unsupported" if missing else "ok"), row


def test_links_measures_every_kind_of_link(crosstalk, backend):
    small = sets(size="64K", budget=0)
    rows = crosstalk.summary(crosstalk.measure("links", *small, "--iterations", 2, ranks=2, backend=backend))
    measured = [row for row in rows if row["status"] == "ok"]
    assert len({row["params"]["link"] for row in measured}) == 19
    assert all(row["hop_ns"] if row["kind"] == "chase" else row["algbw_GBps"] for row in measured)
