#!/usr/bin/env python3
"""Runs the five studies several times in a row, and tells whether they end with the same answers.

Example: bench/studies.py --raw /tmp/studies
Exit status 1 means that a target was missed.
"""

import argparse
import subprocess
import sys
from collections import Counter

from alternation import add_arguments, launch_crosstalk, outcome, print_table, seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_arguments(parser)
    parser.set_defaults(repeats=3)
    options = parser.parse_args()
    stems = [options.raw / f"studies-{number}" for number in range(options.repeats)]
    if not options.report_only:
        options.raw.mkdir(parents=True)
        for stem in stems:
            launch_crosstalk(options, [], ["studies"], stem)
    answers: Counter[str] = Counter()
    for stem in stems:
        command = [options.crosstalk, "summary", stem, "--format", "answers"]
        answers.update(set(subprocess.check_output(command, text=True).splitlines()))
    odd = sorted((answer, runs) for answer, runs in answers.items() if runs < len(stems))
    if odd:
        print_table(["Answer", "Runs that gave it"], odd)
    longest = max(map(seconds, stems))
    targets = [
        ("At most 60 s", f"longest {longest:.1f} s", longest <= 60),
        (
            "The same answers in every run",
            f"{len(answers) - len(odd)} of {len(answers)}, in {len(stems)} runs",
            len(stems) > 1 and len(answers) > 0 and not odd,
        ),
    ]
    print_table(["Target", "Measured", ""], [(name, text, outcome(met)) for name, text, met in targets])
    return 0 if all(met for _, _, met in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
