"""`summary` and the trace format, on a stored run: as other tools see it, rewrite it and damage it."""

import csv
import io
import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest

from harness import ROOT

STORED = ROOT / "tests" / "trace" / "format-1"
TRACE_PAGE = (ROOT / "docs" / "trace.md").read_text()


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED, tmp_path / "results")


def datasets(trace):
    return [column for table in trace.values() for column in table.values()]


def replace(trace, name, **dataset):
    del trace[name]
    trace.create_dataset(name, **dataset)


def assert_recipe_agrees(crosstalk, monkeypatch):
    recipe = re.search(r"```python\n(.*?)```", TRACE_PAGE, re.S)[1]
    assert len(recipe.splitlines()) == 5
    names = {}
    monkeypatch.chdir(crosstalk.cwd)
    exec(recipe, names)
    rows = crosstalk.summary("results")
    assert len(rows) == len(names["percentiles"]) == 6
    for row in rows:
        wanted = names["percentiles"].loc[row["point"], row["op"].encode(), 0]
        assert [row["p50_us"], row["p99_us"]] == pytest.approx(list(wanted), rel=1e-9)


def test_the_recipe_in_the_manual_agrees_on_format_1(crosstalk, run, monkeypatch):
    assert_recipe_agrees(crosstalk, monkeypatch)


def test_a_new_run_is_as_the_manual_says(crosstalk, monkeypatch):
    folder = crosstalk.measure(STORED / "mixed.toml", "--iterations", 100, ranks=2)
    folder = folder.rename(crosstalk.cwd / "results")
    assert_recipe_agrees(crosstalk, monkeypatch)
    assert not list(folder.glob(".rank-*"))
    with h5py.File(folder / "rank-00001.h5") as trace:
        assert (trace.attrs["rank"], trace.attrs["backend"], trace.attrs["complete"]) == (1, b"cpu", 1)
        for name, table in trace.items():
            entry = re.search(rf"^### `/{name}`.*?(?=^#)|^\| `/{name}`.*?$", TRACE_PAGE, re.S | re.M)[0]
            assert [column for column in table if f"`{column}`" not in entry] == []
            assert len({len(column[:]) for column in table.values()}) == 1


def test_waiting_and_transfer_agree_with_numpy(crosstalk, run):
    row = crosstalk.summary(run, "--op", "sum", "--where", "size=64K")[0]
    starts, ends = [], []
    for path in run.glob("rank-*.h5"):
        with h5py.File(path) as trace:
            ops, events, clock = (
                {c: d[:] for c, d in trace[name].items()} for name in ("ops", "events", "clock")
            )
        (op,) = np.flatnonzero((ops["point"] == 1) & (ops["name"] == b"sum") & (ops["variant"] == b""))
        start = events["start_ns"][events["op"] == op]
        starts.append(start + np.interp(start, clock["local_ns"], clock["offset_ns"]))
        ends.append(starts[-1] + events["duration_ns"][events["op"] == op])
    assert row["wait_us"] == pytest.approx(np.median(np.ptp(starts, axis=0)) / 1e3, abs=0.003)
    assert row["transfer_us"] == pytest.approx(
        np.median(np.max(ends, 0) - np.max(starts, 0)) / 1e3, abs=0.003
    )


def test_the_formats_agree_and_the_manual_has_every_column(crosstalk, run):
    rows = crosstalk.summary(run, "--per-rank")
    lines = list(
        csv.DictReader(io.StringIO(crosstalk("summary", run, "--per-rank", "--format", "CSV").stdout))
    )
    assert [list(line) for line in lines] == [list(row) for row in rows]
    assert [float(line["time_us"]) for line in lines] == [row["time_us"] for row in rows]
    assert (lines[0]["busbw_GBps"], rows[0]["busbw_GBps"], rows[0]["params"]) == ("", None, {"size": 4096})
    page = (ROOT / "docs" / "summary.md").read_text()
    assert [column for column in rows[0] if f"`{column}`" not in page] == []
    assert max(map(len, crosstalk("summary", run).stdout.splitlines())) <= 120


def test_a_missing_rank_is_named_in_every_format(crosstalk, run):
    (run / "rank-00000.h5").unlink()
    assert "missing for rank 0" in crosstalk("summary", run).stdout
    assert "missing for rank 0" in crosstalk("summary", run, "--format", "csv").stderr
    assert {row["ranks_present"] for row in crosstalk.summary(run)} == {1}


