"""Size of the report of a simulated cluster, and the time until a browser has drawn it.

cmake --build build --target crosstalk make_cluster && python3 bench/report/page.py
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "system"))
from browser import Browser  # noqa: E402


def seconds_to_draw(page: Path) -> float:
    """In a new browser, whose window is tall enough to need the first charts."""
    # Chromium's children can still write to the profile after it has ended.
    scratch = TemporaryDirectory(ignore_cleanup_errors=True)
    with scratch as profile, closing(Browser(Path(profile), height=1400)) as browser:
        seconds: float = browser.open(page)
        if browser.problems or not browser.evaluate("document.querySelectorAll('.js-plotly-plot').length"):
            sys.exit(f"the page did not draw: {browser.problems}")
        return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--ranks", type=int, default=4096)
    parser.add_argument("--keep", type=Path, help="a folder for the run and the page; a run in it is reused")
    options = parser.parse_args()

    with TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        run, page = folder / f"ranks-{options.ranks}", folder / "report.html"
        if not run.exists():
            subprocess.run([options.build / "bench" / "make_cluster", run, str(options.ranks)], check=True)
        start = time.monotonic()
        child = subprocess.Popen([options.build / "crosstalk", "report", run, "-o", page])
        _, status, usage = os.wait4(child.pid, 0)
        writing = time.monotonic() - start
        if status != 0:
            return 1
        megabytes = page.stat().st_size / 1e6
        drawing = statistics.median(seconds_to_draw(page) for _ in range(3))

    cpu = usage.ru_utime + usage.ru_stime
    print(f"{options.ranks} simulated ranks")
    print(f"written in {writing:.1f} s ({cpu:.1f} s of CPU) and {usage.ru_maxrss / 1024:.0f} MiB")
    print(f"size {megabytes:.1f} MB (target: at most 15)")
    print(f"drawn in {drawing:.2f} s, the median of 3 (target: at most 3)")
    return int(megabytes > 15 or drawing > 3)


if __name__ == "__main__":
    sys.exit(main())
