"""Put finished runs into one zip file, with their commands, plug-ins and the answers that they used."""

import argparse
from pathlib import Path


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="paraguard bundle", description=__doc__)
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="DIR", help="runs, their folders, or bundles"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.zip")
    parser.add_argument(
        "--no-text", action="store_true", help="keep only verdicts, which are safe to publish"
    )
    options = parser.parse_intermixed_args(arguments)

    from paraguard.bundles.writing import write_bundle
    from paraguard.records.archive import files_below
    from paraguard.run.recipe import FILES

    out = options.out.expanduser()
    runs = write_bundle([folder.expanduser() for folder in options.folders], out, text=not options.no_text)
    holds = "verdicts only" if options.no_text else "prompts and replies, which may be harmful"
    size = f"{out.stat().st_size / 1000:,.0f} kB"
    print(f"Wrote {len(runs)} run{'s' * (len(runs) > 1)} to {out} ({size}). It holds {holds}.")
    if own := sorted({path.name for path in files_below(out) if FILES in path.relative_to(out).parts}):
        print(f"It also holds these files of yours: {', '.join(own)}.")
    return 0
