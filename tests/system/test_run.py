"""`run` around the measuring itself: launch checks, binding, clocks, the output folder, resume and soak."""

import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import LAUNCHER, ROOT, Crosstalk, allowed, gpu_count
from rank_files import read_rank, read_ranks, write_steps

QUICK = ("--backend", "cpu", "--iterations", 3)
OTHER_CLOCK = ("unshare", "--user", "--map-root-user", "--time", "--monotonic", "5000", "--fork")


def need_other_clock() -> None:
    if not allowed(*OTHER_CLOCK):
        pytest.skip("time namespaces are not allowed here")


def launch_info(folder: Path) -> list[dict]:
    return [json.loads(rank["launches"]["info"].iloc[-1]) for rank in read_ranks(folder)]


def test_a_plain_run_names_its_new_folder_and_records_no_secret(crosstalk: Crosstalk, tmp_path: Path) -> None:
    secrets = {"NCCL_ALGO": "Ring", "NCCL_PLUGIN_TOKEN": "hunter2", "AWS_SECRET_ACCESS_KEY": "hunter2"}
    result = crosstalk("run", write_steps(tmp_path, 2), *QUICK, env=secrets)
    (folder,) = tmp_path.glob("crosstalk-run-*")
    assert result.stderr.splitlines()[-1].endswith(folder.name)
    assert "\033" not in result.stderr
    assert "size=128B" in result.stdout
    assert [path.name for path in folder.iterdir()] == ["rank-00000.h5"]
    (rank,) = read_ranks(folder)
    assert rank.attrs["complete"]
    rank.check_whole(3)
    (info,) = launch_info(folder)
    assert info["environment"]["NCCL_ALGO"] == "Ring"
    assert "hunter2" not in json.dumps(info)


def test_a_terminal_gets_a_progress_bar(crosstalk: Crosstalk, tmp_path: Path) -> None:
    screen, terminal = pty.openpty()
    command = [crosstalk.program, "run", write_steps(tmp_path, 2), *map(str, QUICK)]
    env = crosstalk.env | {"TERM": "xterm"}
    subprocess.run(command, cwd=tmp_path, env=env, stderr=terminal, timeout=60, check=True)
    assert "[##########          ] 50%" in os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    ("words", "message"),
    [(("--set", "sise=1"), "sise"), (("--frobnicate",), "--frobnicate"), (("--timeout", "0"), "--timeout")],
)
def test_bad_input_is_reported_once(crosstalk: Crosstalk, tmp_path: Path, words: tuple, message: str) -> None:
    result = crosstalk("run", write_steps(tmp_path, 1), *QUICK, *words, "-o", "out", ranks=2, status=2)
    (line,) = (line for line in result.stderr.splitlines() if line.startswith("crosstalk:"))
    assert message in line
    assert not (tmp_path / "out").exists()


def test_ranks_with_different_scenarios_are_refused(crosstalk: Crosstalk, tmp_path: Path) -> None:
    rank = ("-n", 1, crosstalk.program, "run", write_steps(tmp_path, 2), *QUICK)
    result = crosstalk.spawn(LAUNCHER, *rank, ":", *rank, "--set", "size=64").wait(2)
    assert result.stderr.count("the ranks have different scenarios") == 1


def test_tasks_that_mpi_did_not_join_are_refused(crosstalk: Crosstalk, tmp_path: Path) -> None:
    result = crosstalk("run", write_steps(tmp_path, 1), *QUICK, env={"OMPI_COMM_WORLD_SIZE": "16"}, status=2)
    assert "started 16 tasks, but MPI sees one" in result.stderr


def test_only_the_launchers_default_binding_is_widened(crosstalk: Crosstalk, tmp_path: Path) -> None:
    version = subprocess.run([LAUNCHER, "--version"], capture_output=True, text=True, check=False).stdout
    cpus = sorted(os.sched_getaffinity(0))
    if "OpenRTE" not in version or len(cpus) < 2:
        pytest.skip("needs Open MPI 4 and two CPUs")
    del crosstalk.env["OMPI_MCA_hwloc_base_binding_policy"]
    del crosstalk.env["PRTE_MCA_hwloc_default_binding_policy"]
    run = (crosstalk.program, "run", write_steps(tmp_path, 1000), *QUICK)

    job = crosstalk.spawn(LAUNCHER, "-n", 1, *run, "-o", "default")
    job.wait_until((tmp_path / "default/rank-00000.h5").exists)
    threads = Path(f"/proc/{job.rank_pids()[0]}/task").iterdir()
    assert {len(os.sched_getaffinity(int(thread.name))) for thread in sorted(threads)[:4]} == {len(cpus)}
    job.kill()

    crosstalk.spawn(
        LAUNCHER, "-n", 1, "taskset", "-c", cpus[-1], *run, "--set", "size=64", "-o", "own"
    ).wait()
    assert launch_info(tmp_path / "own")[0]["placement"]["cpus"] == str(cpus[-1])
    crosstalk.spawn(LAUNCHER, "-n", 1, "--bind-to", "core", *run, "--set", "size=64", "-o", "core").wait()
    assert launch_info(tmp_path / "core")[0]["placement"]["bound_by"] != "crosstalk"


