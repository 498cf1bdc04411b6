"""import, compare, scaling and export, as a user runs them."""

import csv
import io
import itertools
import json
import re
from xml.etree import ElementTree

import h5py
import pytest

ROW = re.compile(r"(?:^|\s)(\d+) +\d+ +(?:float|double) .*?((?: +\S+){8}) *$")


def log_text(ranks=2, slowdown=1.0, host="node"):
    lines = ["# Collective test starting: all_reduce_perf"]
    lines += [f"#  Rank {r} Group 0 Pid 1 on {host}{r} device 0 [0x00] GPU" for r in range(ranks)]
    lines.append("#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong")
    for size in (1024, 32768, 2**20, 2**25):
        time = slowdown * (10 * ranks + size / 1e4)
        algbw = size / time / 1e3
        half = f"{time:.2f} {algbw:.2f} {algbw * 2 * (ranks - 1) / ranks:.2f} 0"
        lines.append(f"  {size} {size // 4} float sum -1 {half} {half}")
    return "\n".join([*lines, "# Out of bounds values : 0 OK", ""])


def imported(crosstalk, name, text):
    (crosstalk.cwd / f"{name}.log").write_bytes(text.encode())
    crosstalk("import", f"{name}.log", "-o", name)
    return name


def test_every_real_log_keeps_its_figures(crosstalk, shared):
    logs = sorted((shared / "data" / "nccl-tests").iterdir())
    crosstalk("import", *logs, "-o", "run", "--collective", "all_reduce")
    rows = crosstalk.summary("run")
    failed = {}
    for log in logs:
        printed = []
        for match in filter(None, map(ROW.search, log.read_text().splitlines())):
            words = match[2].split()
            printed += [(int(match[1]), *words[:3]), (int(match[1]), *words[4:7])]
        own = [row for row in rows if log.name in str(row["params"])]
        failed[log.name] = sum(row["status"] != "ok" for row in own)
        sized = [row for row in own if "size" in str(row["params"])]
        assert len(sized) == len(printed), log.name
        for row, (size, time, algbw, busbw) in zip(sized, printed, strict=True):
            assert (row["bytes"] or 0) == size
            if row["status"] == "ok":
                assert row["time_us"] == pytest.approx(float(time), rel=0.05 if "e" in time else 1e-9)
                assert round(row["algbw_GBps"] or 0, 2) == float(algbw)
                assert round(row["busbw_GBps"] or 0, 2) == float(busbw)
    assert {name: count for name, count in failed.items() if count} == {
        "pair_failed_no_rows_005-016.log": 1,
        "pair_failed_second_test_002-008.log": 1,
        "v100_12g_old_FAILED.log": 4,
    }


def test_a_lost_network_hook_is_a_regression(crosstalk, shared):
    for name in ("good", "no_cxi_hook"):
        crosstalk("import", shared / "data" / "nccl-tests" / f"gh200_2n_{name}.log", "-o", name)
    assert "Regression" in crosstalk("compare", "good", "no_cxi_hook", status=1).stdout
    assert "faster" in crosstalk("compare", "no_cxi_hook", "good").stdout


def test_a_log_saved_on_windows_gives_the_same_run(crosstalk):
    clean = imported(crosstalk, "clean", log_text())
    saved = imported(crosstalk, "mon dépôt", "\ufeff" + log_text().replace("\n", "\r\n\r\n"))
    assert crosstalk.summary(saved) == crosstalk.summary(clean)
    with h5py.File(crosstalk.cwd / saved / "rank-00001.h5") as trace:
        assert len(trace["batches/duration_ns"]) == 8
        assert len(trace["events/op"]) == 0


