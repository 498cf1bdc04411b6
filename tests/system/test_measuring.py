"""The executor, its transports and its ops, on each back end: data arrives, and times mean what they say."""

import json
import re
import signal
from itertools import accumulate
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from harness import TIMEOUT_S, Crosstalk, sanitized

TYPES = "int8,uint8,int32,uint32,int64,uint64,half,float,double,bfloat16,f8e4m3,f8e5m2"
# One batch of one iteration, and the check.
ONCE = "[measure]\nbatch = 1\nwarmup = 0\n"
JITTER = {"CROSSTALK_CPU_JITTER": "100us"}


def scenario(crosstalk: Crosstalk, body: str, *ops: str) -> Path:
    """A scenario whose ops are given as the insides of inline tables."""
    path = crosstalk.cwd / "test.toml"
    listed = "".join(f"  {{ {op} }},\n" for op in ops)
    path.write_text(f'format = 1\ntitle = "test"\nop = [\n{listed}]\n{body}')
    return path


def table(folder: Path, name: str, rank: int = 0) -> pd.DataFrame:
    with h5py.File(folder / f"rank-{rank:05}.h5") as file:
        return pd.DataFrame(
            {key: (d.asstr() if d.dtype.kind in "OS" else d)[:] for key, d in file[name].items()}
        )


def events(folder: Path, rank: int = 0) -> pd.DataFrame:
    joined = table(folder, "events", rank).join(table(folder, "ops", rank), on="op")
    return joined.assign(end_ns=joined.start_ns + joined.duration_ns)


def outcomes(folder: Path) -> pd.DataFrame:
    points = table(folder, "points")
    return pd.DataFrame(map(json.loads, points.params)).join(points[["status", "reason", "wrong"]])


def transports(backend: str) -> str:
    return "nccl,p2p,mpi" if backend == "cuda" else "p2p,mpi"


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_every_collective_delivers_by_every_transport(crosstalk: Crosstalk, backend: str, ranks: int) -> None:
    kinds = "all_reduce all_gather reduce_scatter broadcast reduce alltoall alltoallv gather scatter sendrecv"
    kinds += " hypercube pingpong"
    path = scenario(
        crosstalk,
        f'[params]\nkind = {kinds.split()}\nvia = "mpi"\nin_place = [false, true]\n'
        f"[cases.calls]\none = {{ root = 0, chunks = 1, aggregate = 1 }}\n"
        f"several = {{ root = {ranks - 1}, chunks = 2, aggregate = 3 }}\n{ONCE}",
        'name = "x", lane = "a", kind = "$kind", via = "$via", size = 10001, in_place = "$in_place", '
        'root = "$root", chunks = "$chunks", aggregate = "$aggregate"',
    )
    options = ("--set", f"via={transports(backend)}", "--iterations", 1)
    found = outcomes(crosstalk.measure(path, *options, ranks=ranks, backend=backend))
    impossible = (
        ((found.via == "p2p") & found.kind.str.contains("reduce"))
        | (found.in_place & found.kind.isin(["alltoall", "alltoallv", "sendrecv", "pingpong"]))
        | ((found.kind == "hypercube") & (ranks == 3))
    )
    assert list(found.status) == list(np.where(impossible, "unsupported", "ok")), found.to_string()
    assert (found.wrong[~impossible] == 0).all()


@pytest.mark.parametrize("ranks", [2, 3])
def test_every_type_and_reduction_is_right(crosstalk: Crosstalk, backend: str, ranks: int) -> None:
    path = scenario(
        crosstalk,
        f'[params]\nvia = "mpi"\ntype = {TYPES.split(",")}\n'
        'reduction = ["sum", "prod", "max", "min", "avg", "mulsum"]\n[cases.collective]\n'
        'all = { kind = "all_reduce", in_place = false }\nroot = { kind = "reduce", in_place = false }\n'
        f'shares = {{ kind = "reduce_scatter", in_place = true }}\n{ONCE}',
        'name = "x", lane = "a", kind = "$kind", via = "$via", size = 3000, type = "$type", '
        'reduction = "$reduction", in_place = "$in_place"',
    )
    options = ("--set", "via=nccl,mpi" if backend == "cuda" else "via=mpi", "--iterations", 1)
    # Each of the 216 points is primed with 1 MiB, which takes minutes under ThreadSanitizer.
    timeout = 3 * TIMEOUT_S if sanitized() else TIMEOUT_S
    found = outcomes(crosstalk.measure(path, *options, ranks=ranks, backend=backend, timeout=timeout))
    assert set(found.status) == {"ok"}, found[found.status != "ok"].to_string()


