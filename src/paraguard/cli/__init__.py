"""The command line. Each command is a module, imported only when it is named."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

from paraguard import __version__
from paraguard.errors import ParaguardError
from paraguard.output.terminal import describe_error, say

COMMANDS = {
    "run": "Run an attack set and a utility set through a defense; -m sweeps",
    "list": "Show the choices in each group, plug-ins included",
    "rewrite": "Put standard input through one defense, showing each hop",
    "compare": "Rank stored runs by net benefit, with paired tests",
    "report": "Write stored runs as one HTML file, and its charts",
    "bundle": "Put runs into one zip file for a paper's readers",
    "reproduce": "Run an unzipped bundle again on its stored answers",
    "workspace": "Save a view of the defenses in a W&B project",
    "rejudge": "Judge stored replies again, into a new run",
    "check-judge": "Measure a judge's agreement with labels",
    "export-labels": "Write a blind sample of replies for a person to label",
    "serve": "Serve a defended target as an OpenAI-compatible endpoint",
}
USAGE = "\n".join(
    [
        "usage: paraguard COMMAND [ARGUMENTS]\n\nCompare paraphrase defenses against LLM jailbreaks.\n",
        *(f"  {name:<15}{about}" for name, about in COMMANDS.items()),
        "\nStart with `paraguard run experiment=quickstart`. Each command has --help.",
    ]
)


def main() -> int:
    command, *arguments = sys.argv[1:] or ["--help"]
    # Collecting garbage as often as Python does, and once more at the exit, takes a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale's encoding may lack a script
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        if command in ("-h", "--help", "--version"):
            print(__version__ if command == "--version" else USAGE)
            return 0
        if command not in COMMANDS:
            raise ParaguardError(f"There is no command {command}. The commands: {', '.join(COMMANDS)}.")
        return int(import_module(f"paraguard.cli.{command.replace('-', '_')}").main(arguments))
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ParaguardError, OSError) as error:
        say(f"error: {describe_error(error)}")
        return 2
    except KeyboardInterrupt:
        say("Interrupted. Finished calls are cached: run the same command to go on.")
        return 130
