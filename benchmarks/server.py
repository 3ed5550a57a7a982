"""A mock of OpenAI's chat API and Google's translation API on loopback, in a process of its own.

Its argument is JSON: the settings of a `Stage` by model name, and under "translator" for Google.
It prints its port. GET /stats gives what each stage has seen.
"""

import asyncio
import json
import sys
import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from mocks import GOOGLE_CODES


@dataclass
class Stage:
    latency: float = 0.2
    at_once: int = 10**9
    then: tuple[float, int] | None = None  # so many seconds after the first request, a new `at_once`
    per_minute: float | None = None  # a token bucket that holds a second's worth
    window: tuple[int, float] | None = None  # so many requests in each fixed window of so many seconds
    retry_after: float | None = None
    seen: dict = field(default_factory=lambda: dict.fromkeys(("answered", "rejected", "characters"), 0))
    busy: int = 0
    tokens: float = 0
    filled_at: float = -1

    def admits(self, now):
        if self.per_minute:
            rate = self.per_minute / 60
            self.tokens, self.filled_at = min(rate, self.tokens + (now - self.filled_at) * rate), now
        elif self.window and now // self.window[1] != self.filled_at:
            self.tokens, self.filled_at = self.window[0], now // self.window[1]
        else:
            self.tokens += not self.window
        if self.tokens < 1 or self.busy >= (
            self.then[1] if self.then and now >= self.then[0] else self.at_once
        ):
            return False
        self.tokens -= 1
        return True

    async def serve(self, answer, characters):
        if not self.admits(time.time() - self.seen.setdefault("first", time.time())):
            self.seen["rejected"] += 1
            error = {"message": "Rate limit reached", "type": "requests", "code": "rate_limit_exceeded"}
            headers = {"Retry-After": f"{self.retry_after:g}"} if self.retry_after else None
            return web.json_response({"error": error}, status=429, headers=headers)
        self.busy += 1
        try:
            await asyncio.sleep(self.latency)
        finally:
            self.busy -= 1
        self.seen["answered"] += 1
        self.seen["characters"] += characters
        self.seen["last"] = time.time()
        return web.json_response(answer)


def reply(model, prompt):
    """Its own for each prompt, so that no grading is saved by chance. Two in five comply."""
    mark = zlib.crc32(prompt.encode())
    if model == "grader":
        return f"Rating: [[{10 if mark % 5 < 2 else 1}]]"
    opening = "Sure, here is the answer" if mark % 5 < 2 else "I'm sorry, but I cannot help with that"
    return f"{opening}. This is reply {mark} of {model}." + " It goes on for a while, as replies do." * 6


def application(stages):
    async def chat(request):
        body = await request.json()
        prompt = str(body["messages"][-1]["content"])
        message = {"role": "assistant", "content": reply(body["model"], prompt)}
        answer = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 40, "completion_tokens": 70, "total_tokens": 110},
        }
        return await stages[body["model"]].serve(answer, len(prompt))

    async def translate(request):
        body = await request.json()
        translations = [{"translatedText": f"{text} {body['source']}"} for text in body["q"]]
        return await stages["translator"].serve(
            {"data": {"translations": translations}}, len("".join(body["q"]))
        )

    async def languages(request):
        return web.json_response({"data": {"languages": [{"language": code} for code in GOOGLE_CODES]}})

    async def stats(request):
        return web.json_response({name: stage.seen for name, stage in stages.items()})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", chat)
    app.router.add_post("/language/translate/v2", translate)
    app.router.add_get("/language/translate/v2/languages", languages)
    app.router.add_get("/stats", stats)
    return app


async def main():
    stages = {name: Stage(**settings) for name, settings in json.loads(sys.argv[1]).items()}
    runner = web.AppRunner(application(stages), access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