@pytest.mark.skipif(not shutil.which("h5repack"), reason="needs h5repack")
@pytest.mark.parametrize(
    "options", ["", "-f NONE", "-f GZIP=9", "-f NONE -l CONTI", "-l CHUNK=2", "-l events/op:CHUNK=7"]
)
def test_h5repack_changes_no_figure(crosstalk, run, options):
    wanted = crosstalk.summary(run)
    for path in STORED.glob("rank-*.h5"):
        subprocess.run(["h5repack", *options.split(), path, run / path.name], check=True)
    assert crosstalk.summary(run) == wanted


@pytest.mark.skipif(not shutil.which("h5jam"), reason="needs h5jam")
def test_a_user_block_changes_no_figure(crosstalk, run):
    wanted = crosstalk.summary(run)
    for path in STORED.glob("rank-*.h5"):
        (run / path.name).unlink()
        subprocess.run(["h5jam", "-i", path, "-u", STORED / "mixed.toml", "-o", run / path.name], check=True)
    assert crosstalk.summary(run) == wanted


@pytest.mark.parametrize(
    "layout", [{}, {"chunks": True, "shuffle": True, "compression": 4, "fletcher32": True}]
)
def test_a_copy_made_with_h5py_gives_the_same_figures(crosstalk, run, layout):
    wanted = crosstalk.summary(run)
    for path in STORED.glob("rank-*.h5"):
        with h5py.File(path) as old, h5py.File(run / path.name, "w") as new:
            new.attrs.update(
                {k: v.decode() if isinstance(v, bytes) else int(v) for k, v in old.attrs.items()}
            )
            for column in datasets(old):
                if column.dtype.kind == "S":
                    new.create_dataset(column.name, data=column[:].astype(object), dtype=h5py.string_dtype())
                else:
                    wide = column[:].astype(">f8" if column.dtype.kind == "f" else "<i8")
                    new.create_dataset(column.name, data=wide, **(layout if len(wide) else {}))
    assert crosstalk.summary(run) == wanted


def claim_a_trillion_events(trace):
    for column in trace["events"].values():
        column.resize((10**12,))


def claim_a_chunk_that_was_never_written(trace):
    for column in trace["events"].values():
        column.resize((len(column) + column.chunks[0],))


def spoil_a_chunk(trace):
    column = trace["events/duration_ns"].id
    stored = bytearray(column.read_direct_chunk((0,))[1])
    stored[len(stored) // 2] ^= 1
    column.write_direct_chunk((0,), bytes(stored))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda trace: trace.attrs.modify("format_version", 2), "use a newer one"),
        (lambda trace: trace.attrs.pop("format_version"), "not a Crosstalk trace"),
        (lambda trace: trace.attrs.create("run_id", "another"), "a folder of its own"),
        (lambda trace: trace.attrs.create("rank", [1, 1]), "rank is not one value"),
        (lambda trace: trace.pop("events/duration_ns"), "/events/duration_ns"),
        (lambda trace: trace["events/iteration"].resize((3,)), "not as long"),
        (
            lambda trace: replace(trace, "events/op", data=trace["events/op"][:].astype("i8") - 1),
            "/events/op",
        ),
        (lambda trace: replace(trace, "events/op", data=np.zeros((2, 2), "u4")), "one-dimensional"),
        (lambda trace: replace(trace, "ops/detail", data=trace["ops/point"][:]), "wrong type"),
        (
            lambda trace: replace(trace, "clock/offset_ns", shape=trace["clock/launch"].shape, dtype="i8"),
            "claims",
        ),
        (claim_a_trillion_events, "claims more rows"),
        (claim_a_chunk_that_was_never_written, "has lost its rows"),
        (spoil_a_chunk, "fails its checksum"),
    ],
)
def test_a_bad_file_is_named_and_gives_no_figure(crosstalk, run, spoil, cause):
    with h5py.File(run / "rank-00001.h5", "r+") as trace:
        spoil(trace)
    result = crosstalk("summary", run, status=2)
    assert "rank-00001.h5" in result.stderr
    assert cause in result.stderr
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)
