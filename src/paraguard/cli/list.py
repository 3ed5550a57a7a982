"""`paraguard list`."""

import argparse

from paraguard.config import choices
from paraguard.config.arguments import add_choices
from paraguard.errors import ParaguardError


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="paraguard list", description="Show the choices in each group.")
    parser.add_argument("group", nargs="*", help=f"any of {', '.join(choices.GROUPS)}; all by default")
    parser.add_argument("--plugin", action="append", default=[], metavar="FILE", help="a file of plug-ins")
    parser.add_argument(
        "--config-dir", "-cd", action="append", default=[], metavar="DIR", help="your own configs"
    )
    options = parser.parse_intermixed_args(arguments)
    if unknown := [group for group in options.group if group not in choices.GROUPS]:
        raise ParaguardError(f"There is no group {unknown[0]}. The groups: {', '.join(choices.GROUPS)}.")
    add_choices(options.plugin, options.config_dir)
    sections = []
    for group in options.group or [group for group in choices.GROUPS if group not in choices.ROLES[1:]]:
        title = ", ".join(choices.ROLES) if group == "target" and not options.group else group
        sections.append("\n".join([f"{title}:", *(f"  {n:<25} {about}" for n, about in _lines(group))]))
    print("\n\n".join(sections))
    return 0


def _lines(group: str) -> list[tuple[str, str]]:
    lines = {name: choices.describe(path) for name, path in sorted(choices.packaged(group).items())}
    for name, spec in choices.added(group).items():
        spec = spec if "_source_" in spec else choices.load(group, name)  # it sets more than its group
        about = f"{spec.get('_about_', '')} (from {spec.get('_source_', 'your configs')})"
        lines[name] = f"Cannot be used: {spec['_fault_']}" if "_fault_" in spec else about.strip()
    return list(lines.items())
