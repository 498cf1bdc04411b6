"""The five studies, `overlap` and the critical path, run small."""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import ROOT, Crosstalk

TWO_WAITS = """
format = 1
title = "Two waits"
isolate = true

[[op]]
name = "a"
kind = "spin"
lane = "first"
duration = "5ms"

[[op]]
name = "b"
kind = "spin"
lane = "second"
duration = "5ms"
{edge}

[[verdict]]
kind = "overlap"
"""

SHORT_OR_LONG = """
format = 1
title = "A long or a short wait"

[params]
wait = ["40ms", "1ms"]

[[op]]
name = "a"
kind = "spin"
lane = "compute"
duration = "$wait"

[[verdict]]
kind = "best"
title = "Which wait?"
axis = "wait"
"""

COMPUTE_THEN_REDUCE = """
format = 1
title = "Compute, then reduce"

[[op]]
name = "update"
kind = "spin"
lane = "compute"
duration = "100us"

[[op]]
name = "reduce"
kind = "all_reduce"
lane = "comm"
size = "1KiB"
after = ["update"]
"""

GEMM_BESIDE_COPIES = """
format = 1
title = "A GEMM beside host copies"
isolate = true

[params]
engine = ["copy", "kernel"]

[[op]]
name = "matmul"
kind = "gemm"
lane = "compute"
n = 8192

[[op]]
name = "upload"
kind = "copy"
lane = "copy"
from = "pinned"
size = "128MiB"
engine = "$engine"
"""

# A study, what it is cut down to, what it must then say, and the values that only CUDA has.
STUDIES = [
    (
        "host-threads",
        "devices=2 work=25us wait=yield,block link=p2p,nccl",
        ["With wait=block, a waiting thread", "is only spinning", "threads=one"],
        ["nccl"],
    ),
    ("signalling", "setting=idle second_stream=1", ["in stream order", "to wake the CPU"], ["callback-spin"]),
    ("signalling", "setting=oversubscribed,two-handoffs second_stream=0 signal=callback", ["stalled"], []),
    ("api-interference", "stream=non-blocking memory=pageable batch=2", ["small-out", "large-in"], []),
    ("concurrent-kernels", "streams=1,2 batch=2", ["as fast as apart", "of known length"], ["cupti"]),
    ("stream-layout", "iterations=2 balance=even size=256KiB", ["the ideal pipeline's time"], ["graph"]),
]


def sets(*assignments: str) -> list[str]:
    return [word for assignment in assignments for word in ("--set", assignment)]


def verdicts(crosstalk: Crosstalk, folder: Path, *args: str) -> str:
    """What `summary` prints from its first verdict on, as one line."""
    text = crosstalk("summary", folder, *args).stdout
    return " ".join(text[text.index("\n== ") :].split())


def write(crosstalk: Crosstalk, text: str) -> Path:
    path = crosstalk.cwd / "scenario.toml"
    path.write_text(text)
    return path


@pytest.mark.parametrize(("study", "smaller", "says", "only_cuda"), STUDIES)
def test_a_study_runs_on_the_cpu_device_and_concludes(
    crosstalk: Crosstalk, study: str, smaller: str, says: list[str], only_cuda: list[str]
) -> None:
    folder = crosstalk.measure(study, "--iterations", 2, *sets("budget=1ms", *smaller.split()))

    for row in crosstalk.summary(folder):
        needs_cuda = any(value in only_cuda for value in row["params"].values())
        assert row["status"] in (["unsupported"] if needs_cuda else ["ok", "unsupported"]), row
    text = verdicts(crosstalk, folder)
    for words in [*says, "says nothing about a GPU"]:
        assert words in text


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_overlap_runs_verified_and_names_a_setting(crosstalk: Crosstalk, backend: str, ranks: int) -> None:
    load = ["gemm", "memory", "arithmetic"][ranks % 3]
    smaller = sets("size=64KiB", "array=64KiB", "n=32", f"load={load}", "blocks=0")
    if ranks > 1:
        smaller += sets("setting=default,four-chunks")
    folder = crosstalk.measure("overlap", "--iterations", 1, *smaller, ranks=ranks, backend=backend)

    for row in crosstalk.summary(folder):
        params = row["params"]
        needs_cuda = params["via"] == "nccl" or params["setting"] in ("graph", "partition")
        assert row["status"] == ("unsupported" if needs_cuda and backend == "cpu" else "ok"), row
    text = verdicts(crosstalk, folder)
    assert "saved, and communication adds" in text
    assert "Which setting is best?" in text
    assert "No verdict" not in text


