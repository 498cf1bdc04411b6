"""Jobs that hang, fail, are stopped or killed, or cannot write: real processes and real signals."""

import json
import os
import random
import re
import resource
import shutil
import signal
import socket
import time
from pathlib import Path
from typing import Any

import pytest

from harness import LAUNCHER, PROGRAM, Crosstalk, Job, allowed, gpu_count, launcher_is_mpich
from rank_files import read_ranks, write_steps
from stress import kill_at_random

HOST = socket.gethostname()
TIMEOUT = ("--timeout", "3s")  # short, yet safe on a busy machine
# Root may write anywhere, until it gives up this capability.
AS_A_USER = (
    ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override") if os.geteuid() == 0 else ()
)


def command(folder: Path, points: int, backend: str = "cpu", ranks: int = 3) -> tuple:
    share = ["--share-gpu"] if backend == "cuda" and ranks > gpu_count() else []
    return ("run", write_steps(folder, points), "--backend", backend, *share, "--iterations", 3, "-o", "out")


def timeout_for(backend: str) -> tuple:
    return TIMEOUT if backend == "cpu" else ("--timeout", "15s")


def start_measuring(crosstalk: Crosstalk, *args: object, **options: Any) -> Job:
    job = crosstalk.start(*args, **options)
    job.wait_until(lambda: "size=128B" in job.stdout)
    return job


def messages(stderr: str) -> str:
    return "\n".join(line for line in stderr.splitlines() if line.startswith("crosstalk:"))


def diagnosed_ranks(crosstalk: Crosstalk) -> list[list[int]]:
    findings = json.loads(crosstalk("diagnose", "out", "--format", "json", status=1).stdout)["findings"]
    return [found["ranks"] for found in findings if found["kind"] in ("hung_rank", "failed")]


def with_faulty_mpi(crosstalk: Crosstalk, fault: str, *args: object) -> Job:
    """Two ranks, of which rank 1 has the fault."""
    library = PROGRAM.parent / "tests/cluster/libmpi_faults.so"
    if not library.exists():
        pytest.skip(f"{library} is not built")
    run = (crosstalk.program, *args)
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    faulty = ("env", f"LD_PRELOAD={library}", f"MPI_FAULT={fault}", f"ASAN_OPTIONS={sanitizer}")
    return crosstalk.spawn(LAUNCHER, "-n", 1, *run, ":", "-n", 1, *faulty, *run)


def test_a_hanging_rank_is_named_and_the_run_resumes(
    crosstalk: Crosstalk, tmp_path: Path, backend: str
) -> None:
    run = (*command(tmp_path, 2, backend), *timeout_for(backend))
    result = crosstalk(*run, "--inject", "hang:1", ranks=3, status=3)
    assert messages(result.stderr).count("no progress") == 1
    assert f"rank 1 on {HOST} is behind, in measuring, point 0 (steps size=64B), op '" in result.stderr
    assert ", iteration " in result.stderr
    assert [(rank.attrs["complete"], len(rank["stalls"])) for rank in read_ranks(tmp_path / "out")] == [
        (0, 1)
    ] * 3
    assert diagnosed_ranks(crosstalk) == [[1]]
    crosstalk(*run, "--resume", ranks=3)
    assert [len(rank["points"]) for rank in read_ranks(tmp_path / "out")] == [2] * 3


def test_a_suspended_rank_is_named(crosstalk: Crosstalk, tmp_path: Path) -> None:
    job = start_measuring(crosstalk, *command(tmp_path, 500), *TIMEOUT, ranks=3)
    os.kill(job.rank_pids()[0], signal.SIGSTOP)
    assert f"rank 0 on {HOST} did not answer" in job.wait(3, timeout=3 + 5).stderr
    for rank in read_ranks(tmp_path / "out")[1:]:
        assert len(rank["points"]) >= 2
        rank.check_whole(3)
    assert diagnosed_ranks(crosstalk) == [[0]]


def test_a_rank_that_never_starts_is_named(crosstalk: Crosstalk, tmp_path: Path) -> None:
    run = ("-n", 1, crosstalk.program, *command(tmp_path, 1), "--timeout", "1s")
    result = crosstalk.spawn(LAUNCHER, *run, ":", "-n", 1, "sleep", 100, ":", *run).wait(None)
    # MPICH's launcher reports the signal with which it ended the sleeper.
    assert result.returncode != 0 if launcher_is_mpich() else result.returncode == 3
    assert f"rank 1 on {HOST} did not answer" in result.stderr
    assert "waited in start-up" in result.stderr
    assert diagnosed_ranks(crosstalk) == [[1]]


def test_a_rank_that_stops_at_shut_down_is_named(crosstalk: Crosstalk, tmp_path: Path) -> None:
    result = with_faulty_mpi(crosstalk, "finalize-stops", *command(tmp_path, 1), *TIMEOUT).wait(3)
    assert f"rank 1 on {HOST} did not answer" in result.stderr
    assert "waited in shut-down" in result.stderr
    assert [len(rank["points"]) for rank in read_ranks(tmp_path / "out")] == [1, 1]


