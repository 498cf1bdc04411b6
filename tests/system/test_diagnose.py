"""`diagnose`, `doctor` and the `health` scenario."""

import json
import math
from pathlib import Path
from typing import Any

import h5py
import pytest

from harness import ROOT, Crosstalk, gpu_count

SMALL = ["--set", "size=256KiB", "--set", "budget=10ms", "--iterations", 8]


def findings(crosstalk: Crosstalk, folder: Path, status: int = 1) -> Any:
    return json.loads(crosstalk("diagnose", folder, "--format", "json", status=status).stdout)["findings"]


def culprits(crosstalk: Crosstalk, folder: Path) -> list[tuple[str, list[int]]]:
    return [(finding["kind"], finding["ranks"]) for finding in findings(crosstalk, folder)]


def test_real_pairwise_logs_give_the_slow_pairs_and_no_slow_node(crosstalk: Crosstalk, shared: Path) -> None:
    crosstalk("import", shared / "data/pairs-17-nodes", "-o", "sick")
    pairs: dict[str, set[str]] = {}
    for finding in findings(crosstalk, Path("sick")):
        pairs.setdefault(finding["kind"], set()).add("-".join(host[-3:] for host in finding["hosts"]))
    assert pairs == {
        "slow_link": {"001-004", "002-003", "002-006", "004-006", "004-009", "011-012", "013-016", "013-017"},
        "failed": {"002-008", "003-008", "005-016", "007-016", "008-009"},
    }


def test_real_logs_of_a_healthy_cluster_give_nothing(crosstalk: Crosstalk, shared: Path) -> None:
    crosstalk("import", shared / "data/pairs-10-nodes", "-o", "healthy")
    assert crosstalk("diagnose", "healthy").stdout.startswith("nothing found\n")


def test_health_finds_nothing_on_ranks_that_share_cores(crosstalk: Crosstalk) -> None:
    checks = "check=tensor,memory,host-to-device,device-to-host,arrival,pairs,node,job"
    folder = crosstalk.measure("health", "--set", checks, *SMALL, ranks=3)
    assert findings(crosstalk, folder, status=0) == []
    unsupported = {row["op"] for row in crosstalk.summary(folder) if row["status"] != "ok"}
    assert unsupported == {"gemm"}


def test_health_measures_a_slow_link_again_alone(crosstalk: Crosstalk) -> None:
    # Long enough, and often enough, to tell from the stalls of a busy machine.
    fault = ["--set", "size=4MiB", "--iterations", 16, "--inject", "link:1-3:3%"]
    folder = crosstalk.measure("health", "--set", "check=pairs", *fault, ranks=4, status=1)
    (finding,) = findings(crosstalk, folder)
    assert (finding["kind"], finding["ranks"]) == ("slow_link", [1, 3])
    assert "measured again alone" in finding["evidence"][0]


def test_health_measures_again_and_names_each_device_of_a_slow_rank(crosstalk: Crosstalk) -> None:
    (crosstalk.cwd / "two.toml").write_text(
        'format = 1\nop = [{ name = "w", lane = "a", kind = "spin", duration = "2ms", on = "$on" }]\n'
        'verdict = [{ kind = "health" }]\n[params]\non = "all"\n[measure]\ndevices = 2\nwait = "block"\n'
    )
    folder = crosstalk.measure("two.toml", "--iterations", 16, "--inject", "slow:2:200%", ranks=3, status=1)
    assert {4, 5} <= {row["params"]["on"] for row in crosstalk.summary(folder) if row["follow_up"]}
    named = sorted((each["kind"], each["ranks"], each["devices"]) for each in findings(crosstalk, folder))
    assert named == [("slow_rank", [2], [0]), ("slow_rank", [2], [1])]


def test_wrong_data_names_the_rank(crosstalk: Crosstalk) -> None:
    fault = ["--inject", "corrupt:1"]
    folder = crosstalk.measure("health", "--set", "check=job", *SMALL, *fault, ranks=2, status=1)
    assert culprits(crosstalk, folder) == [("failed", [1])]


def test_doctor_describes_each_rank(crosstalk: Crosstalk) -> None:
    result = crosstalk("doctor", "--backend", "cpu", "--format", "json", ranks=2, status=None)
    report = json.loads(result.stdout)
    assert [rank["rank"] for rank in report["ranks"]] == [0, 1]
    assert report["ranks"][1]["clock_error_ns"] > 0
    assert result.returncode == (1 if report["problems"] else 0)


@pytest.mark.skipif(gpu_count() > 0, reason="is about machines without a GPU")
def test_doctor_is_of_use_without_a_gpu(crosstalk: Crosstalk) -> None:
    assert "will use the CPU device" in crosstalk("doctor").stdout
    assert "problem: --backend cuda was asked for" in crosstalk("doctor", "--backend=cuda", status=1).stdout


def test_a_new_run_is_the_peer_of_one_that_the_first_version_stored(crosstalk: Crosstalk) -> None:
    stored = ROOT / "tests/trace/format-1"
    folder = crosstalk.measure(stored / "mixed.toml", "--iterations", 8, ranks=2)
    # CPUs of two models are no peers, and the stored run has its own.
    with h5py.File(stored / "rank-00000.h5") as trace:
        info = trace["launches/info"][0]
    for path in folder.glob("rank-*.h5"):
        with h5py.File(path, "r+") as trace:
            trace["launches/info"][0] = info
    found = json.loads(crosstalk("diagnose", stored, folder, "--format=json", status=None).stdout)
    assert found["checked"]
    assert found["not_checked"] == []


@pytest.mark.gpu
def test_a_run_records_the_gpu_and_its_counters(crosstalk: Crosstalk) -> None:
    folder = crosstalk.measure("health", "--set", "check=tensor", backend="cuda")
    with h5py.File(folder / "rank-00000.h5") as trace:
        counters = dict(zip(trace["telemetry/counter"], trace["telemetry/value"], strict=True))
        assert 100 < counters[b"sm_clock_MHz"] < 5000
        assert math.isnan(counters[b"power_W"]) or 10 < counters[b"power_W"] < 2000
        assert json.loads(trace["launches/info"][0])["topology"]["pcie_GBps"] > 1


@pytest.mark.gpu
def test_each_gpu_has_its_counters_read_by_one_rank(crosstalk: Crosstalk) -> None:
    folder = crosstalk.measure("health", "--set", "check=tensor", ranks=3, backend="cuda")
    readers = 0
    for path in folder.glob("rank-*.h5"):
        with h5py.File(path) as trace:
            readers += b"sm_clock_MHz" in list(trace["telemetry/counter"])
    assert readers == min(3, gpu_count())


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("fault", "checks", "expected"),
    [
        ("slow:2:10%", "tensor,arithmetic,arrival", ("slow_rank", [2])),
        ("late:1:200us", "arrival", ("late_rank", [1])),
        ("link:0-3:50%", "pairs", ("slow_link", [0, 3])),
    ],
)
def test_faults_are_found_on_the_gpu(crosstalk: Crosstalk, fault: str, checks: str, expected: object) -> None:
    words = ["health", "--set", f"check={checks}", "--inject", fault]
    assert culprits(crosstalk, crosstalk.measure(*words, backend="cuda", ranks=4, status=1)) == [expected]