@pytest.mark.parametrize(
    ("ranks", "devices", "threads"), [(4, 1, "one"), (1, 4, "one"), (2, 2, "per-device")]
)
def test_exchanges_deliver_however_devices_are_spread(
    crosstalk: Crosstalk, backend: str, ranks: int, devices: int, threads: str
) -> None:
    patterns = ["ring", "chain", "pair", "pairs", "fan-out", "fan-in", "grid2d", "grid3d"]
    path = scenario(
        crosstalk,
        f"[params]\npattern = {patterns}\nboth = [false, true]\n[cases.way]\n"
        'a = { engine = "copy", direction = "push" }\nb = { engine = "kernel", direction = "pull" }\n'
        f'[measure]\nbatch = 3\ndevices = {devices}\nthreads = "{threads}"\n',
        'name = "x", lane = "a", kind = "exchange", via = "p2p", size = 5003, pattern = "$pattern", from = 1, '
        'to = 2, both_ways = "$both", engine = "$engine", direction = "$direction"',
        'name = "y", lane = "b", kind = "hypercube", via = "p2p", size = 4096, direction = "$direction"',
    )
    found = outcomes(crosstalk.measure(path, "--iterations", 1, ranks=ranks, backend=backend, env=JITTER))
    assert set(found.status) == {"ok"}, found.to_string()


def test_a_damaged_byte_is_caught_in_every_transport(crosstalk: Crosstalk, backend: str) -> None:
    path = scenario(
        crosstalk,
        f'[params]\nvia = "mpi"\n{ONCE}',
        'name = "x", lane = "a", kind = "sendrecv", via = "$via", size = 1000',
    )
    options = ("--set", f"via={transports(backend)}", "--inject", "corrupt:1", "--iterations", 1)
    found = outcomes(crosstalk.measure(path, *options, ranks=2, backend=backend, status=1))
    assert set(found.status) == {"failed"}
    assert set(found.wrong) == {1}
    for reason in found.reason:
        said = re.search(r"rank 1, op 'x', at offset 999: expected 0x(..), found 0x(..)", reason)
        assert said, reason
        assert int(said[1], 16) ^ int(said[2], 16) == 0xFF


def test_a_sender_can_be_corrupted_and_no_sender_is_no_result(crosstalk: Crosstalk) -> None:
    op = 'name = "x", lane = "a", kind = "exchange", pattern = "fan-in", size = 64, on = "$on"'
    path = scenario(crosstalk, f"[params]\non = [1, 0]\n{ONCE}", op)
    found = outcomes(crosstalk.measure(path, "--inject", "corrupt:1", "--iterations", 1, ranks=2, status=1))
    assert list(found.status) == ["failed", "unsupported"]
    assert "rank 0" in found.reason[0]


def test_groups_of_unequal_size_have_a_bandwidth_each_but_none_in_common(crosstalk: Crosstalk) -> None:
    path = scenario(
        crosstalk, ONCE, 'name = "x", lane = "a", kind = "all_reduce", size = 4096, split = "mod 2"'
    )
    live = crosstalk("run", path, "--backend", "cpu", "--iterations", 1, "-o", "out", ranks=3).stdout
    figures = [word for word in live.splitlines()[-1].split() if word[0].isdigit()]
    assert len(figures) == 3, f"only the size, the time and p50: {live}"
    rows = crosstalk.summary(crosstalk.cwd / "out")
    assert [(row["group_size"], row["busbw_GBps"] is None) for row in rows] == [(2, False), (1, True)]


