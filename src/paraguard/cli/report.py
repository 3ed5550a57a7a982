"""Write finished runs as one HTML file that needs no network, and each of its charts as PDF and PNG."""

import argparse
from pathlib import Path

from paraguard.cli.compare import add_comparison_options
from paraguard.errors import ParaguardError
from paraguard.records import find_runs


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="paraguard report", description=__doc__)
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run, a folder of runs, or a bundle")
    parser.add_argument(
        "--out", metavar="FILE", help="default: report.html in the first DIR, or beside a bundle"
    )
    parser.add_argument(
        "--no-text",
        action="store_true",
        help="leave out all prompts and replies, for sharing; the default file is then report-no-text.html",
    )
    add_comparison_options(parser)
    options = parser.parse_intermixed_args(arguments)
    folders = [Path(folder).expanduser() for folder in options.folders]
    out = Path(options.out).expanduser() if options.out else folders[0]
    text = not options.no_text and any(run.summary.has_text for run in find_runs(folders))
    name = "report-no-text.html" if options.no_text else "report.html"
    if out.is_dir():
        out /= name
    elif not options.out:  # beside the bundle
        bundle = next(path for path in (out, *out.parents) if path.exists())
        out = bundle.with_name(f"{bundle.stem}-{name}")
    if out.suffix.lower() not in (".html", ".htm"):
        raise ParaguardError(f"--out {out} is neither a folder nor a name that ends in .html.")

    from paraguard.report import write_report

    for path in write_report(
        folders,
        out,
        text=text,
        against=options.against,
        labels=options.labels,
        sort=options.sort,
    ):
        print(path)
    return 0
