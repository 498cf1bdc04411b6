"""`plan`, `list` and the command line itself."""

import re
import subprocess

import pytest

from harness import ROOT

SHIPPED = sorted(path.stem for path in (ROOT / "configs").rglob("*.toml"))


def test_every_command_has_help_with_an_example(crosstalk):
    commands = re.findall(r"^  (\w+) {2,}", crosstalk("--help").stdout, re.MULTILINE)
    assert {"plan", "list", "coll"} <= set(commands)
    for command in commands:
        text = crosstalk(command, "--help").stdout
        assert re.search(rf"Examples?:\n.*crosstalk {command}", text, re.DOTALL)
        assert crosstalk("help", command).stdout == text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Usage"),
        (["pln"], "did you mean 'plan'?"),
        (["plan"], "SCENARIO is required"),
        (["plan", "halo", "--rank", 2], "no option '--rank': did you mean '--ranks'?"),
        (["coll", "all_reduce", "-N", 1], "no option '-N'"),
        (["run", "halo", "-np", 2], "the launcher sets the number of ranks"),
        (["compare", "a", "b", "--tolerance", 5], "--tolerance: '5' is not a percentage"),
        (["list", "halo", "spin"], "'spin' is one word too many"),
        (["help", "pln"], "did you mean 'plan'?"),
        (["plan", "halo", "--set", "size=2.5"], "add a unit"),
        (["plan", "halo", "--ranks", 0], "not between 1 and"),
        (["plan", "halo", "--ranks", "2.5"], "not a whole number"),
        (["plan", "halo", "patterns"], "same name"),
        (["plan", "halo", "--set", "sise=1"], "did you mean 'size'?"),
        (["list", "allreduce"], "did you mean 'all_reduce'?"),
    ],
)
def test_bad_usage_has_status_2(crosstalk, words, message):
    result = crosstalk(*words, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_output_that_cannot_be_written_has_status_3(crosstalk):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = subprocess.run(
            [crosstalk.program, "--version"], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert result.returncode == 3
    assert b"No space left" in result.stderr


def test_the_reference_page_is_current(crosstalk):
    page = (ROOT / "docs" / "keys.md").read_text()
    assert crosstalk("list", "--markdown").stdout == page, "run: crosstalk list --markdown > docs/keys.md"


def test_list_shows_scenarios_kinds_and_keys(crosstalk):
    first_words = {line.split()[0] for line in crosstalk("list").stdout.splitlines() if line}
    assert {*SHIPPED, "all_reduce", "spin", "critical-path"} <= first_words
    assert re.search(r"^duration +required", crosstalk("list", "spin").stdout, re.MULTILINE)
    assert crosstalk("list", "patterns/halo").stdout == crosstalk("list", "halo").stdout
    assert len(crosstalk("list", "patterns").stdout.splitlines()) == 1 + len(
        [*ROOT.glob("configs/patterns/*")]
    )
    assert "[[op]]" not in crosstalk("list", "--keys", "overlap").stdout


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_shipped_scenario_has_a_plan(crosstalk, ranks):
    assert crosstalk("plan", *SHIPPED, "--ranks", ranks).stdout.count(f" at {ranks} rank") == len(SHIPPED)


def test_a_copy_saved_on_windows_has_the_same_plan(crosstalk, tmp_path):
    text = crosstalk("list", "halo").stdout
    assert text == (ROOT / "configs" / "patterns" / "halo.toml").read_text()
    (tmp_path / "halo.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert crosstalk("plan", "halo.toml").stdout == crosstalk("plan", "halo").stdout


def test_plan_shows_devices_edges_and_keys(crosstalk):
    text = crosstalk("plan", "pipeline", "--ranks", 3, "--set", "microbatches=2", "--set", "n=64").stdout
    assert "1 point at 3 ranks" in text
    assert re.search(r"^stage\.2 +gemm +compute +1-2 +activations\.1 +n=64$", text, re.MULTILINE)


def test_the_example_of_the_manual_has_a_plan(crosstalk, tmp_path):
    (tmp_path / "example.toml").write_text((ROOT / "docs" / "scenarios.md").read_text().split("```")[1][4:])
    assert "6 points at 16384 ranks" in crosstalk("plan", "example.toml", "--ranks", 16384).stdout


@pytest.mark.parametrize("command", [("plan",), ("run", "--backend", "cpu", "--set", "budget=0")])
def test_a_doubtful_list_of_sizes_is_taken_with_a_warning(crosstalk, command):
    result = crosstalk(*command, "demo", "--set", "size=8,1K")
    assert "size=8B" in result.stdout
    assert "size=1KiB" in result.stdout
    assert result.stderr.count("warning: --set size=8,1K: '8,1K' is read as two sizes") == 1