def test_local_ops_are_verified(crosstalk: Crosstalk, backend: str) -> None:
    path = scenario(
        crosstalk,
        '[params]\nfrom = ["device", "pinned", "pageable"]\nto = ["device", "pinned", "pageable"]\n'
        f'engine = ["copy", "kernel"]\n{ONCE}',
        'name = "copy", lane = "a", kind = "copy", size = 70001, from = "$from", to = "$to", engine = "$engine"',
        'name = "duplex", lane = "a", kind = "copy", size = 7008, to = "pinned", engine = "kernel", both_ways = true',
        'name = "gemm", lane = "b", kind = "gemm", n = 40, m = 24, k = 56, passes = 2',
        'name = "triad", lane = "b", kind = "triad", size = 70000, passes = 3',
        'name = "fma", lane = "b", kind = "fma", rounds = 10',
        'name = "chase", lane = "c", kind = "chase", hops = 100, size = 4096',
        'name = "allocate", lane = "c", kind = "allocate", size = 4096',
    )
    found = outcomes(crosstalk.measure(path, "--iterations", 1, backend=backend))
    impossible = (found.engine == "kernel") & ((found["from"] == "pageable") | (found.to == "pageable"))
    assert list(found.status) == list(np.where(impossible, "unsupported", "ok")), found.to_string()


def test_edges_hold_for_every_way_of_issuing(crosstalk: Crosstalk, backend: str) -> None:
    path = scenario(
        crosstalk,
        '[params]\nthreads = ["one", "per-lane"]\nedge = ["event", "host"]\nwait = ["yield", "block"]\n'
        'streams = [1, 2]\n[lane.a]\nstreams = "$streams"\n'
        '[measure]\npacing = "free"\nbatch = 6\nthreads = "$threads"\nwait = "$wait"\n',
        'name = "first", lane = "a", kind = "spin", duration = "30us", after_previous = ["second[-2]"]',
        'name = "second", lane = "b", kind = "spin", duration = "90us", after = ["first"], edge = "$edge"',
    )
    found = events(crosstalk.measure(path, "--iterations", 6, backend=backend, env=JITTER))
    assert found.point.nunique() == 16
    for _, point in found.groupby("point"):
        first, second = (point[point.name == name] for name in ("first", "second"))
        assert list(first.iteration) == list(second.iteration) == list(range(6))
        assert (second.start_ns.values >= first.end_ns.values).all()
        assert (first.start_ns.values[2:] >= second.end_ns.values[:-2]).all()
        assert (second.duration_ns >= 89_900).all()


def test_the_hosts_step_lies_inside_each_handoff(crosstalk: Crosstalk, backend: str) -> None:
    signals = ["callback", "synchronize", "blocking-event", "stream-value", "mailbox", "in-kernel"]
    path = scenario(
        crosstalk,
        f"[params]\nsignal = {signals}\n[measure]\nbatch = 3\n",
        'name = "x", lane = "a", kind = "handoff", signal = "$signal", duration = "20us"',
    )
    folder = crosstalk.measure(path, "--iterations", 5, backend=backend)
    found = events(folder).merge(table(folder, "handoffs"), on=["op", "iteration"])
    error = table(folder, "telemetry").query("counter == 'device_clock_error_ns'").value.max()
    assert len(found) == 5 * len(signals)
    assert (found.start_ns - error <= found.host_start_ns).all()
    assert (found.host_end_ns - found.host_start_ns >= 20_000).all()
    assert (found.host_end_ns <= found.end_ns + error).all()


def test_a_point_that_cannot_fit_is_unsupported_and_the_rest_runs(crosstalk: Crosstalk, backend: str) -> None:
    path = scenario(
        crosstalk,
        f'[params]\nsize = ["8T", 64]\n{ONCE}',
        'name = "x", lane = "a", kind = "copy", size = "$size"',
    )
    found = outcomes(crosstalk.measure(path, "--iterations", 1, backend=backend))
    assert list(found.status) == ["unsupported", "ok"]
    assert re.search(r"needs 16 TiB \(17592186044416 bytes\) and has .* free", found.reason[0])


@pytest.mark.skipif(sanitized(), reason="gigabytes take minutes under a sanitizer")
def test_mpi_delivers_a_message_that_an_int_cannot_count(crosstalk: Crosstalk) -> None:
    op = f'name = "x", lane = "a", kind = "exchange", pattern = "pair", to = 1, via = "mpi", size = {2**31 + 5}'
    found = outcomes(crosstalk.measure(scenario(crosstalk, ONCE, op), "--iterations", 1, ranks=2))
    if "not enough host memory" in found.reason[0]:
        pytest.skip(found.reason[0])
    assert (found.status[0], found.wrong[0]) == ("ok", 0)


