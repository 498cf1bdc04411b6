"""The report, as a browser shows it."""

import json
import re
from contextlib import closing

import pytest

from browser import CHROMIUM, Browser

HOSTILE = "</script><img src=x onerror=alert(1)><a href='http://localhost/'>%{x}&amp;</a>"
SCENARIO = f"""
format = 1
title = {json.dumps(HOSTILE)}
isolate = true
[params]
size = ["4KiB", "64KiB", "256KiB"]
[cases.case]
{json.dumps(HOSTILE)} = {{}}
plain = {{}}
[measure]
budget = "10ms"
[[op]]
name = "work"
kind = "spin"
lane = "compute"
duration = "100us"
[[op]]
name = "sum"
kind = "all_reduce"
lane = "comm"
size = "$size"
[[verdict]]
kind = "overlap"
"""
TEXT = "document.querySelector('main').innerText"
DRAWN = "[...document.querySelectorAll('figure')].filter(f => f.querySelector('.main-svg')).map(f => f.querySelector('h3').textContent)"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with closing(Browser(tmp_path_factory.mktemp("profile"), height=6000)) as browser:
        yield browser


@pytest.fixture(scope="module")
def runs(module_crosstalk):
    (module_crosstalk.cwd / "step.toml").write_text(SCENARIO)
    return [module_crosstalk.measure("step.toml", "--iterations", 12, ranks=ranks) for ranks in (1, 2)]


@pytest.fixture(scope="module")
def page(module_crosstalk, runs):
    module_crosstalk("report", *runs, "-o", "report.html")
    return module_crosstalk.cwd / "report.html"


def without_plotly(html):
    """What a build without Plotly.js writes."""
    return re.sub(r'(?s)(<script id="plotly">).*?(</script>)', r"\1\2", html)


def document_of(html):
    return json.loads(re.search(r'id="data">(.*?)</script>', html)[1])


def test_figures_are_those_of_the_summary(module_crosstalk, runs, page):
    points = document_of(page.read_text())["runs"][1]["scenarios"][0]["points"]
    shown = [row for point in points for row in point["rows"]]
    expected = module_crosstalk.summary(runs[1])
    assert len(shown) == len(expected) == 12
    for row, wanted in zip(shown, expected, strict=True):
        assert row["op"] == wanted["op"]
        assert row["time"][0] == pytest.approx(wanted["time_us"], rel=1e-3)
        assert row.get("busbw") == pytest.approx(wanted["busbw_GBps"], rel=1e-3)


def test_every_chart_draws_offline_and_names_stay_text(browser, page):
    if without_plotly(page.read_text()) == page.read_text():
        pytest.skip("built without Plotly.js")
    # Only a GPU records which SMs a kernel held.
    held = '"occupancy":{"rank":0,"ops":["work"],"bars":[[0,0,0,100],[1,0,2,98]],"omitted":0}'
    occupied = page.with_name("occupied.html")
    occupied.write_text(page.read_text().replace('"occupancy":null', held))
    browser.open(occupied)
    assert browser.evaluate("document.querySelector('h1').textContent") == HOSTILE
    assert browser.evaluate("document.querySelector('h2').textContent") == "Verdicts"
    assert "CPU back end" in browser.evaluate(TEXT)
    assert set(browser.evaluate(DRAWN)) >= {
        "Efficiency",
        "Bus bandwidth against size",
        "Latency against size",
        "Overlap",
        "A typical iteration",
        "The slowest iteration",
        "SM occupancy",
        "sum: tail",
        "sum: distribution",
        "sum: ranks by iterations",
    }
    ticks = browser.evaluate("[...document.querySelectorAll('.ytick text')].map(tick => tick.textContent)")
    assert any("</script><img src=x" in tick for tick in ticks)

    # Use every control; the last one changes to the other run.
    browser.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for selector in (".explorer select", "#scenario-0 select", "nav select"):
        browser.evaluate(
            f"{{ const s = document.querySelector('{selector}'); s.selectedIndex = s.selectedIndex ? 0 : 1;"
            "s.dispatchEvent(new Event('change')); }"
        )
        browser.settle()
    assert "1 rank on 1 host" in browser.evaluate(TEXT)
    assert browser.evaluate("document.querySelectorAll('main img, svg a').length") == 0
    assert browser.problems == []


def test_the_latency_chart_has_the_time_of_one_call(browser, page, crosstalk):
    if without_plotly(page.read_text()) == page.read_text():
        pytest.skip("built without Plotly.js")
    flags = ("-b", "1K", "-e", "4K", "-f", 4, "-m", 8, "-n", 2, "--budget", 0, "--backend", "cpu")
    crosstalk("coll", "all_reduce", *flags, "--output", "run", ranks=2)
    crosstalk("report", "run", "-o", "run.html")
    browser.open(crosstalk.cwd / "run.html")
    drawn = browser.evaluate(
        "[...document.querySelectorAll('figure')].find(f => f.innerText.includes('Latency against size'))"
        ".querySelector('.js-plotly-plot').data.flatMap(line => line.y)"
    )
    expected = [row["time_us"] / 8 for row in crosstalk.summary(crosstalk.cwd / "run")]
    assert sorted(drawn) == pytest.approx(sorted(expected), rel=1e-3)


def test_a_narrow_distribution_keeps_its_samples_in_bars_that_show(browser, page):
    browser.open(page)
    bars = "barsOf({{from: 10, to: 14, counts: [1, 2, 3, 4]}}, {}).map(Object.values)"
    assert browser.evaluate(bars.format(1.5)) == [[11, 2, 3], [13, 2, 7]]
    assert browser.evaluate(bars.format(50)) == [[12, 50, 10]]


def test_without_plotly_it_says_so_and_keeps_the_tables(browser, page):
    bare = page.with_name("bare.html")
    bare.write_text(without_plotly(page.read_text()))
    browser.open(bare)
    text = browser.evaluate(TEXT)
    for expected in ("built without Plotly.js", "busbw GB/s", "Compute alone", "Efficiency", "p50"):
        assert expected in text
    assert browser.problems == []


def test_a_missing_rank_and_failed_points_come_first(browser, crosstalk):
    (crosstalk.cwd / "step.toml").write_text(SCENARIO)
    options = ["--set", "case=plain", "--set", "size=4KiB", "--iterations", 2, "--inject", "corrupt:1"]
    run = crosstalk.measure("step.toml", *options, ranks=3, status=1)
    (run / "rank-00002.h5").unlink()
    crosstalk("report", run, "-o", "report.html")
    browser.open(crosstalk.cwd / "report.html")
    assert "missing" in browser.evaluate("document.querySelector('header').innerText")
    assert "1 failed" in browser.evaluate("document.querySelector('#verdicts').innerText")
    assert browser.problems == []


def test_imported_logs_have_curves_and_no_invented_samples(browser, crosstalk, shared):
    crosstalk("import", shared / "data" / "nccl-tests" / "h100_1n8g_five_tests.log", "-o", "logs")
    crosstalk("report", "logs", "-o", "report.html")
    browser.open(crosstalk.cwd / "report.html")
    assert "Peak bus bandwidth" in browser.evaluate(TEXT)
    assert browser.evaluate("document.querySelectorAll('.explorer').length") == 0
    assert browser.problems == []


def test_bad_paths_are_named_and_nothing_is_written(crosstalk, runs):
    assert "nowhere" in crosstalk("report", "nowhere", "-o", "report.html", status=2).stderr
    assert "no/folder" in crosstalk("report", runs[0], "-o", "no/folder/report.html", status=3).stderr
    assert list(crosstalk.cwd.iterdir()) == []
