"""Rank the defenses of finished runs by net benefit, with intervals and paired tests."""

import argparse
import sys


def add_comparison_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--against", metavar="NAME", help="test only this defense against each of the others")
    parser.add_argument("--labels", metavar="FILE", help="correct the ASR by a filled-in export-labels file")
    parser.add_argument(
        "--sort", choices=["net_benefit", "asr"], default="net_benefit", help="the rows' order"
    )


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="paraguard compare", description=__doc__)
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run, a folder of runs, or a bundle")
    parser.add_argument("--format", choices=["table", "json", "csv", "markdown", "latex"], default="table")
    parser.add_argument("--details", action="store_true", help="add every figure, paired test and notice")
    parser.add_argument("--pairs", action="store_true", help="print every paired test in place of the table")
    add_comparison_options(parser)
    options = parser.parse_intermixed_args(arguments)

    from paraguard.output.comparison import compare
    from paraguard.text.escape import one_line

    comparison = compare(options.folders, against=options.against, labels=options.labels, sort=options.sort)
    if options.format == "table":
        comparison.show(details=options.details, pairs=options.pairs)
    else:
        print(comparison.format(options.format, details=options.details, pairs=options.pairs), end="")
    if options.format == "csv":  # which has no place for them
        for notice in (
            comparison.verdict,
            *(f"Failed: {name}" for name in comparison.failed),
            *comparison.notices,
        ):
            print(one_line(notice), file=sys.stderr)
    return 0
