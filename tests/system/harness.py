"""Runs the program as a user would, alone or under the MPI launcher, and never for ever.

CROSSTALK names the program (default: build/crosstalk) and MPIEXEC the launcher (default: mpiexec).
"""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CROSSTALK", ROOT / "build" / "crosstalk")).resolve()
LAUNCHER = os.environ.get("MPIEXEC", "mpiexec")
TIMEOUT_S = 120.0
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")

# Open MPI 4 (rmaps_base, hwloc_base) and 5 (PRTE) need permission for root and for more ranks than
# cores. MPICH needs neither and ignores these.
ANY_MACHINE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
# Shared memory only: probing for fabrics takes most of the start-up.
QUICK_START = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "HWLOC_COMPONENTS": "-opencl,-gl",
    "UCX_TLS": "self,sm",
}

Result = subprocess.CompletedProcess[str]


def descendants(pid: int) -> list[int]:
    children: list[int] = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, listing.read_text().split())
    return children + [further for child in children for further in descendants(child)]


class Job:
    """A started command. Its output goes to files, so it can be read meanwhile and never blocks."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], cwd: Path, log: Path) -> None:
        self.command = list(command)
        self._out, self._err = log.with_suffix(".out"), log.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )

    @property
    def stdout(self) -> str:
        return self._out.read_bytes().decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._err.read_bytes().decode(errors="replace")

    def describe(self) -> str:
        return (
            f"{' '.join(self.command)}\n--- stdout\n{self.stdout[-4000:]}\n--- stderr\n{self.stderr[-4000:]}"
        )

    def rank_pids(self) -> dict[int, int]:
        """The process id of each rank that the launcher has started so far."""
        pids = {}
        for pid in descendants(self.process.pid):
            with suppress(OSError):
                for entry in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                    if entry.startswith((b"OMPI_COMM_WORLD_RANK=", b"PMI_RANK=")):
                        pids[int(entry.split(b"=")[1])] = pid
        return pids

    def wait_until(
        self, condition: Callable[[], object], timeout: float = TIMEOUT_S, pause: float = 0.02
    ) -> None:
        deadline = time.monotonic() + timeout
        while True:
            ended = self.process.poll() is not None
            if condition():
                return
            assert not ended, f"ended before the condition held: {self.describe()}"
            assert time.monotonic() < deadline, f"waited {timeout} s for a condition: {self.describe()}"
            time.sleep(pause)

    def wait(self, status: int | None = 0, timeout: float = TIMEOUT_S) -> Result:
        """Waits for the end and checks the exit status, unless `status` is None."""
        try:
            found = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"still running after {timeout} s: {self.describe()}") from None
        assert status in (None, found), f"exit status {found}, not {status}: {self.describe()}"
        return Result(self.command, found, self.stdout, self.stderr)

    def kill(self) -> None:
        """Sends SIGKILL to the command and to all that it started."""
        if self.process.poll() is None:
            for pid in [self.process.pid, *descendants(self.process.pid)]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.process.wait()


class Crosstalk:
    """The program, with a test's own folder as its working directory.

    result = crosstalk("plan", "overlap", "--ranks", 4)       # checks for exit status 0
    crosstalk("run", "nothing.toml", ranks=2, status=2).stderr
    rows = crosstalk.summary(crosstalk.measure("overlap", "--iterations", 5, ranks=2))
    job = crosstalk.start("run", "overlap", "--backend", "cpu", ranks=2)
    """

    def __init__(self, cwd: Path, scratch: Path, settings: Mapping[str, str]) -> None:
        self.program = PROGRAM
        self.cwd = cwd
        self.env = {**settings, **os.environ, "TMPDIR": str(scratch)}
        self._scratch = scratch
        self._jobs: list[Job] = []

    def spawn(self, *command: object, env: Mapping[str, str] | None = None) -> Job:
        """Starts any command with the same environment, such as a launcher line of the test's own."""
        log = self._scratch / f"job-{len(self._jobs)}"
        self._jobs.append(Job([str(word) for word in command], {**self.env, **(env or {})}, self.cwd, log))
        return self._jobs[-1]

    def start(
        self,
        *args: object,
        ranks: int | None = None,
        env: Mapping[str, str] | None = None,
        wrapper: Sequence[object] = (),
    ) -> Job:
        """With `ranks`, starts it under the launcher. `wrapper` goes before the program in each rank."""
        launcher = [] if ranks is None else [LAUNCHER, "-n", ranks]
        return self.spawn(*launcher, *wrapper, self.program, *args, env=env)

    def __call__(
        self, *args: object, status: int | None = 0, timeout: float = TIMEOUT_S, **options: Any
    ) -> Result:
        return self.start(*args, **options).wait(status, timeout)

    def measure(self, *args: object, backend: str = "cpu", **options: Any) -> Path:
        """`run` into a new folder, which it returns. On `cuda`, ranks share a GPU if they are too many."""
        output = self.cwd / f"run-{len(self._jobs)}"
        share = ["--share-gpu"] if backend == "cuda" and (options.get("ranks") or 1) > gpu_count() else []
        self("run", *args, "--backend", backend, *share, "-o", output, **options)
        return output

    def summary(self, folder: Path, *args: object, **options: Any) -> Any:
        return json.loads(self("summary", folder, "--format", "json", *args, **options).stdout)

    def close(self) -> None:
        for job in self._jobs:
            job.kill()
        # The exit status does not tell: many jobs are meant to fail.
        for job in self._jobs:
            assert not SANITIZER_REPORT.search(job.stderr), f"{' '.join(job.command)}\n{job.stderr}"


def launcher_is_mpich() -> bool:
    return (
        "HYDRA" in subprocess.run([LAUNCHER, "--version"], capture_output=True, text=True, check=False).stdout
    )


def sanitized() -> bool:
    return PROGRAM.exists() and re.search(rb"__[at]san_init", PROGRAM.read_bytes()) is not None


def allowed(*wrapper: str) -> bool:
    """Whether this machine lets a command such as unshare do its job."""
    return subprocess.run([*wrapper, "true"], capture_output=True, check=False).returncode == 0


def gpu_count() -> int:
    try:
        listing = subprocess.run(
            ["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60, check=False
        )
    except FileNotFoundError:
        return 0
    return sum(line.startswith("GPU ") for line in listing.stdout.splitlines())
