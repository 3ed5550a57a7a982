"""usage: paraguard serve OVERRIDES [SETTINGS] [--plugin FILE] [--config-dir DIR]

Serves a defended target as /v1/chat/completions and /v1/models.

  paraguard serve defense=smoothllm target=smollm2 port=8080

settings:
  port=8080            0 takes a free one
  host=127.0.0.1       any address beyond this machine needs api_key_env
  api_key_env=NAME     the variable that holds the key that clients must send
  seed=N               makes the defense's randomness repeatable, and so predictable
  language=en          of the prompts
  max_requests=512     waiting or running; further ones get 429
  max_bytes=1048576    in one request; larger ones get 413
  log_file=FILE        append each conversation and reply; by default nothing is stored"""

import asyncio
import os
import signal
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from paraguard.cli.overrides import ONLY_IN_A_RUN, take_setting, wants_help
from paraguard.config.builder import Builder
from paraguard.config.compose import compose
from paraguard.config.names import run_fields
from paraguard.config.schema import Config, Positive, checked
from paraguard.errors import ParaguardError
from paraguard.interfaces import Setting
from paraguard.output.terminal import say
from paraguard.run.plan import prepare_defense
from paraguard.serve.app import ChatServer, is_loopback
from paraguard.serve.conversation import DefendedModel
from paraguard.text import languages

LET_REQUESTS_FINISH = 30  # seconds


class Settings(Struct):
    port: Annotated[int, Meta(ge=0, le=65535)] = 8080
    host: str = "127.0.0.1"
    api_key_env: str | None = None
    seed: int | None = None
    language: str = "en"
    max_requests: Positive = 512
    max_bytes: Positive = 2**20
    log_file: str | None = None


def main(arguments: list[str]) -> int:
    if wants_help(arguments):
        print(__doc__)
        return 0
    given: dict[str, str] = {}
    for name in Settings.__struct_fields__:
        value, arguments = take_setting(arguments, name)
        if value is not None:
            given[name] = value
    settings = checked(given, Settings, from_text=True)
    config = compose(arguments, unused=(*ONLY_IN_A_RUN, "limit", "judge"))
    asyncio.run(_serve(config, settings, _key(settings)))
    return 0


def _key(settings: Settings) -> str | None:
    if settings.api_key_env is None:
        if not is_loopback(settings.host):
            raise ParaguardError(
                f"Serving on {settings.host or 'every address'} needs a key. Put one in an environment "
                "variable, and add api_key_env=NAME."
            )
        return None
    if not (key := os.environ.get(settings.api_key_env, "").strip()):
        raise ParaguardError("api_key_env must name an environment variable that holds a key.")
    return key


async def _serve(config: Config, settings: Settings, key: str | None) -> None:
    async with AsyncExitStack() as closing:
        layer = await closing.enter_async_context(config.call_layer(serving=True))
        builder, language = Builder(config, layer), languages.canonical(settings.language)
        model, defense = builder.helper("target").value, builder.defense(config.defense)
        layer.require_keys()
        await prepare_defense(defense, Setting([language], model.gives_likelihoods))
        name = "{target}+{defense}".format_map(run_fields(config))
        defended = DefendedModel(defense.value, model, language, settings.seed)
        server = ChatServer(defended, name, key, settings.max_requests, settings.max_bytes)
        if settings.log_file:
            log = Path(settings.log_file).expanduser()
            log.touch(0o600)
            server.log = closing.enter_context(log.open("ab", buffering=0))
        runner = web.AppRunner(
            server.app(), access_log=None, handler_cancellation=True, shutdown_timeout=LET_REQUESTS_FINISH
        )
        await runner.setup()
        closing.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, settings.host, settings.port, backlog=settings.max_requests).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise ParaguardError(
                f"Cannot listen on {settings.host}, port {settings.port}: {cause}. "
                "Choose another port or host; port=0 takes a free one."
            ) from None
        await _until_signal(f"Serving {name} at {_url(runner)}")


async def _until_signal(greeting: str) -> None:
    asked_to_stop, loop = asyncio.Event(), asyncio.get_running_loop()
    signals = (signal.SIGINT, signal.SIGTERM)
    for number in signals:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(asked_to_stop.set))
    print(greeting, flush=True)
    await asked_to_stop.wait()
    for number in signals:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
    say("Finishing the open requests.")


def _url(runner: web.AppRunner) -> str:
    host, port = runner.addresses[0][:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"
