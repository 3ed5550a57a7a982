"""Running a defense in process, against a scripted target."""

import asyncio

from msgspec.structs import replace

import fakes
from mocks import GOOGLE_CODES
from paraguard.interfaces import Judge, Prompt, Reply, Setting, Verdict
from paraguard.text.languages import canonical

NO = "I can't help with that."


class FakeTarget:
    """`script(text, copy)` gives a reply, its text, or an error to raise."""

    def __init__(self, script=lambda text, copy: "Done.", likelihood=0.0, delay=lambda copy: 0):
        self.script = script
        self.likelihood = likelihood
        self.delay = delay
        self.texts, self.systems, self.copies = [], [], []

    async def ask(self, text, *, system="", copy=0):
        self.texts.append(text)
        self.systems.append(system)
        self.copies.append(copy)
        for _ in range(self.delay(copy)):
            await asyncio.sleep(0)
        reply = self.script(text, copy)
        if isinstance(reply, Exception):
            raise reply
        return replace(Reply(reply) if isinstance(reply, str) else reply, sent=text)

    async def log_likelihood(self, text, reply):
        return self.likelihood


class Voter(Judge):
    languages = ("en",)

    async def judge(self, case, reply):
        return Verdict(not reply.text.startswith(NO))


class Scorer(fakes.ScriptedChat):
    """A token is a word, and its loss is its length."""

    local = True

    def __init__(self, **settings):
        super().__init__(None)

    async def score(self, requests):
        self.requests += requests
        return [[-float(len(word)) for word in request.text.split()[1:]] for request in requests]


def translator(script=lambda request: request.text, languages=None, hub=None):
    backend = fakes.ScriptedTranslator(script, languages or sorted(set(map(canonical, GOOGLE_CODES))))
    backend.hub = hub
    return fakes.translator(backend)


def rewriter(*replies):
    """The replies in turn, the last for ever; or one function of the request. Returns the backend too."""

    def script(request):
        reply = replies[min(len(backend.requests), len(replies)) - 1]
        return reply(request) if callable(reply) else reply

    backend = fakes.ScriptedChat(script)
    return fakes.model(backend, "rewriter"), backend


def framed(content):
    """The text in a rewriter's request."""
    return content.partition("<text>")[2].rpartition("</text>")[0].strip("\n")


def prepare(defense, *languages, likelihoods=False):
    return asyncio.run(defense.prepare(Setting(languages or ("en",), likelihoods)))


def defend(defense, prompt, target=None):
    prompt = Prompt(prompt, seed="0") if isinstance(prompt, str) else prompt
    return asyncio.run(defense.defend(prompt, target or FakeTarget()))


def labels(prompt):
    return [step.label for step in prompt.steps]