@pytest.mark.gpu
def test_reductions_take_counts_that_an_int_cannot_hold(crosstalk: Crosstalk) -> None:
    path = scenario(
        crosstalk,
        f'[params]\nvia = ["nccl", "mpi"]\nkind = ["all_reduce", "reduce_scatter"]\n{ONCE}',
        f'name = "x", lane = "a", kind = "$kind", via = "$via", type = "int8", size = {2**31 + 64}',
    )
    found = outcomes(crosstalk.measure(path, "--iterations", 1, ranks=2, backend="cuda"))
    assert set(found.status) == {"ok"}, found.to_string()


@pytest.mark.gpu
def test_graphs_gates_and_timers_trace_every_iteration(crosstalk: Crosstalk) -> None:
    path = scenario(
        crosstalk,
        '[params]\nvia = ["nccl", "p2p", "mpi"]\ngraph = false\ngate = false\ntimer = "auto"\nsms = 0\n'
        "[cases.mode]\ngraph = { graph = true }\ngate = { gate = true }\npartition = { sms = 16 }\n"
        'timers = { timer = ["events", "host", "cupti"] }\n[lane.a]\nstreams = 2\n[lane.b]\nsms = "$sms"\n'
        '[measure]\nbatch = 4\ngraph = "$graph"\ngate = "$gate"\ntimer = "$timer"\n',
        'name = "wait", lane = "a", kind = "spin", duration = "100us"',
        'name = "gemm", lane = "a", kind = "gemm", n = 512',
        'name = "move", lane = "b", kind = "all_gather", via = "$via", size = "64K", after = ["wait"]',
    )
    folder = crosstalk.measure(path, "--iterations", 8, ranks=2, backend="cuda")
    points = outcomes(folder)
    unseen = (points.timer == "cupti") & (points.via == "mpi")
    assert list(points.status) == list(np.where(unseen, "unsupported", "ok")), points.to_string()
    found = events(folder)
    assert set(found.groupby("op").size()) == {8}
    assert (found[found.name == "wait"].duration_ns >= 99_900).all()
    assert (found.duration_ns > 0).all()


@pytest.mark.gpu
def test_a_load_is_the_same_work_in_a_partition(crosstalk: Crosstalk) -> None:
    path = scenario(
        crosstalk,
        f'[params]\nsms = [0, 16]\n[lane.a]\nsms = "$sms"\n{ONCE}',
        'name = "x", lane = "a", kind = "fma", rounds = 1000',
    )
    whole, part = table(crosstalk.measure(path, "--iterations", 1, backend="cuda"), "ops").flops
    assert whole > 0
    assert part == pytest.approx(whole, rel=0.001)


@pytest.mark.gpu
def test_nccl_does_what_it_is_told_and_says_so(crosstalk: Crosstalk) -> None:
    path = scenario(
        crosstalk,
        '[params]\nalgorithm = ["ring", "tree"]\nprotocol = ["ll", "simple"]\nkind = ["all_reduce", "broadcast"]\n'
        + ONCE,
        'name = "x", lane = "a", kind = "$kind", size = "1M", algorithm = "$algorithm", protocol = "$protocol", max_ctas = 1',
    )
    folder = crosstalk.measure(path, "--iterations", 1, ranks=2, backend="cuda")
    for point, detail in zip(outcomes(folder).itertuples(), table(folder, "ops").detail, strict=True):
        if (point.kind, point.algorithm) == ("broadcast", "tree"):
            assert point.status == "unsupported"
        else:
            assert json.loads(detail.lower()) == {
                "algorithm": point.algorithm,
                "protocol": point.protocol,
                "channels": "1",
            }


