"""`coll`, with inputs that have gone wrong for users of nccl-tests."""

import json
from operator import itemgetter
from statistics import mean, median

import h5py
import pytest

from rank_files import read_ranks

QUICK = ("--backend", "cpu", "--budget", "0", "-n", 2)


def table(result):
    rows = [line.split() for line in result.stdout.splitlines() if not line.startswith("#")]
    assert {len(row) for row in rows} == {13}
    return rows


@pytest.mark.parametrize(
    ("words", "env", "message"),
    [
        ("allreduce", {}, "did you mean 'all_reduce'?"),
        ("all_reduce -b 0 -f 2", {}, "-b: a sweep by a factor must start above 0"),
        ("all_reduce -b 1M -i 0", {}, "-i: the step must be above 0"),
        ("all_reduce -b 8 -e 128G", {}, "use -f 2"),
        ("all_reduce -b 64M", {}, "raise -e"),
        ("all_reduce -f 1.5", {}, "not a whole number"),
        ("all_reduce -J out.json", {}, "-J"),
        ("all_reduce -g 99", {}, "not between 1 and 64"),
        ("all_reduce -g 16 -t 8", {}, "128 GPUs"),
        ("all_reduce -d flaot", {}, "did you mean 'float'?"),
        ("all_reduce -o summ", {}, "did you mean 'sum'?"),
        ("all_reduce -o results", {}, "--output names the folder"),
        ("broadcast -r 1", {}, "no root 1"),
        ("all_reduce", {"NCCL_TESTS_SPLIT": "MOD0"}, "divides by zero"),
        ("all_reduce", {"NCCL_TESTS_SPLIT": "DIV0"}, "divides by zero"),
        ("all_reduce", {"NCCL_TESTS_SPLIT_MASK": "zz"}, "not a hexadecimal mask"),
        ("all_reduce", {"NCCL_TESTS_MIN_BW": "0,5"}, "decimal point"),
        ("alltoallv", {"NCCL_TESTS_ALLTOALLV_SPREAD": "0.5"}, "use --skew"),
        ("alltoallv", {"NCCL_TESTS_ALLTOALLV_MATRIX_SCALE": "2"}, "not supported"),
    ],
)
def test_bad_flags_are_usage_errors(crosstalk, tmp_path, words, env, message):
    result = crosstalk("coll", *words.split(), *QUICK, env=env, status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert not list(tmp_path.iterdir())


def test_steps_have_units_and_bandwidths_follow_from_times(crosstalk):
    flags = ("-b", "64K", "-e", "70K", "-i", "2K", "-m", 2, "-a", 3)
    rows = table(crosstalk("coll", "all_reduce_perf", *flags, *QUICK, ranks=3))
    assert [row[:5] for row in rows] == [
        [str(size), str(size // 4), "float", "sum", "-1"] for size in (65536, 67584, 69632, 71680)
    ]
    for row in rows:
        for time, algbw, busbw, wrong in (row[5:9], row[9:]):
            expected = int(row[0]) / float(time) / 1000
            assert float(algbw) == pytest.approx(expected, abs=0.006, rel=0.001)
            assert float(busbw) == pytest.approx(expected * 4 / 3, abs=0.006, rel=0.001)
            assert wrong == "0"


def test_sizes_round_to_sixteen_bytes_a_rank(crosstalk):
    result = crosstalk("coll", "alltoall", "-b", 32, "-e", "1M", "-f", 32768, *QUICK, ranks=3)
    empty, rounded = table(result)
    assert empty[:2] + empty[5:] == ["0", "0", *["N/A"] * 8]
    assert rounded[:2] + rounded[8:] == ["1048560", "87380", "0", *["N/A"] * 4]
    assert result.stdout.count("# N/A: ") >= 2


@pytest.mark.parametrize(("average", "combine"), [(0, itemgetter(0)), (1, mean), (2, min), (3, max)])
def test_ranks_that_take_no_part_are_in_no_average(crosstalk, tmp_path, backend, average, combine):
    sharing = ["--share-gpu"] if backend == "cuda" else []
    words = ("-b", "1M", "-e", "1M", "-r", 1, "-a", average, "-n", 2, "--budget", 0, "--output", "out")
    (row,) = table(crosstalk("coll", "pingpong", *words, "--backend", backend, *sharing, ranks=3))
    players = [rank["batches"].query("traced == 0").duration_ns for rank in read_ranks(tmp_path / "out")[1:]]
    expected_us = median(map(combine, zip(*players, strict=True))) / 2 / 1000
    assert float(row[5]) == pytest.approx(expected_us, rel=0.001)
    assert float(row[6]) == pytest.approx(2 * 1_048_576 / expected_us / 1000, abs=0.006, rel=0.001)


def test_a_matrix_has_the_bandwidth_of_its_busiest_rank(crosstalk, tmp_path):
    (tmp_path / "matrix").write_text("0 1K 0\n0 0 4M\n0 0 0\n")
    env = {"NCCL_TESTS_ALLTOALLV_MATRIX_FILE": "matrix"}
    (row,) = table(crosstalk("coll", "alltoallv", *QUICK, ranks=3, env=env))
    expected = 4_194_304 / float(row[5]) / 1000
    assert row[0] == "4194304"
    assert float(row[6]) == pytest.approx(expected, abs=0.006, rel=0.001)
    assert float(row[7]) == pytest.approx(expected * 2 / 3, abs=0.006, rel=0.001)


def test_a_stopped_sweep_is_not_told_to_resume(crosstalk):
    words = ("coll", "all_reduce", "-b", 8, "-e", "1K", "-i", 8, "--backend", "cpu", "--time-limit", "300ms")
    said = crosstalk(*words, status=None).stderr
    assert "stopped by --time-limit" in said
    assert "--resume" not in said


def test_one_rank_has_no_bus_bandwidth(crosstalk):
    result = crosstalk("coll", "all_reduce", "-b", "1M", "-e", "1M", "-c", 0, *QUICK)
    (row,) = table(result)
    assert row[7:9] + row[10:] == ["N/A"] * 5
    assert "one rank communicates nothing" in result.stdout


def test_all_sweeps_roots_and_reductions(crosstalk):
    flags = ("-b", 64, "-e", 64, "-r", "all", "-o", "all", "-d", "Half", "-z", 1)
    rows = table(crosstalk("coll", "reduce", *flags, *QUICK, ranks=2))
    reductions = ("sum", "prod", "max", "min", "avg", "mulsum")
    assert [row[2:5] for row in rows] == [["half", name, root] for name in reductions for root in "01"]
    assert {row[8] for row in rows} | {row[12] for row in rows} == {"0"}


def test_the_mask_wins_over_the_split(crosstalk, tmp_path):
    env = {"NCCL_TESTS_SPLIT": "DIV 4", "NCCL_TESTS_SPLIT_MASK": "0x1"}
    result = crosstalk(
        "coll", "all_gather", "-b", 1024, "-e", 1024, *QUICK, "--output", "out", ranks=4, env=env
    )
    assert table(result)[0][:2] == ["1024", "128"]
    assert [line.split()[4] for line in result.stdout.splitlines() if " Rank " in line] == list("0101")
    assert {row["group"] for row in crosstalk.summary(tmp_path / "out")} == {0, 1}


@pytest.mark.parametrize(("threads", "gpus"), [(1, 4), (2, 2), (4, 1)])
def test_devices_of_one_process_give_right_data(crosstalk, tmp_path, threads, gpus):
    words = ("-b", 1024, "-e", 1024, "-t", threads, "-g", gpus, "--via", "p2p", "--output", "out")
    (row,) = table(crosstalk("coll", "hypercube", *words, *QUICK))
    assert (row[1], row[8], row[12]) == ("64", "0", "0")
    with h5py.File(tmp_path / "out" / "rank-00000.h5") as trace:
        assert set(trace["threads/thread"]) == set(range(threads))


def test_a_matrix_file_reaches_the_trace(crosstalk, tmp_path):
    (tmp_path / 'a "b".txt').write_bytes(b"0 1024\r\n4096 0\r\n")
    env = {"NCCL_TESTS_ALLTOALLV_MATRIX_FILE": 'a "b".txt'}
    (row,) = table(crosstalk("coll", "alltoallv", *QUICK, "--output", "out", ranks=2, env=env))
    assert (row[0], row[8]) == ("4096", "0")
    with h5py.File(tmp_path / "out" / "rank-00000.h5") as trace:
        assert b"[[0,1024],[4096,0]]" in trace["ops/args"][0]


def test_wrong_data_and_low_bandwidth_are_findings(crosstalk):
    words = ("coll", "all_reduce", "-b", 1024, "-e", 1024, *QUICK)
    result = crosstalk(*words, "--inject", "corrupt:1", ranks=2, status=1)
    assert float(table(result)[0][8]) > 0
    assert "Out of bounds values : 2 FAILED" in result.stdout
    result = crosstalk(*words, ranks=2, env={"NCCL_TESTS_MIN_BW": "1e6"}, status=1)
    assert "0 OK" in result.stdout
    assert "FAILED" in result.stdout


def test_the_table_imports_as_a_log_of_nccl_tests(crosstalk, tmp_path):
    result = crosstalk("coll", "all_gather", "-b", "4K", "-e", "1M", "-f", 256, *QUICK, ranks=2)
    (tmp_path / "sweep.log").write_text(result.stdout)
    crosstalk("import", "sweep.log", "-o", "imported")
    times = [row["time_us"] for row in crosstalk.summary(tmp_path / "imported") if row["status"] == "ok"]
    printed = [float(row[column]) for row in table(result) for column in (5, 9)]
    assert times == pytest.approx(printed, rel=0.001)


@pytest.mark.parametrize("options", ["-m 4", "-z 1", "-m 3 -z 1"])
def test_a_run_and_its_own_log_give_the_same_analysis(crosstalk, tmp_path, options):
    flags = ("-b", "1K", "-e", "4M", "-f", 8, "-a", 3, *options.split(), "--output", "run")
    (tmp_path / "sweep.log").write_text(crosstalk("coll", "all_reduce", *flags, *QUICK, ranks=2).stdout)
    crosstalk("import", "sweep.log", "-o", "log")
    points = json.loads(crosstalk("compare", "log", "run", "--format", "json").stdout)["points"]
    assert [point["change"] for point in points] == pytest.approx([0] * 10, abs=0.01)
    assert {row["via"] for row in crosstalk.summary(tmp_path / "log")} == {"mpi"}

    def fitted_times(folder):
        fits = json.loads(crosstalk("scaling", folder, "--format", "json").stdout)["fits"]
        return [size["time_us"] for fit in fits for size in fit["sizes"]]

    assert len(fitted_times("run")) == 10
    assert fitted_times("run") == pytest.approx(fitted_times("log"), rel=0.01)


def test_a_skewed_run_is_the_partner_of_its_own_log(crosstalk, tmp_path):
    flags = ("--skew", "50%", "-b", "4K", "-e", "4K", "-a", 3, "--output", "run")
    (tmp_path / "skew.log").write_text(crosstalk("coll", "alltoallv", *flags, *QUICK, ranks=2).stdout)
    crosstalk("import", "skew.log", "-o", "log")
    points = json.loads(crosstalk("compare", "log", "run", "--format", "json").stdout)["points"]
    assert points[0]["change"] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(("split", "ranks", "gpus"), [("AND 1", 4, 1), ("OR 1", 3, 1), ("DIV 1", 2, 2)])
def test_a_split_run_is_the_partner_of_its_own_log(crosstalk, tmp_path, split, ranks, gpus):
    words = ("coll", "all_gather", "-b", "4K", "-e", "4K", "-g", gpus, "--output", "run", *QUICK)
    (tmp_path / "split.log").write_text(
        crosstalk(*words, ranks=ranks, env={"NCCL_TESTS_SPLIT": split}).stdout
    )
    crosstalk("import", "split.log", "-o", "log")
    points = json.loads(crosstalk("compare", "log", "run", "--format", "json", status=None).stdout)["points"]
    assert [point["change"] is not None for point in points] == [True, True]


def test_even_shares_are_not_the_work_of_nccl_tests_weighted_ones(crosstalk, tmp_path):
    table = crosstalk("coll", "alltoallv", "-b", "4K", "-e", "4K", "--output", "run", *QUICK, ranks=2).stdout
    (tmp_path / "peer.log").write_text("".join(line for line in table.splitlines(True) if "skew" not in line))
    crosstalk("import", "peer.log", "-o", "log")
    assert "NCCL_TESTS_ALLTOALLV_SPREAD=0" in crosstalk("compare", "log", "run", status=2).stderr


def test_a_launch_without_mpi_is_refused(crosstalk):
    result = crosstalk("coll", "all_reduce", *QUICK, env={"NCCL_TESTS_COMM_NRANKS": "2"}, status=2)
    assert "needs MPI" in result.stderr


def test_analysis_tells_runs_with_other_options_apart(crosstalk):
    flags = ("coll", "all_gather", "-b", "1K", "-e", "1K", *QUICK)
    crosstalk(*flags, "--output", "plain", ranks=2)
    crosstalk(*flags, "-m", 4, "-z", 1, "--output", "other", ranks=2)
    assert "time of 4 calls" in crosstalk("summary", "other").stdout
    crosstalk("export", "other", "-o", "other.json")
    assert '"bytes":1024,"calls":4' in (crosstalk.cwd / "other.json").read_text()
    changes = "pacing=joined -> pacing=isolated; aggregate=1 -> aggregate=4; other bytes"
    assert changes in crosstalk("compare", "plain", "other", status=None).stdout
    for name, options, env in [
        ("blocking", ["-z", 1], {}),
        ("devices", ["-g", 2], {}),
        ("split", [], {"NCCL_TESTS_SPLIT": "mod2"}),
    ]:
        crosstalk(*flags, *options, "--output", name, ranks=4, env=env)
        result = crosstalk("scaling", "plain", name, status=None)
        assert "share no curve" in result.stdout + result.stderr, name


@pytest.mark.parametrize("ranks", [1, 3])
def test_what_was_not_measured_imports_as_unsupported(crosstalk, tmp_path, ranks):
    result = crosstalk("coll", "alltoall", "-b", 32, "-e", "1M", "-f", 32768, *QUICK, ranks=ranks)
    (tmp_path / "sweep.log").write_text(result.stdout)
    crosstalk("import", "sweep.log", "-o", "imported")
    printed = [row[column] for row in table(result) for column in (5, 9)]
    statuses = [row["status"] for row in crosstalk.summary(tmp_path / "imported")]
    assert set(statuses) == {"ok", "unsupported"}
    assert statuses == ["unsupported" if time == "N/A" else "ok" for time in printed]