@pytest.mark.gpu
@pytest.mark.parametrize(("edge", "expected"), [("", 100), ('after = ["a"]', 0)])
def test_two_waits_save_all_or_nothing(crosstalk: Crosstalk, edge: str, expected: int) -> None:
    folder = crosstalk.measure(write(crosstalk, TWO_WAITS.format(edge=edge)), backend="cuda")
    saved = re.search(r": (-?[\d.]+)% saved", verdicts(crosstalk, folder))
    assert saved
    assert float(saved[1]) == pytest.approx(expected, abs=2)


def test_answers_are_the_conclusions_without_figures(crosstalk: Crosstalk) -> None:
    scenario = write(crosstalk, SHORT_OR_LONG)
    first, second = (crosstalk.measure(scenario, "--iterations", 8) for _ in range(2))
    answers = crosstalk("summary", first, "--format", "answers").stdout
    assert answers == "scenario: Which wait? In this run: wait=1ms\n"
    assert crosstalk("summary", second, "--format", "answers").stdout == answers
    assert "leave out" in crosstalk("summary", first, "--format", "answers", "--op", "a", status=2).stderr
    silent = crosstalk("summary", ROOT / "tests" / "trace" / "format-1", "--format", "answers")
    assert (silent.stdout, "no verdict" in silent.stderr) == ("", True)


@pytest.mark.gpu
def test_a_copy_engine_slows_a_gemm_less_than_a_copy_kernel(crosstalk: Crosstalk) -> None:
    rows = crosstalk.summary(crosstalk.measure(write(crosstalk, GEMM_BESIDE_COPIES), backend="cuda"))
    by_engine, by_kernel = (row["slowdown"] for row in rows if row["op"] == "matmul")
    assert by_engine < by_kernel


def test_a_late_rank_is_charged_as_waiting(crosstalk: Crosstalk, backend: str) -> None:
    # Far longer than a busy machine delays the other rank.
    scenario = write(crosstalk, COMPUTE_THEN_REDUCE)
    folder = crosstalk.measure(
        scenario, "--iterations", 10, "--inject", "late:1:40ms", ranks=2, backend=backend
    )
    text = verdicts(crosstalk, folder, "--critical-path")
    assert "the largest part is waiting for a rank" in text
    assert "waiting for rank 1 takes" in text


@pytest.mark.parametrize(("link", "moved"), [("host-both-ways", 2**16), ("host-both-ways-cached", 2**20)])
def test_a_matrix_counts_every_visit_of_a_byte(crosstalk: Crosstalk, link: str, moved: int) -> None:
    folder = crosstalk.measure("links", "--iterations", 2, *sets(f"link={link}", "size=64KiB", "budget=0"))

    (row,) = (row for row in crosstalk.summary(folder) if row["op"] == "copy")
    expected = moved / row["time_us"] / 1000
    assert row["algbw_GBps"] == pytest.approx(expected, rel=1e-3)
    shown = re.search(r"GB/s ([\d.]+)", verdicts(crosstalk, folder))
    assert shown and float(shown[1]) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("keys", "messages"),
    [
        ('kind = "exchange"', 1),
        ('kind = "exchange", aggregate = 4, chunks = 2', 4),
        ('kind = "exchange", both_ways = true', 2),  # both neighbours are the same rank
        ('kind = "sendrecv", aggregate = 3', 3),
        ('kind = "pingpong"', 2),
    ],
)
def test_a_matrix_counts_every_message_of_a_link(crosstalk: Crosstalk, keys: str, messages: int) -> None:
    op = f'{{ name = "x", lane = "a", size = "64KiB", {keys} }}'
    text = f'format = 1\nop = [{op}]\nverdict = [{{ kind = "matrix" }}]\n'
    folder = crosstalk.measure(write(crosstalk, text), "--iterations", 6, ranks=2)

    slower_us = max(row["time_us"] for row in crosstalk.summary(folder, "--per-rank"))
    shown = re.search(r"0 - ([\d.]+)", verdicts(crosstalk, folder))
    assert shown and float(shown[1]) == pytest.approx(messages * 2**16 / slower_us / 1000, rel=0.02)