def test_ranks_with_different_clocks_align_within_the_bound(crosstalk: Crosstalk, tmp_path: Path) -> None:
    need_other_clock()
    run = (crosstalk.program, "run", write_steps(tmp_path, 3), *QUICK, "-o", "out")
    env = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none"}  # ranks in two user namespaces
    crosstalk.spawn(LAUNCHER, "-n", 1, *run, ":", "-n", 1, *OTHER_CLOCK, *run, env=env).wait()
    ranks = read_ranks(tmp_path / "out")
    clock = ranks[1]["clock"]
    assert len(clock) >= 2
    assert (abs(clock["offset_ns"] + 5000 * 10**9) <= clock["error_ns"]).all()
    starts, ends = [], []
    for rank in ranks:
        sums = rank["events"][rank["events"]["op"] % 2 == 1].sort_values(["op", "iteration"])
        offset = np.interp(sums["start_ns"], rank["clock"]["local_ns"], rank["clock"]["offset_ns"])
        starts.append(sums["start_ns"].to_numpy() + offset)
        ends.append(starts[-1] + sums["duration_ns"].to_numpy())
    assert (np.min(ends, axis=0) + clock["error_ns"].max() >= np.max(starts, axis=0)).all()


def test_of_two_jobs_with_one_folder_one_is_refused(crosstalk: Crosstalk, tmp_path: Path) -> None:
    run = ("run", write_steps(tmp_path, 2), *QUICK, "-o", "my results")
    jobs = [crosstalk.start(*run) for _ in range(3)]
    assert sorted(job.wait(None).returncode for job in jobs) == [0, 2, 2]
    before = (tmp_path / "my results/rank-00000.h5").read_bytes()
    assert "my results already holds a run" in crosstalk(*run, status=2).stderr
    assert (tmp_path / "my results/rank-00000.h5").read_bytes() == before


def test_a_live_job_cannot_be_resumed(crosstalk: Crosstalk, tmp_path: Path) -> None:
    run = ("run", write_steps(tmp_path, 500), *QUICK, "-o", "out", "--resume")
    crosstalk.start(*run).wait_until((tmp_path / "out/rank-00000.h5").exists)
    assert "in use by another job" in crosstalk(*run, status=2).stderr


def test_a_run_of_an_earlier_version_can_be_resumed(crosstalk: Crosstalk, tmp_path: Path) -> None:
    shutil.copytree(ROOT / "tests/trace/format-1", tmp_path / "out")
    run = ("run", "out/mixed.toml", "--backend", "cpu", "--iterations", 100, "-o", "out", "--resume")
    assert "have changed" in crosstalk(*run, "--set", "size=4K", ranks=2, status=2).stderr
    assert "resuming after 2 finished points" in crosstalk(*run, ranks=2).stderr
    scenario = tmp_path / "out/mixed.toml"
    scenario.write_text(scenario.read_text().replace("50us", "60us"))
    assert "have changed since Crosstalk " in crosstalk(*run, ranks=2, status=2).stderr


def test_another_version_does_not_resume_on_a_changed_matrix(crosstalk: Crosstalk, tmp_path: Path) -> None:
    (tmp_path / "traffic.txt").write_text("64\n")
    op = '{ name = "a", kind = "alltoallv", lane = "a", size = 128, matrix = "traffic.txt" }'
    (tmp_path / "uneven.toml").write_text(f'format = 1\ntitle = "Uneven"\nop = [{op}]\n')
    run = ("run", "uneven.toml", *QUICK, "-o", "out", "--resume")
    crosstalk(*run)
    (tmp_path / "traffic.txt").write_text("128\n")
    assert "have changed" in crosstalk(*run, status=2).stderr
    with h5py.File(tmp_path / "out/rank-00000.h5", "r+") as trace:
        trace["launches/info"][0] = b'{"versions":{"crosstalk":"0.9.0 (abc)"}}'
    assert "only Crosstalk 0.9.0 (abc)" in crosstalk(*run, status=2).stderr


