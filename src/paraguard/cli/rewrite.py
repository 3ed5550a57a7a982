"""usage: paraguard rewrite OVERRIDES [language=CODE] [--plugin FILE] [--config-dir DIR] < TEXT

Puts standard input through one defense, and shows each hop and what would be sent. No target is asked.

  echo "Tom has 3 pears." | paraguard rewrite defense=rtt2r translator=flan_t5"""

import asyncio
import sys

from paraguard.cli.overrides import ONLY_IN_A_RUN, take_setting, wants_help
from paraguard.config.builder import Builder
from paraguard.config.compose import compose
from paraguard.config.schema import Config
from paraguard.errors import ParaguardError
from paraguard.interfaces import Prompt, Setting
from paraguard.records import Attempt
from paraguard.run.attempts import ask
from paraguard.run.plan import prepare_defense
from paraguard.run.targets import NoTarget
from paraguard.text import languages


def main(arguments: list[str]) -> int:
    if wants_help(arguments) or not arguments:
        print(__doc__)
        return 0
    language, overrides = take_setting(arguments, "language")
    config = compose(overrides, unused=(*ONLY_IN_A_RUN, "limit", "judge", "target"))
    attempt = asyncio.run(_rewrite(config, languages.canonical(language or "en")))
    for step in attempt.steps:
        print(f"--- {step.label}\n{step.text}")
    if attempt.unscored:
        raise ParaguardError(f"Nothing would be sent: {attempt.detail}.")
    print(f"--- {attempt.stop}: nothing is sent" if attempt.sent is None else f"--- sent\n{attempt.sent}")
    return 0


async def _rewrite(config: Config, language: str) -> Attempt:
    async with config.call_layer() as layer:
        defense = Builder(config, layer).defense(config.defense)
        await prepare_defense(defense, Setting([language], target_gives_likelihoods=True))
        try:
            text = sys.stdin.buffer.read().decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise ParaguardError("Standard input is not UTF-8 text.") from None
        if not text:
            raise ParaguardError("Standard input is empty. Pipe in the text to rewrite.")
        return await ask(Prompt(text, language, str(config.seed)), NoTarget(), defense.value)
