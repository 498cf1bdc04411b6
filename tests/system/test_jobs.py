"""The scripts in jobs/, through mpirun and on a private two-node Slurm cluster."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import pytest

from harness import (
    ANY_MACHINE,
    PROGRAM,
    QUICK_START,
    ROOT,
    Crosstalk,
    allowed,
    descendants,
    launcher_is_mpich,
)
from rank_files import read_ranks, write_steps

# A spin sleeps on the CPU device, so a busy machine does not stretch it.
STEPS = """
format = 1
title = "Wait, then swap"
[params]
duration = "4ms"
size = "4KiB"
round = { each = "round" }
[[op]]
name = "wait"
kind = "spin"
lane = "work"
duration = "$duration"
[[op]]
name = "swap"
kind = "exchange"
lane = "work"
pattern = "pairs"
round = "$round"
both_ways = true
size = "$size"
"""
open_mpi_only = pytest.mark.skipif(launcher_is_mpich(), reason="jobs/mpirun is for Open MPI")
AWKWARD = "a b; $(touch pwned) '%j\" é"


def write_site(folder: Path, *lines: str) -> dict[str, str]:
    """As saved on Windows."""
    site = folder / "my site.sh"
    text = "\r\n".join([f"program={shlex.quote(str(PROGRAM))}", "gpus_per_node=2", *lines, ""])
    site.write_bytes(text.encode("utf-8-sig"))
    (folder / "steps.toml").write_text(STEPS)
    return {"CROSSTALK_SITE": str(site)}


def wait_for(condition: Callable[[], object], describe: Callable[[], str]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.2)


class Slurm:
    """Runs commands inside the cluster's namespaces."""

    def __init__(self, pid: int, folder: Path) -> None:
        self.enter = ["nsenter", f"--target={pid}", "--net", "--uts", "--pid", "--mount"]
        outside = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        network = {"OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
        self.env = {**outside, **ANY_MACHINE, **QUICK_START, **network, "SLURM_CONF": f"{folder}/slurm.conf"}
        self.cwd = folder

    def __call__(self, *command: object, status: int | None = 0) -> str:
        words = [*self.enter, f"--wdns={self.cwd}", *map(str, command)]
        result = subprocess.run(words, env=self.env, capture_output=True, text=True, timeout=120, check=False)
        assert status in (None, result.returncode), f"{command}: {result.stdout}{result.stderr}"
        return result.stdout

    def logs(self) -> str:
        return self("squeue") + "".join(log.read_text() for log in self.cwd.rglob("*.log"))

    def field(self, job: str, name: str) -> str:
        return self("scontrol", "show", "job", job).split(f" {name}=")[1].split()[0]

    def finish(self, job: str) -> int:
        wait_for(lambda: self.field(job, "JobState") in ("COMPLETED", "FAILED"), self.logs)
        return int(self.field(job, "ExitCode").split(":")[0])


def mpi_plugin() -> str:
    return "pmi2" if launcher_is_mpich() else "pmix"


@pytest.fixture(scope="module")
def cluster() -> Iterator[Slurm]:
    tools = ["slurmctld", "slurmd", "srun", "ip", "unshare", "nsenter"]
    if os.geteuid() != 0 or not all(map(shutil.which, tools)):
        pytest.skip(f"needs root and {', '.join(tools)}")
    unshare = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if not allowed(*unshare):
        pytest.skip("needs the right to make namespaces")
    with TemporaryDirectory() as name, Path(name, "daemons.log").open("w") as log:
        script = ROOT / "tests/system/slurm_cluster.sh"
        daemons = subprocess.Popen([*unshare, script, name], stdout=log, stderr=log)
        try:
            wait_for(Path(name, "gpu02").exists, Path(log.name).read_text)
            slurm = Slurm(descendants(daemons.pid)[0], Path(name))
            idle = ["sinfo", "--noheader", "--states=idle", "--format=%D"]
            wait_for(lambda: slurm(*idle, status=None) == "2\n", Path(log.name).read_text)
            yield slurm
        finally:
            daemons.kill()
            daemons.wait()


@pytest.fixture
def slurm(cluster: Slurm, tmp_path: Path) -> Slurm:
    cluster.cwd = tmp_path
    cluster.env |= write_site(tmp_path, "backend=cpu", f"mpi_plugin={mpi_plugin()}")
    return cluster


def test_faults_are_found_under_srun_on_two_nodes(slurm: Slurm) -> None:
    def culprits(size: str, *faults: str) -> list[tuple[str, list[int], list[str]]]:
        folder = f"run{len(faults)}"
        srun = ["srun", "--nodes=2", "--ntasks-per-node=2", f"--mpi={mpi_plugin()}", PROGRAM]
        options = ["--set", f"size={size}", *(f"--inject={fault}" for fault in faults)]
        slurm(*srun, "run", "steps.toml", "--backend=cpu", "--iterations=16", "-o", folder, *options)
        findings = json.loads(slurm(PROGRAM, "diagnose", folder, "--format=json", status=None))["findings"]
        return [(finding["kind"], finding["ranks"], finding["hosts"]) for finding in findings]

    assert culprits("4KiB") == []
    assert culprits("4KiB", "late:1:30ms") == [("late_rank", [1], ["gpu01"])]
    assert culprits("4MiB", "slow:3:400%", "link:0-2:3%") == [
        ("slow_rank", [3], ["gpu02"]),
        ("slow_link", [0, 2], ["gpu01", "gpu02"]),
    ]


def test_a_health_job_names_the_host_to_drain(slurm: Slurm, tmp_path: Path) -> None:
    options = ["--hosts", "gpu[01-02]", "--set", "check=arrival", "-o", AWKWARD]
    job = slurm(ROOT / "jobs/slurm", "health", *options, "--", "--inject", "slow:2:1000%").strip()
    assert slurm.finish(job) == 1, slurm.logs()
    folder = tmp_path / AWKWARD
    assert json.loads((folder / "diagnosis.json").read_text())["suspect_hosts"] == "gpu02"
    assert "gpu02" in (folder / "doctor.txt").read_text()
    assert "slow_rank" in (folder / f"nodes-2-{job}.log").read_text()
    assert "rank 2 on gpu02" in (folder / "report.html").read_text()
    assert not list(tmp_path.rglob("pwned"))


def test_a_warned_job_requeues_itself_and_resumes(slurm: Slurm, tmp_path: Path) -> None:
    options = ["--nodes", 2, "--set", "duration=20ms..27ms:+1ms", "--set", "round=0", "-o", "out"]
    job = slurm(ROOT / "jobs/slurm", "run", "steps.toml", *options, "--", "--iterations", 6).strip()
    log = tmp_path / f"out/nodes-2-{job}.log"
    wait_for(lambda: log.exists() and "duration=20ms" in log.read_text(), slurm.logs)
    # What Slurm sends before the time limit, without the wait for it.
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_for(lambda: slurm.field(job, "JobState") == "PENDING", slurm.logs)
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now+2")
    assert slurm.finish(job) == 0, slurm.logs()
    with h5py.File(tmp_path / "out/rank-00003.h5") as trace:
        assert trace.attrs["complete"]
        assert [json.loads(text)["duration"] for text in trace["points/params"]] == [
            f"{ms}ms" for ms in range(20, 28)
        ]
        assert set(trace["points/launch"]) == {0, 1}


def test_a_scaling_study_ends_with_a_dependent_report(slurm: Slurm, tmp_path: Path) -> None:
    options = ["--nodes", "1,2", "--set", "round=0", "-o", "out", "--", "--iterations", 6]
    jobs = slurm(ROOT / "jobs/slurm", "scaling", "steps.toml", *options).split()
    assert [slurm.finish(job) for job in jobs] == [0, 0, 0], slurm.logs()
    assert [len(list(tmp_path.glob(f"out/nodes-{n}/rank-*.h5"))) for n in (1, 2)] == [2, 4]
    assert "efficiency" in (tmp_path / "out/scaling.txt").read_text()
    assert (tmp_path / "out/report.html").stat().st_size > 0


def mock_sbatch(folder: Path) -> dict[str, str]:
    """Notes its arguments in the file `asked`, and keeps a test from the machine's own Slurm."""
    sbatch = folder / "sbatch"
    sbatch.write_text('#!/bin/sh\nprintf "%s\\n" "$@" >asked\necho "17;cluster"\n')
    sbatch.chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def test_sbatch_is_asked_for_gpus_and_a_warning(crosstalk: Crosstalk, tmp_path: Path) -> None:
    env = write_site(tmp_path, "account='my lab'") | mock_sbatch(tmp_path)
    job = crosstalk.spawn(ROOT / "jobs/slurm", "health", "--nodes=3", "--time", "1:00:00", env=env)
    assert job.wait().stdout == "17\n"
    asked = (tmp_path / "asked").read_text().splitlines()
    wanted = {"--account=my lab", "--nodes=3", "--gpus-per-node=2", "--time=1:00:00", "--signal=B:USR1@120"}
    assert wanted <= set(asked)
    assert asked[-3:] == ["health", "--backend", "cuda"]


@open_mpi_only
def test_mpirun_script_runs_and_reports(crosstalk: Crosstalk, tmp_path: Path) -> None:
    env = write_site(tmp_path, "backend=cpu", "rank_environment=('NCCL_DEBUG=a b')")
    words = ["run", "steps.toml", "-o", AWKWARD, "--", "--iterations", 2]
    crosstalk.spawn(ROOT / "jobs/mpirun", *words, env=env).wait()
    assert (tmp_path / AWKWARD / "report.html").stat().st_size > 0
    with h5py.File(tmp_path / AWKWARD / "rank-00001.h5") as trace:
        assert json.loads(trace["launches/info"][0])["environment"]["NCCL_DEBUG"] == "a b"
    assert "does not exist yet" in crosstalk.spawn(ROOT / "jobs/mpirun", *words, env=env).wait(2).stderr


@open_mpi_only
@pytest.mark.parametrize(("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)])
def test_a_signal_ends_the_whole_study_and_keeps_its_points(
    crosstalk: Crosstalk, tmp_path: Path, number: int, send: Callable[[int, int], None]
) -> None:
    """A terminal sends Ctrl-C to the script and to mpirun; `kill` reaches the script alone."""
    nodes_on_one_host = "use_mpirun() { launch=(mpirun -n $(($1 * gpus_per_node))); }"
    env = write_site(tmp_path, "backend=cpu", nodes_on_one_host)
    words = ["scaling", write_steps(tmp_path, 500), "--nodes", "1,2", "-o", "out", "--", "--iterations", 3]
    job = crosstalk.spawn("setsid", "env", "--default-signal=INT", ROOT / "jobs/mpirun", *words, env=env)
    job.wait_until(lambda: "size=128B" in job.stdout)
    send(job.process.pid, number)
    assert "the points measured so far are in" in job.wait(3).stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["nodes-1"]
    ranks = read_ranks(tmp_path / "out/nodes-1")
    assert len(ranks[0]["points"]) == len(ranks[1]["points"]) >= 2
    for rank in ranks:
        rank.check_whole(3)
        assert not rank.attrs["complete"]


@open_mpi_only
def test_a_launch_that_mpirun_refuses_points_to_the_sites_file(crosstalk: Crosstalk, tmp_path: Path) -> None:
    env = write_site(tmp_path, "backend=cpu", "gpus_per_node=4096")
    words = (write_steps(tmp_path, 1), "-o", "out")
    no_spare_slots = {"OMPI_MCA_rmaps_base_oversubscribe": "0", "PRTE_MCA_rmaps_default_mapping_policy": ""}
    job = crosstalk.spawn(ROOT / "jobs/mpirun", "run", *words, env=env | no_spare_slots)
    assert f"gpus_per_node in {env['CROSSTALK_SITE']}" in job.wait(2).stderr
    assert not (tmp_path / "out").exists()


@open_mpi_only
def test_a_stopped_study_can_be_resumed(crosstalk: Crosstalk, tmp_path: Path) -> None:
    env = write_site(tmp_path, "backend=cpu", "gpus_per_node=1")
    study = (ROOT / "jobs/mpirun", "run", write_steps(tmp_path, 2), "-o", "out", "--", "--iterations", 3)
    crosstalk.spawn(*study, "--time-limit", "1ms", env=env).wait(3)
    crosstalk.spawn(*study, "--resume", env=env).wait()
    assert [rank.sizes() for rank in read_ranks(tmp_path / "out")] == [[64, 128]]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["health", "--", "--sok", "1h"], "--sok"),
        (["health", "--", "--soak", "1 fortnight"], "--soak"),
        (["health", "--", "--inject", "slo:1:5%"], "slo"),
        (["helth"], "run, health or scaling"),
        (["run"], "name one scenario"),
        (["run", "steps.toml", "--set", "duratoin=1ms"], "duration"),
        (["run", "steps.toml", "--soak", "1h"], "go after --"),
        (["health", "--nodes", "a[$(touch pwned)]"], "not a number"),
        (["health", "--nodes"], "needs a value"),
        (["health", "--nodes", "3", "--hosts", "a,b"], "more than the 2"),
        (["scaling", "steps.toml", "--nodes", "2"], "several numbers"),
    ],
)
def test_slips_are_refused_before_anything_is_submitted(
    crosstalk: Crosstalk, tmp_path: Path, words: list[str], cause: str
) -> None:
    env = write_site(tmp_path) | mock_sbatch(tmp_path)
    assert cause in crosstalk.spawn(ROOT / "jobs/slurm", *words, env=env).wait(2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["my site.sh", "sbatch", "steps.toml"]