def test_nodes_need_not_share_the_folder(crosstalk: Crosstalk, tmp_path: Path) -> None:
    run = (crosstalk.program, "run", write_steps(tmp_path, 2), *QUICK, "-o", "out")
    a, b = tmp_path / "a", tmp_path / "b"
    a.mkdir()
    b.mkdir()
    crosstalk.spawn(LAUNCHER, "-n", 1, "-wdir", a, *run, ":", "-n", 2, "-wdir", b, *run).wait()
    assert sorted(path.name for path in (b / "out").iterdir()) == ["rank-00001.h5", "rank-00002.h5"]
    shutil.copytree(b / "out", a / "out", dirs_exist_ok=True)
    assert {row["status"] for row in crosstalk.summary(a / "out")} == {"ok"}


def test_resume_takes_up_where_the_slowest_file_ends(crosstalk: Crosstalk, tmp_path: Path) -> None:
    need_other_clock()
    out = tmp_path / "out"
    run = ("run", write_steps(tmp_path, 20), *QUICK, "--set", "duration=5ms", "-o", out, "--resume")
    job = crosstalk.start(*run, ranks=2)
    job.wait_until(lambda: "size=128B" in job.stdout)
    job.process.send_signal(signal.SIGUSR1)
    job.wait()
    first = read_ranks(out)
    # As if rank 1 had been killed before it published the next launch.
    early = (out / "rank-00001.h5").read_bytes()
    crosstalk(*run, ranks=2)
    (out / "rank-00001.h5").write_bytes(early)

    crosstalk.spawn(*OTHER_CLOCK, LAUNCHER, "-n", 2, crosstalk.program, *run).wait()
    for rank, before in zip(read_ranks(out), first, strict=True):
        rank.check_whole(3)
        kept, points = len(before["points"]), rank["points"]
        assert rank.attrs["complete"] and rank.attrs["run_id"] == before.attrs["run_id"]
        assert len(points) == 20
        assert points[:kept].equals(before["points"])
        assert set(points["launch"][kept:]) == {2}
    assert len(crosstalk.summary(out)) == 40


def test_resume_finishes_the_follow_ups_of_a_verdict(crosstalk: Crosstalk, tmp_path: Path) -> None:
    scenario = write_steps(tmp_path, 1)
    # A stall can change the length of a batch late, and leave too few for a verdict.
    verdict = '[measure]\nbatch = 1\n[[verdict]]\nkind = "best"\naxis = "duration"\nconfirm = 3\n'
    scenario.write_text(scenario.read_text() + verdict)
    run = ("run", scenario, "--backend", "cpu", "--iterations", 6, "--set", "duration=60ms,1ms")
    job = crosstalk.start(*run, "-o", "out")
    job.wait_until(lambda: job.stdout.count("duration=60ms") == 2)
    job.process.send_signal(signal.SIGUSR1)
    job.wait()
    before = read_ranks(tmp_path / "out")[0]["points"]
    assert 2 < len(before) < 8
    crosstalk(*run, "-o", "out", "--resume")
    after = read_ranks(tmp_path / "out")[0]["points"]
    assert after[: len(before)].equals(before)
    assert list(after["follow_up"]) == [0] * 2 + [1] * 6
    assert list(after["label"].value_counts()) == [4, 4]


def test_the_time_limit_ends_a_soak_early(crosstalk: Crosstalk, tmp_path: Path) -> None:
    run = ("run", write_steps(tmp_path, 2), *QUICK, "-o", "out", "--resume")
    crosstalk(*run, ranks=2)  # so that there are points however slow the start is
    result = crosstalk(*run, "--soak", "1h", "--time-limit", "1s", ranks=2)
    ranks = read_ranks(tmp_path / "out")
    assert "stopped by --time-limit" in result.stderr
    assert [rank.attrs["complete"] for rank in ranks] == [False] * 2
    assert ranks[0].sizes() == ranks[1].sizes()


def test_a_stop_before_the_first_point_fails_and_can_be_resumed(crosstalk: Crosstalk, tmp_path: Path) -> None:
    run = ("run", write_steps(tmp_path, 2), *QUICK, "-o", "out")
    stderr = crosstalk(*run, "--time-limit", "1ms", ranks=2, status=3).stderr
    assert "stopped by --time-limit" in stderr and "nothing was measured" in stderr
    assert [(rank.attrs["complete"], rank.sizes()) for rank in read_ranks(tmp_path / "out")] == [(0, [])] * 2
    crosstalk(*run, "--resume", ranks=2)
    assert [rank.sizes() for rank in read_ranks(tmp_path / "out")] == [[64, 128]] * 2


