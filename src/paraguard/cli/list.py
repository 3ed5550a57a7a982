"""`paraguard list`."""

import argparse

from paraguard.config import choices, plugins
from paraguard.errors import ParaguardError
from paraguard.terminal import warn


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="paraguard list", description="Show the choices in each group.")
    parser.add_argument("group", nargs="*", help=f"any of {', '.join(choices.GROUPS)}; all by default")
    parser.add_argument("--plugin", action="append", default=[], metavar="FILE", help="a file of plug-ins")
    options = parser.parse_args(arguments)
    if unknown := [group for group in options.group if group not in choices.GROUPS]:
        raise ParaguardError(f"There is no group {unknown[0]}. The groups: {', '.join(choices.GROUPS)}.")
    for warning in plugins.register(options.plugin):
        warn(warning)
    sections = []
    for group in options.group or [group for group in choices.GROUPS if group not in choices.ROLES[1:]]:
        title = ", ".join(choices.ROLES) if group == "target" and not options.group else group
        sections.append("\n".join([f"{title}:", *(f"  {n:<25} {about}" for n, about in _lines(group))]))
    print("\n\n".join(sections))
    return 0


def _lines(group: str) -> list[tuple[str, str]]:
    lines = {name: choices.describe(path) for name, path in sorted(choices.packaged(group).items())}
    for name, spec in choices.stored(group).items():
        about = f"{spec.get('_about_', '')} (plug-in from {spec.get('_source_', 'the config store')})"
        lines[name] = f"Cannot be used: {spec['_fault_']}" if "_fault_" in spec else about.strip()
    return list(lines.items())
