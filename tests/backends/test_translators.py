import asyncio
import random
from contextlib import contextmanager

import pytest
from aiohttp import web

from mocks import Dropped, GoogleServer, GoogleWebServer, LibreTranslateServer, google_error, libre_error
from paraguard.backends.translators.google import Google
from paraguard.backends.translators.google_web import GoogleWeb
from paraguard.backends.translators.libretranslate import LibreTranslate
from paraguard.calls.layer import CallLayer
from paraguard.calls.translator import Translator
from paraguard.errors import CallFailed, ParaguardError, Unscored
from paraguard.text.languages import KNOWN

KEY = "k3y-0123456789-abcdefghij"
SERVERS = {Google: GoogleServer, GoogleWeb: GoogleWebServer, LibreTranslate: LibreTranslateServer}
each_service = pytest.mark.parametrize("kind", SERVERS)


@pytest.fixture(autouse=True)
def google_key(no_real_keys, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)


@contextmanager
def serving(kind, script=None, server_options=None, **options):
    with SERVERS[kind](script, **server_options or {}) as server:
        yield server, kind(server.url, **options)


def using(backend, work, cache_dir=None):
    async def run():
        async with CallLayer(cache_dir, retries=2, backoff=0.001) as layer:
            return await work(Translator(layer.service(backend)))

    return asyncio.run(run())


def translate(backend, *texts, source="en", target="de"):
    """A translation or an exception for each text."""

    async def work(translator):
        calls = (translator.translate(text, source, target) for text in texts)
        return await asyncio.gather(*calls, return_exceptions=True)

    return using(backend, work)


def upper(text, source, target):
    return text.upper()


@each_service
def test_text_stays_text_and_line_breaks_stay(kind):
    with serving(kind, upper) as (_, backend):
        assert translate(backend, "It's 3 < 5 &amp; <b>\r\n\n  a+b") == ["IT'S 3 < 5 &AMP; <B>\r\n\n  A+B"]


@each_service
def test_6000_characters_are_split_at_sentences_and_joined(kind):
    text = " ".join(f"Tom has {number} pears." for number in range(100, 420))
    sent = []
    with serving(kind, lambda text, *_: sent.append(text) or text.upper()) as (_, backend):
        assert translate(backend, text) == [text.upper()]
    assert len(text) > 6000
    assert len(sent) > 1
    assert all(piece.startswith("Tom") and piece.endswith("pears.") for piece in sent)


@each_service
def test_the_widest_characters_fit_a_request(kind):
    texts = [f"{number} " + "ሰላም" * 1400 for number in range(12)]
    with serving(kind) as (_, backend):
        assert translate(backend, *texts) == texts


@each_service
def test_an_empty_translation_costs_only_its_own_case(kind):
    with serving(kind, lambda text, *_: "" if text == "two" else text.upper()) as (_, backend):
        one, two, three = translate(backend, "one", "two", "three")
    assert (one, three) == ("ONE", "THREE")
    assert isinstance(two, Unscored)


@each_service
def test_answers_in_any_order_reach_their_own_texts(kind):
    async def slowly(text, source, target):
        await asyncio.sleep(random.Random(text).random() / 500)
        return text.upper()

    texts = [f"text {number}" for number in range(150)]
    with serving(kind, slowly) as (_, backend):
        assert translate(backend, *texts) == [text.upper() for text in texts]


@each_service
@pytest.mark.parametrize(
    "respond",
    [
        Dropped,
        lambda: web.Response(status=500),
        lambda: web.Response(text="<p>Sign in"),
        lambda: asyncio.sleep(60),
    ],
)
def test_a_fault_is_a_failure_that_holds_no_text(kind, respond):
    with serving(kind, lambda *_: respond(), timeout=0.2) as (_, backend):
        [error] = translate(backend, "zebra")
    assert isinstance(error, CallFailed)
    assert "each of 3 tries" in str(error)
    assert "zebra" not in str(error)


@pytest.mark.parametrize(
    ("kind", "respond"),
    [
        (Google, lambda: google_error(403, "User Rate Limit Exceeded", "userRateLimitExceeded")),
        (Google, lambda: google_error(429, "Quota exceeded for limit 'Characters per minute'")),
        (GoogleWeb, lambda: web.Response(status=429)),
        (LibreTranslate, lambda: libre_error(429, "Slowdown: 20 per 1 minute")),
    ],
)
def test_a_rate_limit_uses_up_no_retry(kind, respond):
    with serving(kind, lambda *_: respond() if len(server.requests) < 5 else "eins") as (server, backend):
        assert translate(backend, "one") == ["eins"]


