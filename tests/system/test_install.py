"""An installed copy and the packages. scripts/test-install does the same from a clone that it then removes."""

import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT

BUILD = PROGRAM.parent
needs_build = pytest.mark.skipif(not (BUILD / "CPackConfig.cmake").exists(), reason="needs a CMake build")
SMALL_OVERLAP = ["overlap", "--iterations", 3, "--set", "size=64KiB", "--set", "load=memory"]
SMALL_OVERLAP += ["--set", "transport=mpi", "--set", "setting=default"]


@pytest.fixture(scope="module")
def packages(module_crosstalk):
    module_crosstalk.spawn("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "packages").wait()
    return module_crosstalk.cwd / "packages"


def check_copy(crosstalk, prefix):
    for file in ("crosstalk/configs/overlap.toml", "crosstalk/jobs", "bash-completion/completions/crosstalk"):
        assert (prefix / "share" / file).exists()
    crosstalk.program = prefix / "bin" / "crosstalk"
    # Where mount namespaces are allowed, an empty folder hides the checkout from the program.
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', ROOT]
    possible = crosstalk.spawn(*hide, "true").wait(status=None).returncode == 0
    inside = crosstalk.cwd.is_relative_to(ROOT)
    wrapper = hide if possible and not inside else []
    run = crosstalk.measure(*SMALL_OVERLAP, ranks=2, wrapper=wrapper)
    assert {row["status"] for row in crosstalk.summary(run, wrapper=wrapper)} == {"ok"}
    assert "<title>Crosstalk" in crosstalk("report", run, "-o", "-", wrapper=wrapper).stdout


@needs_build
def test_installed_copy(crosstalk):
    crosstalk.spawn("cmake", "--install", BUILD, "--prefix", "my prefix").wait()
    check_copy(crosstalk, crosstalk.cwd / "my prefix")


@needs_build
def test_tarball(crosstalk, packages):
    (tarball,) = packages.glob("*.tar.gz")
    with tarfile.open(tarball) as archive:
        top = archive.getnames()[0].split("/")[0]
    crosstalk.spawn("tar", "-xzf", tarball).wait()
    check_copy(crosstalk, crosstalk.cwd / top)


@needs_build
def test_debian_package(crosstalk, packages):
    if "DEB" not in re.search(r'CPACK_GENERATOR "(.*)"', (BUILD / "CPackConfig.cmake").read_text())[1]:
        pytest.skip("this build makes no Debian package")
    (package,) = packages.glob("*.deb")
    assert "libhdf5" in crosstalk.spawn("dpkg-deb", "--field", package, "Depends").wait().stdout
    crosstalk.spawn("dpkg-deb", "--extract", package, "root").wait()
    check_copy(crosstalk, crosstalk.cwd / "root" / "usr")


@needs_build
def test_the_compilers_library_is_found_without_its_module(crosstalk):
    path = re.search(r"RUNPATH.*\[(.*)\]", crosstalk.spawn("readelf", "-d", PROGRAM).wait().stdout)[1]
    assert any(Path(folder, "libstdc++.so.6").exists() for folder in path.split(":"))


def test_library_path_comes_first_and_the_current_folder_is_not_searched(crosstalk):
    def found(env):
        return dict(re.findall(r"(\S+) => (/\S+)", crosstalk.spawn("ldd", PROGRAM, env=env).wait().stdout))

    libraries = found({})
    name = next(name for name in libraries if name.startswith("libhdf5"))
    (crosstalk.cwd / name).symlink_to(libraries[name])
    assert found({"LD_LIBRARY_PATH": str(crosstalk.cwd)})[name] == str(crosstalk.cwd / name)
    searched = (
        crosstalk.spawn(PROGRAM, "--version", env={"LD_DEBUG": "libs", "LD_LIBRARY_PATH": ""}).wait().stderr
    )
    assert "trying file=/" in searched
    assert not re.search(r"trying file=[^/]", searched)


def test_version_names_the_commit_and_libraries(crosstalk):
    version = crosstalk("--version").stdout
    found = re.match(
        r"crosstalk \d+\.\d+\.\d+ \(commit (\w+)(-dirty)?\)\nBuilt with .*MPI \d.*HDF5 \d.*CUDA", version
    )
    assert found, version
    if (ROOT / ".git").exists() and shutil.which("git"):
        subprocess.run(["git", "-C", ROOT, "cat-file", "-e", found[1]], check=True, timeout=60)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rep", ["report"]),
        ("run --back", ["--backend"]),
        ("report --out", ["--output"]),
        ("run --backend c", ["cpu", "cuda"]),
        ("summary results --format ", ["answers", "csv", "json", "table"]),
        ("run overl", ["overlap", "overlap $(touch ran).toml"]),
        ("run -o overl", []),  # left to the shell, which offers files
    ],
)
def test_completion(crosstalk, line, expected):
    (crosstalk.cwd / "overlap $(touch ran).toml").touch()
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _crosstalk "$1" "${@: -1}" "${@: -2:1}"; for word in "${COMPREPLY[@]}"; do echo "$word"; done"""
    job = crosstalk.spawn(
        "bash", "-c", script, ROOT / "scripts" / "completion.bash", PROGRAM, *line.split(" ")
    )
    assert sorted(job.wait().stdout.splitlines()) == expected
    assert not (crosstalk.cwd / "ran").exists()