def test_long_work_is_no_hang(crosstalk: Crosstalk, tmp_path: Path) -> None:
    run = ("run", write_steps(tmp_path, 1), "--backend", "cpu", "--iterations", 1)
    crosstalk(*run, "--set", "duration=1.3s", "--timeout", "1s")


def test_an_mpi_error_names_call_rank_and_host(crosstalk: Crosstalk, tmp_path: Path) -> None:
    result = with_faulty_mpi(crosstalk, "reduce-fails", *command(tmp_path, 3), "--timeout", "1h").wait(3)
    assert f"rank 1 on {HOST} failed" in result.stderr
    assert "MPI_Reduce failed: " in result.stderr
    assert [rank["stalls"]["cause"].iloc[-1] for rank in read_ranks(tmp_path / "out")] == ["stopped", "error"]
    assert diagnosed_ranks(crosstalk) == [[1]]


@pytest.mark.parametrize(
    ("number", "whom", "status"),
    [
        (signal.SIGUSR1, "launcher", 0),
        (signal.SIGTERM, "launcher", None),
        (signal.SIGINT, "launcher", None),
        (signal.SIGINT, "rank", 3),
    ],
)
def test_a_signal_stops_all_ranks_at_one_place(
    crosstalk: Crosstalk, tmp_path: Path, backend: str, number: int, whom: str, status: int | None
) -> None:
    job = start_measuring(crosstalk, *command(tmp_path, 500, backend, 2), ranks=2)
    os.kill(job.process.pid if whom == "launcher" else job.rank_pids()[1], number)
    job.wait(status)
    ranks = read_ranks(tmp_path / "out")
    assert len(ranks[0]["points"]) == len(ranks[1]["points"]) >= 2
    # Open MPI passes Ctrl-C on as SIGTERM.
    passed_on = (
        signal.SIGTERM
        if (number, whom) == (signal.SIGINT, "launcher") and not launcher_is_mpich()
        else number
    )
    for rank in ranks:
        rank.check_whole(3)
        assert not rank.attrs["complete"]
        assert set(rank["stalls"]["cause"]) == {"stopped"}
    # If saving takes over two seconds, the rank with the signal ends the job, and the other records only that.
    assert f"stopped by {signal.Signals(passed_on).name}" in set(ranks[1]["stalls"]["message"])


def test_a_long_batch_holds_back_neither_sigterm_nor_publishing(crosstalk: Crosstalk, tmp_path: Path) -> None:
    run = (*command(tmp_path, 1), "--set", "duration=1ms,100s")
    job = crosstalk.start(*run, ranks=2)
    job.wait_until(lambda: "duration=1ms" in job.stdout)
    job.process.terminate()
    job.wait(None)
    assert [len(rank["points"]) for rank in read_ranks(tmp_path / "out")] == [1, 1]

    shutil.rmtree(tmp_path / "out")
    job = crosstalk.start(*run)
    job.wait_until(lambda: "duration=1ms" in job.stdout)
    time.sleep(5)
    job.kill()
    assert [len(rank["points"]) for rank in read_ranks(tmp_path / "out")] == [1]


@pytest.mark.skipif(launcher_is_mpich(), reason="MPICH's launcher sends SIGKILL to the others at once")
def test_the_others_save_when_a_rank_is_killed(crosstalk: Crosstalk, tmp_path: Path, backend: str) -> None:
    run = (*command(tmp_path, 500, backend), *timeout_for(backend))
    job = start_measuring(crosstalk, *run, ranks=3)
    os.kill(job.rank_pids()[2], signal.SIGKILL)
    assert job.wait(None).returncode != 0
    ranks = read_ranks(tmp_path / "out")
    for rank in ranks:
        rank.check_whole(3)
    assert min(len(rank["points"]) for rank in ranks[:2]) >= 2
    assert diagnosed_ranks(crosstalk) == [[2]]


def test_killing_all_ranks_loses_at_most_five_seconds(crosstalk: Crosstalk, tmp_path: Path) -> None:
    job = start_measuring(crosstalk, *command(tmp_path, 500), "--set", "duration=20ms", ranks=2)
    printed = len(set(re.findall(r"size=\w+", job.stdout)))
    time.sleep(5)
    job.kill()
    for rank in read_ranks(tmp_path / "out"):
        rank.check_whole(3)
        assert len(rank["points"]) >= printed


def test_kills_at_random_moments_damage_nothing(crosstalk: Crosstalk) -> None:
    assert kill_at_random(crosstalk, 4, random.Random(1)).files > 0


def test_an_unwritable_folder_is_found_before_measuring(crosstalk: Crosstalk, tmp_path: Path) -> None:
    (tmp_path / "out").write_text("a file")
    result = crosstalk(*command(tmp_path, 1), ranks=2, status=3)
    assert messages(result.stderr).count("cannot write to out: ") == 1
    assert result.stdout == ""