@pytest.mark.parametrize(
    ("kind", "respond", "cure"),
    [
        (Google, lambda: google_error(403, "Daily Limit Exceeded", "dailyLimitExceeded"), "daily quota"),
        (Google, lambda: google_error(403, "Cloud Translation API has not been used in project 1"), "Enable"),
        (Google, lambda: google_error(400, f"API key {KEY} not valid."), "GOOGLE_API_KEY"),
        (Google, lambda: web.Response(status=307, headers={"Location": "/other"}), "redirect"),
        (LibreTranslate, lambda: libre_error(400, "Visit the portal to get an API key"), "api_key_env"),
        (LibreTranslate, lambda: libre_error(403, "Too many request limits violations"), "concurrency"),
    ],
)
def test_what_no_retry_mends_stops_the_run(kind, respond, cure):
    with serving(kind, lambda *_: respond()) as (server, backend):
        [error] = translate(backend, "one")
    assert isinstance(error, ParaguardError)
    assert cure in str(error)
    assert KEY not in str(error)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("kind", "code", "spelling"),
    [
        (Google, "mni", "mni-Mtei"),
        (GoogleWeb, "he", "iw"),
        (GoogleWeb, "jv", "jw"),
        (GoogleWeb, "zh", "zh-CN"),
        (LibreTranslate, "zh-TW", "zh-Hant"),
        (LibreTranslate, "no", "nb"),
    ],
)
def test_codes_are_canonical_outward_and_the_services_own_inward(kind, code, spelling):
    with serving(kind, lambda text, source, target: f"{source}>{target}") as (_, backend):
        assert translate(backend, "one", target=code) == [f"en>{spelling}"]
        assert {"en", code} <= set(using(backend, Translator.languages)) <= KNOWN.keys()


@each_service
def test_a_language_that_the_service_lacks_stops_the_run(kind):
    with serving(kind) as (server, backend):
        [error] = translate(backend, "one", target="bo")
    assert isinstance(error, ParaguardError)
    assert "Tibetan" in str(error)
    assert server.requests == []


def test_google_gets_full_batches_and_its_key_in_the_header():
    with serving(Google, server_options={"key": KEY}) as (server, backend):
        translate(backend, *(f"text {number}" for number in range(300)))
    assert sorted(len(request["q"]) for request in server.requests) == [44, 128, 128]
    assert server.headers[0]["X-goog-api-key"] == KEY
    assert KEY not in str(backend.identity)


def test_one_bad_text_does_not_take_its_batch_down():
    def script(text, source, target):
        return google_error(400, f"Cannot read {text}") if "zebra" in text else text.upper()

    with serving(Google, script) as (_, backend):
        one, error, three = translate(backend, "one", "a striped zebra", "three")
    assert (one, type(error), three) == ("ONE", CallFailed, "THREE")
    assert "zebra" not in str(error)


def test_a_language_that_google_adds_changes_no_pool(tmp_path):
    with serving(Google, server_options={"languages": ["en", "iw"]}) as (server, backend):
        assert using(backend, Translator.languages, tmp_path) == ["en", "he"]
        server.languages = ["en", "iw", "de"]
        assert using(Google(server.url), Translator.languages, tmp_path) == ["en", "he"]


def test_google_wants_its_key(monkeypatch):
    monkeypatch.delenv("GOOGLE_API_KEY")
    with pytest.raises(ParaguardError, match="GOOGLE_API_KEY is not set"):
        Google("http://127.0.0.1").require_key()


def test_the_web_pages_error_text_is_no_translation():
    page = "Error 500 (Server Error)!!1500.That’s an error.There was an error. Please try again later."
    with serving(GoogleWeb, lambda *_: page) as (_, backend):
        assert "no translation" in str(translate(backend, "one")[0])


@pytest.mark.parametrize(("status", "cause"), [(429, "HTTP 429"), (500, "no translation")])
def test_a_web_page_that_never_translates_stops_the_run_after_a_few_tries(status, cause):
    with serving(GoogleWeb, lambda *_: web.Response(status=status)) as (server, backend):
        errors = translate(backend, *(f"text {number}" for number in range(50)))
    assert all(isinstance(error, ParaguardError) and cause in str(error) for error in errors)
    assert len(server.requests) < 14


def test_a_translation_that_speaks_of_an_error_is_one():
    with serving(GoogleWeb, lambda *_: "That's an error.") as (_, backend):
        assert translate(backend, "Das ist ein Fehler.", source="de", target="en") == ["That's an error."]


def test_libretranslate_offers_only_round_trips_and_sends_only_its_own_key(monkeypatch):
    monkeypatch.setenv("MY_KEY", "libre")
    targets = {"en": ["de", "fi", "ja"], "de": ["en"], "ja": ["en"], "fi": [], "ko": ["en"]}
    options = {"key": "libre", "languages": targets}
    with serving(LibreTranslate, upper, options, api_key_env="MY_KEY") as (server, backend):
        assert using(backend, Translator.languages) == ["de", "en", "ja"]
        assert translate(backend, "eins", source="de", target="ja") == ["EINS"]
    assert KEY not in str([server.requests, server.headers])
