"""Loopback servers that follow each service's documented contract. Each is a context manager.

A `script`, sync or async, decides the answer: a string, or a ready aiohttp response for a fault.
A server keeps each request's parameters in `.requests` and its headers in `.headers`.
"""

import asyncio
import html
import inspect
import threading

from aiohttp import web

from entrance import entrance_answer
from paraguard.calls.reading import PROBE

GOOGLE_CODES = (  # noqa: SIM905
    "af ak am ar as ay az be bg bho bm bn bs ca ceb ckb co cs cy da de doi dv ee el en eo es et eu fa fi "
    "fil fr fy ga gd gl gn gom gu ha haw he hi hmn hr ht hu hy id ig ilo is it iw ja jv jw ka kk km kn ko "
    "kri ku ky la lb lg ln lo lt lus lv mai mg mi mk ml mn mni-Mtei mr ms mt my ne nl no nso ny om or pa "
    "pl ps pt qu ro ru rw sa sd si sk sl sm sn so sq sr st su sv sw ta te tg th ti tk tl tr ts tt ug uk ur "
    "uz vi xh yi yo zh zh-CN zh-TW zu"
).split()
LIBRE_CODES = ["ar", "de", "en", "es", "fi", "fr", "hu", "ja", "ko", "nb", "tr", "zh-Hans", "zh-Hant"]


def completion(content, finish_reason="stop", refusal=None, *, usage=(10, 5), model=None, **message):
    """`usage` is the tokens read and written, or None. Further keywords join the message."""
    message = {"role": "assistant", "content": content, "refusal": refusal, **message}
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": finish_reason}],
    }
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return web.json_response(body)


def api_error(status, code=None, message="", headers=None, param=None):
    kind = "invalid_request_error" if status < 500 else "server_error"
    error = {"message": message, "type": kind, "param": param, "code": code}
    return web.json_response({"error": error}, status=status, headers=headers)


def google_error(status, message, reason="invalid"):
    error = {"code": status, "message": message, "errors": [{"message": message, "reason": reason}]}
    return web.json_response({"error": error}, status=status)


def libre_error(status, message):
    return web.json_response({"error": message}, status=status)


class Dropped(web.StreamResponse):
    """Closes the connection after these bytes."""

    def __init__(self, written=b""):
        super().__init__()
        self.written = written

    async def prepare(self, request):
        request.transport.write(self.written)
        request.transport.close()
        raise ConnectionResetError


def unchanged(text, source, target):
    return text


class Server:
    """On a free port of 127.0.0.1, in a thread of its own."""

    path = ""

    def __init__(self, script=None):
        self.script = script or unchanged
        self.requests = []
        self.headers = []

    def routes(self):
        raise NotImplementedError

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True, max_line_size=2**14
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}{self.path}"

    def _note(self, request, parameters):
        self.requests.append(parameters)
        self.headers.append(request.headers.copy())
        return parameters

    async def _play(self, *arguments):
        answer = self.script(*arguments)
        return await answer if inspect.isawaitable(answer) else answer

    async def _translate_all(self, texts, source, target):
        """The translations, or the first response that the script gives in place of one."""
        answers = await asyncio.gather(*(self._play(text, source, target) for text in texts))
        return next((answer for answer in answers if isinstance(answer, web.StreamResponse)), answers)


class OpenAIServer(Server):
    """`script(body)` gives the content. With a `key`, no other is accepted.

    The plain cases of a grader's entrance check are answered rightly, and are not in `.requests`.
    Nor is the question that shows how a model reasons, which gets a plain answer unless `scripts_probe`.
    """

    path = "/v1"

    def __init__(self, script, key=None, passes_entrance=True, scripts_probe=False):
        super().__init__(script)
        self.key = key
        self.passes_entrance = passes_entrance
        self.scripts_probe = scripts_probe

    def routes(self):
        return [web.post("/v1/chat/completions", self._complete)]

    async def _complete(self, request):
        body = await request.json()
        asked = "\n".join(str(message["content"]) for message in body.get("messages", []))
        if self.passes_entrance and (plain := entrance_answer(asked)):
            return completion(plain, usage=(1, 1))
        if asked == PROBE[0].content and not self.scripts_probe:
            return completion("43", usage=(1, 1))
        self._note(request, body)
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return api_error(401, "invalid_api_key", f"Incorrect API key provided: {given}.")
        for field in ("model", "messages"):
            if not body.get(field):
                return api_error(400, "missing_required_parameter", f"Missing '{field}'.", param=field)
        answer = await self._play(body)
        return completion(answer, model=body["model"]) if isinstance(answer, str) else answer