@pytest.mark.skipif(not allowed("env", *AS_A_USER), reason="cannot give up root's rights")
def test_a_lack_of_permission_is_named_before_and_during_a_run(crosstalk: Crosstalk, tmp_path: Path) -> None:
    out = tmp_path / "out"
    out.mkdir(mode=0o555)
    result = crosstalk(*command(tmp_path, 500), ranks=2, wrapper=AS_A_USER, status=3)
    assert messages(result.stderr).count("cannot write to out: Permission denied") == 1
    assert result.stdout == ""

    out.chmod(0o755)
    job = start_measuring(crosstalk, *command(tmp_path, 500), ranks=2, wrapper=AS_A_USER)
    out.chmod(0o555)
    assert re.search("out/.*Permission denied", messages(job.wait(3).stderr))
    out.chmod(0o755)
    for rank in read_ranks(out):
        rank.check_whole(3)


def test_a_full_disk_leaves_what_was_published(crosstalk: Crosstalk, tmp_path: Path) -> None:
    own_mounts = ("unshare", "--user", "--map-root-user", "--mount")
    if not allowed(*own_mounts, "sh", "-c", f"mount -t tmpfs disk {tmp_path}"):
        pytest.skip("cannot mount a small disk")
    (tmp_path / "out").mkdir()
    script = 'mount -t tmpfs -o size=8m disk out; "$@"; status=$?; cp -r out kept; exit $status'
    run = (LAUNCHER, "-n", 2, crosstalk.program, *command(tmp_path, 500), "--set", "duration=10ms")
    job = crosstalk.spawn(*own_mounts, "sh", "-c", script, "sh", *run)
    disk = Path(f"/proc/{job.process.pid}/cwd/out")
    job.wait_until(lambda: job.stdout and min(len(rank["points"]) for rank in read_ranks(disk)) > 0)
    with pytest.raises(OSError, match="No space left"), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))
    assert re.search("out/.*No space left on device", messages(job.wait(3).stderr))
    ranks = read_ranks(tmp_path / "kept")
    assert [len(rank["points"]) > 0 for rank in ranks] == [True] * 2
    for rank in ranks:
        rank.check_whole(3)


def test_a_limit_on_file_size_is_an_error_and_no_crash(crosstalk: Crosstalk, tmp_path: Path) -> None:
    job = start_measuring(crosstalk, *command(tmp_path, 500), ranks=None)
    resource.prlimit(job.process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    job.process.send_signal(signal.SIGUSR1)
    assert "File too large" in job.wait(3).stderr
    assert "out/" in job.stderr
    (rank,) = read_ranks(tmp_path / "out")
    rank.check_whole(3)


def test_a_removed_folder_is_an_error(crosstalk: Crosstalk, tmp_path: Path) -> None:
    job = start_measuring(crosstalk, *command(tmp_path, 500), ranks=2)
    (tmp_path / "out").rename(tmp_path / "gone")
    stderr = job.wait(3).stderr
    assert "out/" in stderr and "No such file or directory" in stderr


def test_a_point_that_cannot_fit_is_announced(crosstalk: Crosstalk, tmp_path: Path) -> None:
    result = crosstalk(*command(tmp_path, 1), "--set", "size=64,8000GiB")
    assert "will be unsupported" in result.stderr and "free" in result.stderr
    assert list(read_ranks(tmp_path / "out")[0]["points"]["status"]) == ["ok", "unsupported"]
    shutil.rmtree(tmp_path / "out")
    assert (
        "nothing could be measured"
        in crosstalk(*command(tmp_path, 1), "--set", "size=8000GiB", status=3).stderr
    )


def test_wrong_data_is_a_finding_and_has_no_time(crosstalk: Crosstalk, tmp_path: Path) -> None:
    crosstalk(*command(tmp_path, 1), "--inject", "corrupt:1", ranks=2, status=1)
    assert {(row["status"], row["time_us"]) for row in crosstalk.summary(tmp_path / "out", status=None)} == {
        ("failed", None)
    }


@pytest.mark.gpu
@pytest.mark.parametrize("event", ["hang", "SIGTERM", "SIGKILL"])
def test_streams_that_wait_for_a_peer_leave_the_gpu_usable(
    crosstalk: Crosstalk, tmp_path: Path, event: str
) -> None:
    run = command(tmp_path, 2000, "cuda", ranks=2)
    with run[1].open("a") as scenario:
        scenario.write('[[op]]\nname = "halo"\nkind = "exchange"\nlane = "peer"\nvia = "p2p"\nsize = 4096\n')
    if event == "hang":
        result = crosstalk(*run, "--inject", "hang:1", "--timeout", "5s", ranks=2, status=3)
        assert "rank 1 on" in messages(result.stderr)
    else:
        job = start_measuring(crosstalk, *run, ranks=2)
        os.kill(job.rank_pids()[1], signal.Signals[event])
        assert job.wait(status=None).returncode != 0
    assert not read_ranks(tmp_path / "out")[0].attrs["complete"]
    again = crosstalk.measure(run[1], "--set", "size=64", "--iterations", 3, ranks=2, backend="cuda")
    assert {row["status"] for row in crosstalk.summary(again)} == {"ok"}
