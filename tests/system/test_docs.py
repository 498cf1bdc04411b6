"""The manual agrees with the program: its commands work as they are written, and its links lead somewhere.

Each command runs in a folder of its own, which holds the inputs that it names. A launcher line gets at most
four ranks, and a measurement gets the CPU device and a time limit.
"""

import os
import re
import shlex
import shutil
from itertools import pairwise, takewhile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import LAUNCHER, PROGRAM, ROOT, launcher_is_mpich

COMMAND = re.compile(r"(?P<launcher>(?:mpirun|mpiexec|srun) .*? )?(?:build/)?crosstalk (?P<words>.*)")
MAY_FIND = ("compare", "diagnose", "doctor")  # they exit with 1 for a finding
SCENARIO = """format = 1
[params]
size = "4MiB"
[[op]]
name = "sum"
kind = "all_reduce"
lane = "comm"
size = "$size"
"""
# The names that the manual gives its inputs, by what stands in for them.
INPUTS = {
    "4-ranks": ["results", "health", "step", "overlap", "today", "run-32", "nodes-4"],
    "3-ranks": ["run-16", "nodes-2"],
    "2-ranks": ["run-8", "nodes-1"],
    "scenario.toml": ["mine.toml", "step.toml"],
    "logs/sweep.log": ["all_reduce.log"],
    "logs": ["pairwise-logs"],
    "imported-0": ["before", "old-launches", "a1"],
    "imported-1": ["after", "new-launches", "b1"],
    "imported-2": ["a2"],
    "imported-3": ["b2"],
}
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def shown_commands():
    """Those of sh blocks, of indented blocks, and of the README's table of tasks."""
    for page in PAGES:
        text = page.read_text()
        blocks = re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        lines = "".join(blocks).replace("\\\n", "").splitlines()
        lines += re.findall(r"^    (\S.*)", text, re.MULTILINE)
        if page.name == "README.md":
            lines += re.findall(r"`(.*?)`", "".join(re.findall(r"^\| \[.*", text, re.MULTILINE)))
        for line in lines:
            if COMMAND.fullmatch(line):
                yield pytest.param(line, id=f"{page.name}: {' '.join(line.split())}")


@pytest.fixture(scope="module")
def inputs(module_crosstalk):
    folder = module_crosstalk.cwd
    (folder / "scenario.toml").write_text(SCENARIO)
    for ranks in (2, 3, 4):
        words = ("scenario.toml", "--backend", "cpu", "--iterations", 6, "-o", f"{ranks}-ranks")
        module_crosstalk("run", *words, ranks=ranks)
    log = module_crosstalk("coll", "all_reduce", "-b", "1K", "-e", "1K", "--backend", "cpu", ranks=2).stdout
    (folder / "logs").mkdir()
    for launch in range(4):
        (folder / "logs" / "sweep.log").write_text(f"launch {launch}\n{log}")
        module_crosstalk("import", "logs/sweep.log", "-o", f"imported-{launch}")
    return {name: folder / source for source, names in INPUTS.items() for name in names}


def provide(words, inputs, folder):
    """Copies in what the command reads. A bare word after `run`, `plan` or `list` is a shipped scenario."""
    for before, word in pairwise(words):
        source = inputs.get(word.rstrip("/"))
        if source is None or before in ("-o", "--output", ">"):
            continue
        if source.is_file():
            shutil.copy(source, folder / word)
        elif words[0] not in ("run", "plan", "list"):
            shutil.copytree(source, folder / word)


@pytest.mark.parametrize("line", list(shown_commands()))
def test_a_shown_command_works(crosstalk, inputs, tmp_path, line):
    for command in line.split(" && "):
        match = COMMAND.fullmatch(command)
        words = shlex.split(match["words"], comments=True)
        provide(words, inputs, tmp_path)
        words = list(takewhile(lambda word: word not in (">", "|"), words))
        if words[0] in ("run", "coll"):
            words += ["--time-limit", "200ms", *([] if "--backend" in words else ["--backend", "cpu"])]
        few = re.search(r" -n ([1-4]) ", match["launcher"] or "")
        launcher = [LAUNCHER, "-n", few[1] if few else 2] if match["launcher"] else []
        job = crosstalk.spawn(*launcher, PROGRAM, *words)
        result = job.wait(None)
        # On a busy machine the limit can come before the first point, and that is status 3.
        stopped_early = "stopped by --time-limit" in result.stderr and "0 points measured" in result.stderr
        fine = (0, 1) if words[0] in MAY_FIND or "--inject" in words else (0,)
        if any(word.endswith("=nccl") for word in words):  # the CPU device cannot measure any of it
            fine = (3,)
            assert "NCCL needs GPUs" in result.stdout or stopped_early, job.describe()
        assert result.returncode in fine or stopped_early, job.describe()


@pytest.mark.skipif(launcher_is_mpich(), reason="the loop has Open MPI's options")
def test_the_gates_loop_gives_each_side_its_launches(crosstalk, tmp_path):
    page = (ROOT / "docs/analysis.md").read_text()
    loop = re.search(r"^for launch in .*?(?=^```)", page, re.MULTILINE | re.DOTALL)[0]
    small = "via=mpi --set collective=all_reduce --set size=1K --backend cpu --iterations 6"
    script = loop.replace("-n 8", "-n 2").replace("via=nccl", small)
    path = f"{PROGRAM.parent}:{Path(shutil.which(LAUNCHER)).parent}:{os.environ['PATH']}"
    job = crosstalk.spawn("bash", "-ec", script, env={"PATH": path})
    assert job.wait(None).returncode in (0, 1), job.describe()
    for side in ("old", "new"):
        assert len(list(tmp_path.glob(f"{side}-launches/*/rank-00001.h5"))) == 5
    assert ElementTree.parse(tmp_path / "gate.xml").find(".//testcase") is not None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], file


def test_folders_include_only_what_the_architecture_allows():
    rows = r"^\| `((?:src/)?(\w+))` \|.*\|(.*)\|$"
    allowed = {}
    for folder, name, uses in re.findall(rows, (ROOT / "docs/architecture.md").read_text(), re.MULTILINE):
        allowed[name] = {name}.union(*(allowed[other] for other in re.findall(r"\w+", uses)))
        for file in (ROOT / folder).rglob("*.[ch]pp"):
            assert set(re.findall(r'#include "(\w+)/', file.read_text())) <= allowed[name], file
    assert set(allowed) == {"analysis", *(folder.name for folder in (ROOT / "src").iterdir())}