@pytest.mark.gpu
def test_a_sweep_of_nccls_settings_holds_few_communicators_and_frees_all(crosstalk: Crosstalk) -> None:
    sweep = ["collective=all_reduce", "size=1K,8K", "via=nccl", "max_ctas=1,2,3,4,5,6,7,8"]
    log = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "ALL", "NCCL_DEBUG_FILE": "nccl-%p.log"}
    folder = crosstalk.measure(
        "collectives", *(f"--set={value}" for value in sweep), ranks=2, backend="cuda", env=log
    )
    assert list(outcomes(folder).status) == ["ok"] * 16
    logs = [path.read_text() for path in crosstalk.cwd.glob("nccl-*.log")]
    assert len(logs) == 2
    for text in logs:
        steps = re.findall("(Init|Destroy) COMPLETE", text)
        held = list(accumulate(1 if step == "Init" else -1 for step in steps))
        assert steps.count("Init") >= 8
        assert (max(held), held[-1]) == (7, 0)


@pytest.mark.gpu
def test_two_communicators_run_at_once(crosstalk: Crosstalk) -> None:
    path = scenario(
        crosstalk,
        '[params]\nregister = ["none", "local"]\n[measure]\nbatch = 4\n',
        'name = "x", lane = "a", kind = "all_reduce", size = "1M", register = "$register"',
        'name = "y", lane = "b", kind = "all_gather", size = "1M", split = "mod 2"',
    )
    found = outcomes(crosstalk.measure(path, "--iterations", 4, ranks=4, backend="cuda"))
    assert set(found.status) == {"ok"}, found.to_string()


@pytest.mark.multi_gpu
@pytest.mark.parametrize(("ranks", "devices"), [(2, 1), (1, 2)])
def test_real_gpus_communicate(crosstalk: Crosstalk, ranks: int, devices: int) -> None:
    path = scenario(
        crosstalk,
        '[params]\nvia = ["nccl", "p2p"]\nkind = ["all_gather", "alltoall", "hypercube", "pingpong"]\n'
        f'threads = ["one", "per-device"]\n[measure]\ndevices = {devices}\nthreads = "$threads"\n',
        'name = "x", lane = "a", kind = "$kind", via = "$via", size = "16M"',
    )
    folder = crosstalk.measure(path, ranks=ranks, backend="cuda")
    assert set(outcomes(folder).status) == {"ok"}, outcomes(folder).to_string()
    assert not table(folder, "ops").detail.str.contains("partition").any()


@pytest.mark.multi_gpu
def test_real_gpus_reduce_with_each_kind_of_buffer(crosstalk: Crosstalk) -> None:
    sweep = ["collective=all_reduce,reduce_scatter,all_gather", "via=nccl", "size=1K,16M"]
    sweep += ["register=none,local,window", "cta_policy=default,zero"]
    words = [f"--set={value}" for value in sweep]
    found = outcomes(crosstalk.measure("collectives", *words, ranks=2, backend="cuda"))
    plain = (found.cta_policy == "default") & (found.register == "none")
    assert list(found.status[plain]) == ["ok"] * 6, found.to_string()
    # The rest depends on the links and on NCCL's version, but must never give wrong data.
    assert set(found.status) <= {"ok", "unsupported"}, found.to_string()


@pytest.mark.multi_gpu
def test_real_gpus_have_links_and_a_diagnosis(crosstalk: Crosstalk) -> None:
    words = ("--set=link=peer,peer-latency,library", "--set=size=16M")
    found = outcomes(crosstalk.measure("links", *words, ranks=2, backend="cuda"))
    assert set(found.reason[found.status != "ok"]) == {"a device is not its own peer"}, found.to_string()
    health = crosstalk.measure("health", ranks=2, backend="cuda")
    assert "failed" not in set(outcomes(health).status)
    assert crosstalk("diagnose", health, status=None).returncode in (0, 1)


def slowest_quiet_batches(folder: Path, ranks: int) -> pd.DataFrame:
    batches = pd.concat(table(folder, "batches", rank) for rank in range(ranks))
    return batches.query("traced == 0").groupby(level=0).max()