def test_bad_logs_exit_2_and_leave_nothing(crosstalk, tmp_path):
    (tmp_path / "comma.log").write_text(log_text().replace("20.10", "20,10"))
    assert "comma.log:5" in crosstalk("import", "comma.log", "-o", "run", status=2).stderr
    with (tmp_path / "huge.log").open("wb") as huge:
        huge.truncate(2**31)
    assert "limit" in crosstalk("import", "huge.log", "-o", "run", status=2).stderr
    assert "absent.log" in crosstalk("import", "absent.log", "-o", "run", status=2).stderr
    assert not (tmp_path / "run").exists()


def test_the_gate_and_its_junit(crosstalk, tmp_path):
    base = imported(crosstalk, "base", log_text())
    slow = imported(crosstalk, "slow", log_text(slowdown=1.2, host="<&\x02>"))
    crosstalk("compare", base, slow, "--junit", "gate.xml", status=1)
    suite = ElementTree.parse(tmp_path / "gate.xml").find("testsuite")
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) == 8
    assert "<& >0" in suite.findtext("system-out")
    result = crosstalk("compare", "--base", base, "--new", slow, "--tolerance", "30%", "--format", "json")
    assert {point["verdict"] for point in json.loads(result.stdout)["points"]} == {"same"}
    crosstalk("compare", base, slow, "--tolerance", "2,5%", status=2)
    crosstalk("compare", base, imported(crosstalk, "wide", log_text(ranks=4)), status=2)


