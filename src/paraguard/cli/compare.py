"""Rank the defenses of finished runs, with intervals and paired tests."""

import argparse
import sys


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="paraguard compare", description=__doc__)
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run, or a folder with runs below it")
    parser.add_argument("--format", choices=["table", "json", "csv", "markdown", "latex"], default="table")
    parser.add_argument(
        "--pairs", action="store_true", help="print every paired test in place of the ranking"
    )
    options = parser.parse_intermixed_args(arguments)

    from paraguard.output.comparison import compare
    from paraguard.text.escape import one_line

    comparison = compare(options.folders)
    if options.format == "table":
        comparison.show(pairs=options.pairs)
    else:
        print(comparison.format(options.format, pairs=options.pairs), end="")
    if options.format == "csv":  # which has no place for them
        for notice in comparison.notices:
            print(one_line(notice), file=sys.stderr)
    return 0
