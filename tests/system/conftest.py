"""Fixtures of the end-to-end tests. harness.py describes what `crosstalk` can do."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harness import ANY_MACHINE, PROGRAM, QUICK_START, ROOT, Crosstalk, gpu_count


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    found = gpu_count()
    for item in items:
        for marker, needed in (("gpu", 1), ("multi_gpu", 2)):
            if item.get_closest_marker(marker) and found < needed:
                item.add_marker(pytest.mark.skip(reason=f"needs {needed} GPU(s), found {found}"))


@contextmanager
def program_in(folder: Path, settings: dict[str, str]) -> Iterator[Crosstalk]:
    assert PROGRAM.is_file(), f"{PROGRAM} does not exist: build it, or name the program in CROSSTALK"
    # Launchers that start together race for a shared TMPDIR, and their sockets need a short path.
    with TemporaryDirectory() as scratch, closing(Crosstalk(folder, Path(scratch), settings)) as program:
        yield program


@pytest.fixture
def crosstalk(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Crosstalk]:
    """The program, working in tmp_path. What is still running when the test ends is killed."""
    quick = {} if request.node.get_closest_marker("multi_gpu") else QUICK_START
    with program_in(tmp_path, ANY_MACHINE | quick) as program:
        yield program


@pytest.fixture(scope="module")
def module_crosstalk(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Crosstalk]:
    """The same, for a module's fixture that measures once for several tests."""
    with program_in(tmp_path_factory.mktemp("module"), ANY_MACHINE | QUICK_START) as program:
        yield program


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request: pytest.FixtureRequest) -> str:
    """Runs a test on each back end: crosstalk.measure(..., backend=backend)."""
    return str(request.param)


@pytest.fixture(scope="session")
def shared() -> Path:
    """Third-party logs and scenarios that are kept beside the checkout."""
    for folder in (ROOT.parent / "shared", ROOT / "shared"):
        if folder.is_dir():
            return folder
    pytest.skip("there is no ../shared folder")