def test_a_misspelt_verdict_is_refused_before_the_run(crosstalk: Crosstalk) -> None:
    text = (ROOT / "configs" / "overlap.toml").read_text().replace("setting=default", "setting=defualt")
    result = crosstalk("plan", write(crosstalk, text), "--ranks", 2, status=2)
    assert "did you mean 'default'?" in result.stderr


def test_threads_leaves_out_a_rank_that_runs_nothing(crosstalk: Crosstalk) -> None:
    text = (
        'format = 1\nop = [{ name = "a", lane = "a", kind = "spin", duration = "5ms", on = 0 }]\n'
        'verdict = [{ kind = "threads" }]\n[measure]\nwait = "block"\n'
    )
    folder = crosstalk.measure(write(crosstalk, text), "--iterations", 6, ranks=2)
    with h5py.File(folder / "rank-00000.h5") as trace:
        share = trace["threads/cpu_ns"][0] / trace["threads/wall_ns"][0]
    row = re.search(r"no CPU (\d.*?) \*", verdicts(crosstalk, folder))
    assert row
    busiest = float(re.findall(r"([\d.]+)%", row[1])[5])
    assert busiest == pytest.approx(100 * share, abs=0.6)


@pytest.mark.parametrize("first", ["", "a"])
def test_the_ideal_pipeline_hands_over_in_each_pass_of_a_loop(crosstalk: Crosstalk, first: str) -> None:
    text = (
        'format = 1\nop = [{ name = "a", lane = "a", kind = "spin", duration = "1ms", loop = "l" },\n'
        '{ name = "b", lane = "$lane", kind = "spin", duration = "3ms", loop = "l", after = "a" },\n'
        '{ name = "c", lane = "$lane", kind = "spin", duration = "1ms", repeat = 4, after = "b" }]\n'
        'verdict = [{ kind = "pipeline", axis = "lane" }]\n[params]\nlane = ["b"]\n[loop.l]\ncount = 4\n'
        f'[measure]\nfirst = "{first}"\n'
    )
    folder = crosstalk.measure(write(crosstalk, text), "--iterations", 6)
    with h5py.File(folder / "rank-00000.h5") as trace:
        stems = np.array([name[:1] for name in trace["ops/name"].asstr()])[trace["events/op"][:]]
        iteration, ms = trace["events/iteration"][:], trace["events/duration_ns"][:] / 1e6
    a, b, c = (np.median(np.bincount(iteration, ms * (stems == stem))) for stem in "abc")
    shown = re.search(r"lane=b [\d.]+ ms ([\d.]+) ms", verdicts(crosstalk, folder))
    assert shown and float(shown[1]) == pytest.approx(min(a, b) / 4 + max(a, b) + c, rel=0.01)


def test_a_handoffs_step_is_the_threads_work(crosstalk: Crosstalk, backend: str) -> None:
    op = '{ name = "h", lane = "a", kind = "handoff", signal = "synchronize", duration = "1ms" }'
    folder = crosstalk.measure(
        write(crosstalk, f"format = 1\nop = [{op}]\n"), "--iterations", 6, backend=backend
    )
    with h5py.File(folder / "rank-00000.h5") as trace:
        assert trace["threads/work_cpu_ns"][0] == pytest.approx(len(trace["events/op"]) * 1e6, rel=0.01)


def test_the_fit_of_a_pingpong_is_of_one_way(crosstalk: Crosstalk) -> None:
    text = (
        'format = 1\nop = [{ name = "x", lane = "a", kind = "pingpong", size = "$size" }]\n'
        '[params]\nsize = ["1K", "4K", "16K", "64K"]\n'
    )
    folder = crosstalk.measure(write(crosstalk, text), "--iterations", 6, ranks=2)
    (fit,) = json.loads(crosstalk("scaling", folder, "--format", "json").stdout)["fits"]
    halves = [row["time_us"] / 2 for row in crosstalk.summary(folder)]
    assert [size["time_us"] for size in fit["sizes"]] == pytest.approx(halves, rel=0.001)
