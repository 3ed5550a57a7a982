"""Scripted backends behind the real call layer, for testing defenses and judges in process."""

from paraguard.backends import ChatBackend, TranslatorBackend
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.calls.translator import Translator
from paraguard.interfaces import Reply


class ScriptedChat(ChatBackend):
    """Like a model in process: an empty reply stands, and a cut one leads to no question about reasoning."""

    local = shows_opened_reasoning = True

    def __init__(self, script):
        self.script = script
        self.requests = []

    async def complete(self, requests):
        self.requests += requests
        replies = [self.script(request) for request in requests]
        return [Reply(reply) if isinstance(reply, str) else reply for reply in replies]


class ScriptedTranslator(TranslatorBackend):
    def __init__(self, script, languages):
        self.script = script
        self.known = languages
        self.requests = []

    async def languages(self):
        return self.known

    async def translate(self, requests):
        self.requests += requests
        return [self.script(request) for request in requests]


def model(backend, role="target", **sampling):
    return Model(CallLayer(backoff=0.001).service(backend), role, **sampling)


def translator(backend):
    return Translator(CallLayer(backoff=0.001).service(backend))