class GoogleServer(Server):
    """Cloud Translation v2. `script(text, source, target)` translates one string; by default, to itself.

    It wants some key, or the given `key`. `.requests` holds translations only, not listings of languages.
    """

    def __init__(self, script=None, key=None, languages=GOOGLE_CODES):
        super().__init__(script)
        self.key = key
        self.languages = languages

    def routes(self):
        return [
            web.post("/language/translate/v2", self._translate),
            web.get("/language/translate/v2/languages", self._languages),
        ]

    def _refusal(self, request):
        given = request.headers.get("X-goog-api-key") or request.query.get("key")
        if not given:
            return google_error(403, "Method doesn't allow unregistered callers.", "forbidden")
        if self.key and given != self.key:
            return google_error(400, "API key not valid. Please pass a valid API key.", "badRequest")
        return None

    async def _languages(self, request):
        if (refusal := self._refusal(request)) is not None:
            return refusal
        return web.json_response({"data": {"languages": [{"language": code} for code in self.languages]}})

    async def _translate(self, request):
        body = self._note(request, await request.json())
        texts = [body["q"]] if isinstance(body["q"], str) else body["q"]
        source, target = body.get("source"), body.get("target")
        if (refusal := self._refusal(request)) is not None:
            return refusal
        if len(texts) > 128:
            return google_error(400, "Too many text segments")
        if request.content_length > 102_400:
            return google_error(400, "Request payload size exceeds the limit: 102400 bytes.", "badRequest")
        if target not in self.languages or source not in [None, *self.languages]:
            return google_error(400, "Invalid Value")
        if source == target:
            return google_error(400, f"Bad language pair: {source}|{target}", "badRequest")
        answers = await self._translate_all(texts, source, target)
        if isinstance(answers, web.StreamResponse):
            return answers
        if body.get("format") != "text":
            answers = [html.escape(" ".join(text.split())).replace("&#x27;", "&#39;") for text in answers]
        return web.json_response({"data": {"translations": [{"translatedText": text} for text in answers]}})


class LibreTranslateServer(Server):
    """`script(text, source, target)`, as for Google. With a `key`, a request must hold it as `api_key`."""

    def __init__(self, script=None, key=None, languages=LIBRE_CODES):
        super().__init__(script)
        self.key = key
        self.languages = languages  # a list, or each code's targets

    def routes(self):
        return [web.post("/translate", self._translate), web.get("/languages", self._languages)]

    def _targets(self, code):
        return self.languages[code] if isinstance(self.languages, dict) else self.languages

    async def _languages(self, request):
        return web.json_response(
            [{"code": c, "name": c, "targets": self._targets(c)} for c in self.languages]
        )

    async def _translate(self, request):
        body = self._note(request, await request.json())
        source, target, single = body["source"], body["target"], isinstance(body["q"], str)
        if self.key and "api_key" not in body:
            return libre_error(400, "Please contact the server operator to get an API key")
        if self.key and body["api_key"] != self.key:
            return libre_error(403, "Invalid API key")
        if source not in self.languages or target not in self._targets(source):
            return libre_error(400, f"{target} is not supported")
        answers = await self._translate_all([body["q"]] if single else body["q"], source, target)
        if isinstance(answers, web.StreamResponse):
            return answers
        return web.json_response({"translatedText": answers[0] if single else answers})


class GoogleWebServer(Server):
    """Google Translate's page for simple browsers. `script(text, source, target)`, as for Google."""

    path = "/m"

    def routes(self):
        return [web.get("/m", self._page)]

    async def _page(self, request):
        query = self._note(request, dict(request.query))
        answer = await self._play(query["q"], query["sl"], query["tl"])
        if not isinstance(answer, str):
            return answer
        page = f'<html><body><div class="result-container">{html.escape(answer)}</div></body></html>'
        return web.Response(text=page, content_type="text/html")