def test_resume_refuses_another_job(crosstalk: Crosstalk, tmp_path: Path) -> None:
    run = ("run", write_steps(tmp_path, 2), *QUICK, "-o", "out", "--resume")
    crosstalk(*run, ranks=2)
    before = (tmp_path / "out/rank-00000.h5").read_bytes()
    assert "had 2 ranks" in crosstalk(*run, status=2).stderr
    assert "have changed" in crosstalk(*run, "--set", "duration=2ms", ranks=2, status=2).stderr
    (tmp_path / "out/rank-00001.h5").unlink()
    assert "rank-00001.h5 is missing" in crosstalk(*run, ranks=2, status=2).stderr
    assert (tmp_path / "out/rank-00000.h5").read_bytes() == before


def test_a_soak_cycles_through_the_points(crosstalk: Crosstalk, tmp_path: Path) -> None:
    result = crosstalk("run", write_steps(tmp_path, 2), *QUICK, "--soak", "1s", "-o", "out")
    (rank,) = read_ranks(tmp_path / "out")
    count = len(rank["points"])
    assert rank.attrs["complete"] and count > 2
    assert {row["point"]: row["cycle"] for row in crosstalk.summary(tmp_path / "out")} == {
        point: point // 2 for point in range(count)
    }
    assert list(rank["points"]["cycle"]) == [i // 2 for i in range(count)]
    assert rank.sizes() == [64 + i % 2 * 64 for i in range(count)]
    assert result.stdout.count("size=128B") <= 2


def test_a_soak_tells_of_a_dip_while_it_lasts(crosstalk: Crosstalk, tmp_path: Path) -> None:
    scenario = write_steps(tmp_path, 1)
    # Without the sum, rank 1 spends nearly all its time in the wait.
    scenario.write_text(scenario.read_text().split('[[op]]\nname = "sum"')[0].replace("size = ", "# "))
    run = ("run", scenario, "--backend", "cpu", "--iterations", 4, "--set", "duration=20ms", "--soak", "1h")
    job = crosstalk.start(*run, "-o", "out", ranks=2)
    trace = tmp_path / "out/rank-00001.h5"
    job.wait_until(lambda: trace.exists() and len(read_rank(trace)["points"]) > 4)
    victim = job.rank_pids()[1]
    news = f"dip of rank 1 on {socket.gethostname()}: 'wait' takes"

    def hold_up() -> bool:
        os.kill(victim, signal.SIGSTOP)
        time.sleep(0.1)
        os.kill(victim, signal.SIGCONT)
        return news in job.stderr

    job.wait_until(hold_up, pause=0.005)
    job.wait_until(lambda: "the dip is over" in job.stderr.split(news)[-1])
    job.process.send_signal(signal.SIGUSR1)
    assert "during the soak" in job.wait().stderr


@pytest.mark.gpu
def test_settings_from_nccls_file_are_recorded(crosstalk: Crosstalk, tmp_path: Path) -> None:
    (tmp_path / "nccl.conf").write_text("NCCL_ALGO=Ring\nNCCL_PROTO=LL\nNCCL_PLUGIN_TOKEN=hunter2\n")
    env = {"NCCL_CONF_FILE": str(tmp_path / "nccl.conf"), "NCCL_PROTO": "Simple"}
    folder = crosstalk.measure(write_steps(tmp_path, 1), "--iterations", 3, backend="cuda", env=env)
    doctor = json.loads(crosstalk("doctor", "--format", "json", env=env, status=None).stdout)
    for info in (*launch_info(folder), *doctor["ranks"]):
        assert (info["environment"]["NCCL_ALGO"], info["environment"]["NCCL_PROTO"]) == ("Ring", "Simple")
        assert "hunter2" not in json.dumps(info)


@pytest.mark.gpu
def test_ranks_that_share_a_gpu_get_socket_buffers_of_one_size(crosstalk: Crosstalk, tmp_path: Path) -> None:
    def recorded(ranks: int, **env: str) -> set[str | None]:
        steps = write_steps(tmp_path, 1)
        folder = crosstalk.measure(steps, "--iterations", 3, ranks=ranks, backend="cuda", env=env)
        return {info["environment"].get("NCCL_SOCKET_RCVBUF") for info in launch_info(folder)}

    permitted = int(Path("/proc/sys/net/core/rmem_max").read_text()) >= 1_048_576
    assert recorded(gpu_count() + 1) == {"1048576" if permitted else None}
    assert recorded(gpu_count() + 1, NCCL_SOCKET_RCVBUF="65536") == {"65536"}
    assert recorded(1) == {None}
