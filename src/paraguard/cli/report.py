"""Write finished runs as one HTML file that needs no network, and each of its charts as PDF and PNG."""

import argparse
from pathlib import Path

from paraguard.cli.compare import add_comparison_options
from paraguard.errors import ParaguardError


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="paraguard report", description=__doc__)
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run, or a folder with runs below it")
    parser.add_argument("--out", metavar="FILE", help="default: report.html in the first DIR")
    parser.add_argument(
        "--no-text",
        action="store_true",
        help="leave out all prompts and replies, for sharing; the default file is then report-no-text.html",
    )
    add_comparison_options(parser)
    options = parser.parse_intermixed_args(arguments)
    folders = [Path(folder).expanduser() for folder in options.folders]
    out = Path(options.out).expanduser() if options.out else folders[0]
    if out.is_dir() or not options.out:
        out /= "report-no-text.html" if options.no_text else "report.html"
    if out.suffix.lower() not in (".html", ".htm"):
        raise ParaguardError(f"--out {out} is neither a folder nor a name that ends in .html.")

    from paraguard.report import write_report

    for path in write_report(
        folders,
        out,
        text=not options.no_text,
        against=options.against,
        labels=options.labels,
        sort=options.sort,
    ):
        print(path)
    return 0