def test_a_lone_transfer_fills_its_pipeline_up_to_the_limit(crosstalk: Crosstalk, backend: str) -> None:
    path = scenario(
        crosstalk,
        '[params]\nlimit = [0, 2]\n[measure]\nbatch_limit = "$limit"\nbudget = "1ms"\nsamples = 0\n',
        'name = "x", lane = "a", kind = "sendrecv", via = "p2p", size = "8MiB"',
    )
    folder = crosstalk.measure(path, ranks=2, backend=backend)
    batches = slowest_quiet_batches(folder, 2)
    assert batches.query("point == 1").iterations.max() <= 2
    # On the CPU device, the usual 1.5 ms hold only a few of these. Half of 20 iterations or 8 ms will do.
    slowest = batches.query("point == 0")
    assert len(slowest) > 0
    assert ((slowest.iterations > 10) | (slowest.duration_ns >= 4e6)).all()


@pytest.mark.parametrize(("kind", "size"), [("broadcast", "4MiB"), ("gather", "16MiB")])
def test_batches_grow_with_the_ranks_that_run_ahead(
    crosstalk: Crosstalk, backend: str, kind: str, size: str
) -> None:
    path = scenario(
        crosstalk,
        '[measure]\nbudget = "1ms"\nsamples = 0\n',
        f'name = "x", lane = "a", kind = "{kind}", size = "{size}", split = "div 4"',
    )
    folder = crosstalk.measure(path, ranks=5, backend=backend)
    slowest = slowest_quiet_batches(folder, 5)
    assert len(slowest) > 0
    # The larger group has three members besides its root. Half of 20 iterations or 24 ms will do.
    assert ((slowest.iterations > 10) | (slowest.duration_ns >= 12e6)).all()


@pytest.mark.skipif(sanitized(), reason="so many ops take minutes under a sanitizer")
def test_more_kernels_than_can_be_traced_are_unsupported(crosstalk: Crosstalk) -> None:
    path = scenario(
        crosstalk,
        f"[params]\nkernels = [33000, 66000]\n{ONCE}",
        'name = "x", lane = "a", kind = "spin", duration = 0, repeat = "$kernels"',
    )
    found = outcomes(crosstalk.measure(path, "--iterations", 1))
    assert list(found.status) == ["ok", "unsupported"]
    assert "at most 65536 kernels" in found.reason[1]


def test_repeating_the_matched_op_keeps_the_size_of_its_load(crosstalk: Crosstalk) -> None:
    path = scenario(
        crosstalk,
        f"[params]\nrepeat = [1, 2]\n{ONCE}",
        'name = "wait", lane = "a", kind = "spin", duration = "2ms", repeat = "$repeat"',
        'name = "load", lane = "b", kind = "fma", rounds = 1, match = "wait"',
    )
    once, twice = table(crosstalk.measure(path, "--iterations", 1), "ops").query("name == 'load'").flops
    assert once == twice


def test_the_copies_of_a_staggered_load_have_one_size(crosstalk: Crosstalk) -> None:
    path = scenario(
        crosstalk,
        f"[loop.l]\ncount = 2\nstagger = true\n{ONCE}",
        'name = "wait", lane = "a", kind = "spin", duration = "2ms"',
        'name = "load", lane = "b", kind = "fma", rounds = 1, match = "wait", loop = "l"',
    )
    loads = table(crosstalk.measure(path, "--iterations", 1, ranks=2), "ops").query("kind == 'fma'")
    assert len(loads) == 3
    assert len({json.loads(detail)["passes"] for detail in loads.detail}) == 1


def test_a_resumed_run_keeps_the_size_of_a_matched_load(crosstalk: Crosstalk) -> None:
    path = scenario(
        crosstalk,
        "[params]\nwarmup = { from = 1, to = 8, step = 1 }\n"
        '[measure]\nwarmup = "$warmup"\nbudget = "100ms"\nprecision = "0%"\n',
        'name = "wait", lane = "a", kind = "spin", duration = "2ms"',
        'name = "load", lane = "b", kind = "fma", rounds = 1, match = "wait"',
    )
    run = ("run", path, "--backend", "cpu", "-o", "out", "--resume")
    job = crosstalk.start(*run)
    job.wait_until(lambda: "load" in job.stdout)
    job.process.send_signal(signal.SIGUSR1)
    job.wait()
    crosstalk(*run)
    assert set(table(crosstalk.cwd / "out", "points").launch) == {0, 1}
    loads = table(crosstalk.cwd / "out", "ops").query("name == 'load'")
    assert len({json.loads(detail)["passes"] for detail in loads.detail}) == 1