def test_names_of_logs_are_no_formulas(crosstalk, tmp_path):
    for name in ("=1+1.log", "b.log"):
        (tmp_path / name).write_text(log_text().replace("all_reduce_perf", "x_perf"))
    crosstalk("import", "=1+1.log", "b.log", "-o", "run")
    cells = [
        cell
        for row in csv.reader(io.StringIO(crosstalk("summary", "run", "--format", "csv").stdout))
        for cell in row
    ]
    assert any("=1+1.log" in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


def test_scaling_of_logs(crosstalk):
    runs = [imported(crosstalk, f"n{ranks}", log_text(ranks)) for ranks in (2, 4, 8)]
    study = json.loads(crosstalk("scaling", *runs, "--predict", "32", "--format", "json").stdout)
    last = study["curves"][0]["steps"][-1]
    assert (last["ranks"], last["predicted"]) == (32, True)
    assert last["time_us"] == pytest.approx(320.1, rel=0.01)
    assert [round(fit["latency_us"]) for fit in study["fits"]] == [20, 20, 40, 40, 80, 80]
    assert "no timeline" in crosstalk("export", runs[0], "-o", "t.json", status=2).stderr


def test_logs_of_other_gpus_share_no_curve(crosstalk, tmp_path):
    (tmp_path / "logs").mkdir()
    for model, ranks in (("H100", 2), ("H100", 4), ("T4", 2), ("T4", 8)):
        text = log_text(ranks, slowdown=len(model), host=model).replace("] GPU", f"] {model}")
        (tmp_path / "logs" / f"{model}-{ranks}.log").write_text(text)
    crosstalk("import", "logs", "-o", "run")
    study = json.loads(crosstalk("scaling", "run", "--format", "json").stdout)
    curves = {(curve["setup"], *(step["ranks"] for step in curve["steps"])) for curve in study["curves"]}
    assert curves == {("H100", 2, 4), ("T4", 2, 8)}
    assert {(fit["setup"], round(fit["latency_us"])) for fit in study["fits"] if fit["ranks"] == 2} == {
        ("H100", 80),
        ("T4", 40),
    }
    assert "same run" in crosstalk("scaling", "run", "run", status=2).stderr


def test_export_of_a_run(crosstalk, tmp_path):
    run = crosstalk.measure("demo", "--iterations", 3, ranks=2)
    crosstalk("export", run, "-o", "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    for rank in range(2):
        with h5py.File(run / f"rank-{rank:05}.h5") as trace:
            durations = sorted(trace["events/duration_ns"][:])
        ops = [e for e in events if e["pid"] == rank + 1 and "duration_ns" in e.get("args", {})]
        assert sorted(op["args"]["duration_ns"] for op in ops) == durations
    assert min(event["ts"] for event in events if "ts" in event) >= 0

    assert "replaced" in crosstalk("export", run, "--ranks", 1, "--point", 0, "-o", "t.json").stderr
    assert {event["pid"] for event in json.loads((tmp_path / "t.json").read_text())["traceEvents"]} == {2}
    (tmp_path / "notes.json").write_text("{}")
    for precious in (run / "rank-00000.h5", tmp_path / "notes.json", tmp_path / "t.json"):
        before = precious.read_bytes()
        crosstalk(
            "export", run, "--from", "9h" if precious.name == "t.json" else "0", "-o", precious, status=2
        )
        assert precious.read_bytes() == before
    assert not list(tmp_path.glob(".*part"))


def test_logs_with_other_flags_are_not_launches_of_one_test(crosstalk):
    for side, slowdown in (("before", 1.0), ("after", 1.5)):
        (crosstalk.cwd / f"{side}-logs").mkdir()
        unaligned = log_text(slowdown=slowdown).replace("_perf\n", "_perf\n# nThread 1 unalign: 1\n")
        (crosstalk.cwd / f"{side}-logs/plain.log").write_text(log_text())
        (crosstalk.cwd / f"{side}-logs/unaligned.log").write_text(unaligned)
        crosstalk("import", f"{side}-logs", "-o", side)
    result = crosstalk("compare", "before", "after", "--format", "json", status=1)
    points = json.loads(result.stdout)["points"]
    assert [point["change"] for point in points] == pytest.approx([0] * 8 + [0.5] * 8, abs=0.001)
    one, other = imported(crosstalk, "one", log_text()), imported(crosstalk, "other", unaligned)
    assert "new log has -u1" in crosstalk("compare", one, other, status=1).stdout


def test_logs_keep_their_partners_by_host_when_a_flag_changes(crosstalk):
    for side, unalign in (("before", 0), ("after", 1)):
        (crosstalk.cwd / f"{side}-logs").mkdir()
        for host in "ab":
            text = log_text(host=host).replace("_perf\n", f"_perf\n# nThread 1 unalign: {unalign}\n")
            (crosstalk.cwd / f"{side}-logs/{host}.log").write_text(text)
        crosstalk("import", f"{side}-logs", "-o", side)
    assert crosstalk("compare", "before", "after").stdout.count("new log has -u1") == 16


def test_alltoallv_with_another_spread_is_other_work(crosstalk):
    half = {"time": 10.0, "alg_bw": 0.4096, "bus_bw": 0.2048}
    row = {"size": 4096, "count": 512, "type": "float", "out_of_place": half}
    for spread in ("0.25", "1"):
        log = {"args": ["alltoallv_perf"], "env": [f"NCCL_TESTS_ALLTOALLV_SPREAD={spread}"], "results": [row]}
        imported(crosstalk, f"s{spread}", json.dumps(log | {"out_of_bounds": {"count": 0}}))
    assert "different work" in crosstalk("compare", "s0.25", "s1", status=2).stderr


def test_a_log_of_the_first_process_alone_scales_but_accuses_nobody(crosstalk):
    texts = {ranks: re.sub(r"#  Rank [1-9].*\n", "", log_text(ranks)) for ranks in (2, 4, 8)}
    runs = [imported(crosstalk, f"n{ranks}", text) for ranks, text in texts.items()]
    result = json.loads(crosstalk("scaling", *runs, "--format", "json").stdout)
    assert {(fit["ranks"], fit["hosts"]) for fit in result["fits"]} == {(2, None), (4, None), (8, None)}
    assert len(result["curves"]) == 8
    assert "do not name all their hosts" in crosstalk("diagnose", "n8").stdout


def on_gpus(addresses, slowdown=1.0, hosts="aa"):
    """As CUDA_VISIBLE_DEVICES makes it: the device numbers do not tell which GPUs ran."""
    gpus = [
        f"#  Rank {r} Group 0 Pid 1 on {hosts[r]} device {hosts[:r].count(hosts[r])} [0x0{address}] GPU\n"
        for r, address in enumerate(addresses)
    ]
    return re.sub(r"(#  Rank.*\n)+", "".join(gpus), log_text(slowdown=slowdown))


def verdicts_by_log(crosstalk, before, after, status):
    for side, logs in (("before", before), ("after", after)):
        (crosstalk.cwd / f"{side}-logs").mkdir()
        for number, text in enumerate(logs):
            (crosstalk.cwd / f"{side}-logs/{number}").write_text(text)
        crosstalk("import", f"{side}-logs", "-o", side)
    result = crosstalk("compare", "before", "after", "--format", "json", status=status)
    return {(point["point"].split()[0], point["verdict"]) for point in json.loads(result.stdout)["points"]}


@pytest.mark.parametrize("hosts", ["aa", "ab"])
def test_a_sweep_over_gpus_is_compared_pair_by_pair(crosstalk, hosts):
    before = [on_gpus(pair, hosts=hosts) for pair in ("01", "02", "12", "13")]
    after = [*before[:2], on_gpus("12", 1.5, hosts), before[3]]
    verdicts = verdicts_by_log(crosstalk, before, after, status=1)
    assert verdicts == {("log=0", "same"), ("log=1", "same"), ("log=2", "slower"), ("log=3", "same")}


def test_a_sweep_is_known_in_either_form_of_address_and_without_one_log(crosstalk):
    pairs = ("01", "02", "03", "12", "13")
    before = [on_gpus(pair) for pair in pairs]
    after = [on_gpus(pair, 1.5 if pair == "02" else 1) for pair in pairs[:-1]]
    after = [re.sub(r"\[0x(..)\]", r"[0000:\1:00]", text) for text in after]
    assert verdicts_by_log(crosstalk, before, after, status=1) == {
        *((f"log={number}", "same") for number in (0, 2, 3)),
        ("log=1", "slower"),
        ("log=4", "only in base"),
    }


@pytest.mark.parametrize("placed", ["01 01 23 45 67", "01 23 23 23 23", "01 01 01 01 01", "67 89 89 ab ab"])
def test_launches_that_a_scheduler_placed_stay_one_point(crosstalk, placed):
    before = [on_gpus(pair) for pair in ("01", "23", "45", "67", "67")]
    after = [on_gpus(pair, 1.5) for pair in placed.split()]
    assert verdicts_by_log(crosstalk, before, after, status=1) == {("log=0", "slower")}
    assert "count as launches" in crosstalk("compare", "before", "after", status=1).stdout


def test_json_tells_the_further_gpus_of_a_process_by_its_environment(crosstalk):
    def log(visible, time):
        device = {"hostname": "a", "group": 0, "device": 0, "device_hex": "0000:1b:00"}
        half = {"time": time, "alg_bw": 4.096 / time, "bus_bw": 4.096 / time}
        return json.dumps(
            {
                "args": ["all_reduce_perf"],
                "env": [f"CUDA_VISIBLE_DEVICES={visible}"],
                "config": {"nthreads": 1, "ngpus": 2, "devices": [device]},
                "results": [{"size": 4096, "count": 1024, "type": "float", "out_of_place": half}],
                "out_of_bounds": {"count": 0},
            }
        )

    before, after = [log("0,1", 10), log("0,2", 10)], [log("0,1", 10), log("0,2", 15)]
    assert verdicts_by_log(crosstalk, before, after, status=1) == {("log=0", "same"), ("log=1", "slower")}


def test_the_same_flags_count_for_more_than_the_same_gpus(crosstalk):
    def unaligned(pair):
        return on_gpus(pair, 1.4).replace("_perf\n", "_perf\n# nThread 1 unalign: 1\n")

    before, after = [on_gpus("01"), unaligned("23")], [on_gpus("23"), unaligned("01")]
    assert verdicts_by_log(crosstalk, before, after, status=0) == {("log=0", "same"), ("log=1", "same")}


def test_each_pair_of_gpus_dies_by_itself(crosstalk):
    def dead(pair):
        return on_gpus(pair).partition("#  size")[0]

    before = [dead("01"), on_gpus("02"), dead("03"), on_gpus("12")]
    after = [dead("01"), dead("02"), on_gpus("03", 2), on_gpus("12")]
    assert verdicts_by_log(crosstalk, before, after, status=1) == {
        ("log=0", "fails"),
        ("log=1", "only in base"),
        ("log=1", "now fails"),
        ("log=2", "only in base"),
        ("log=2", "only in new"),
        ("log=3", "same"),
    }


def test_each_file_of_a_large_import_holds_its_own_tests(crosstalk):
    pairs = list(itertools.combinations("abcdefghijklmnopqrstuvwx", 2))  # enough to be written in threads
    imported(crosstalk, "run", "".join(on_gpus("00", 1 + n, pair) for n, pair in enumerate(pairs)))
    files = sorted((crosstalk.cwd / "run").glob("rank-*.h5"))
    assert len(files) == 24
    for path, host in zip(files, "abcdefghijklmnopqrstuvwx", strict=True):
        with h5py.File(path) as trace:
            means = trace["batches/duration_ns"][::8] / trace["batches/iterations"][::8]
        expected = [(1 + n) * 20_102.4 for n, pair in enumerate(pairs) if host in pair]
        assert list(means) == pytest.approx(expected, abs=5.1)


def split_log(group_of, slowdown=1.0):
    """Two groups of two ranks, on two hosts of two GPUs."""
    gpus = [
        f"#  Rank {r} Group {group_of(r)} Pid 1 on n{r // 2} device {r % 2} [0x00] GPU\n" for r in range(4)
    ]
    return re.sub(r"(#  Rank.*\n)+", "".join(gpus), log_text(slowdown=slowdown))


def test_tests_with_other_splits_are_not_launches_of_one(crosstalk):
    node = split_log(lambda rank: rank // 2)
    for side, slowdown in (("before", 5), ("after", 10)):
        imported(crosstalk, side, node + split_log(lambda rank: rank % 2, slowdown))
    points = json.loads(crosstalk("compare", "before", "after", "--format", "json", status=1).stdout)[
        "points"
    ]
    assert [point["change"] for point in points] == pytest.approx([0] * 8 + [1] * 8, abs=0.001)
    imported(crosstalk, "node", node)
    imported(crosstalk, "rail", split_log(lambda rank: rank % 2))
    assert "share no point" in crosstalk("compare", "node", "rail", status=2).stderr
    assert (
        "share no point"
        in crosstalk("compare", "node", imported(crosstalk, "whole", log_text()), status=2).stderr
    )
    assert "each stayed on their own host" in crosstalk("diagnose", "node").stdout
    assert "each stayed on their own host" not in crosstalk("diagnose", "rail").stdout


@pytest.mark.parametrize(("ending", "suspects"), [("n4: Test CUDA failure util.cu:1 'x'\n", "n4"), ("", "")])
def test_a_test_that_lists_no_gpu_accuses_only_the_host_of_its_error(crosstalk, ending, suspects):
    imported(crosstalk, "dead", "# Collective test starting: all_reduce_perf\n" + ending)
    result = crosstalk("diagnose", "dead", "--format", "json", status=1)
    assert json.loads(result.stdout)["suspect_hosts"] == suspects


def test_scaling_names_the_versions_within_one_import(crosstalk):
    texts = [
        f"# nccl-tests version 2.22.0 nccl-library={code}\n{log_text(ranks)}"
        for ranks, code in ((2, 22105), (4, 22807))
    ]
    assert (
        "versions.nccl (2.21.5, 2.28.7)"
        in crosstalk("scaling", imported(crosstalk, "two", "".join(texts))).stdout
    )
    assert "versions.nccl" not in crosstalk("scaling", imported(crosstalk, "one", texts[0])).stdout
