import asyncio
import stat
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fakes
from paraguard.backends import Message
from paraguard.calls import cache as module
from paraguard.calls.cache import Cache
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.errors import ParaguardError
from paraguard.text.digest import digest
from simulated import Simulated, ask_all

KEYS = [digest(number) for number in range(8)]


def filled(folder, keys=KEYS):
    cache = Cache(folder, {})
    cache.claim(1000)
    for key in keys:
        cache.put(key, f'"for {key}"'.encode())
    cache.close()


def found(cache):
    values = {key: value for key in KEYS if (value := cache.get(key))}
    cache.close()
    assert all(value == f'"for {key}"'.encode() for key, value in values.items())
    return set(values)


@given(st.integers(0, 639), st.integers(0, 70), st.binary(max_size=70))
def test_damage_costs_only_the_lines_that_it_touches_and_only_once(start, length, junk):
    with TemporaryDirectory() as name:
        filled(folder := Path(name))
        [log] = folder.rglob("*.log")
        log.write_bytes(log.read_bytes()[:start] + junk + log.read_bytes()[start + length :])
        kept = found(Cache(folder, {}))
        assert len(kept) >= len(KEYS) - 3
        filled(folder, set(KEYS) - kept)
        assert found(Cache(folder, {})) == set(KEYS)


def test_a_line_is_read_once_its_writer_has_finished_it(tmp_path, monkeypatch):
    filled(tmp_path)
    [log] = tmp_path.rglob("*.log")
    whole = log.read_bytes()
    log.write_bytes(whole[:100] + bytes(5000))
    reader = Cache(tmp_path, {})
    assert reader.get(KEYS[0]) and not reader.get(KEYS[1])
    log.write_bytes(whole)
    monkeypatch.setattr(module.time, "monotonic", lambda: 10**12)
    assert found(reader) == set(KEYS)


def test_a_writer_reads_its_own_answers_between_writes(tmp_path):
    cache = Cache(tmp_path, {})
    for key in KEYS:
        cache.claim(1000)
        cache.put(key, key.encode())
        assert cache.get(key) == key.encode()
    cache.close()


def test_many_logs_are_read_with_few_open_files(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "OPEN_LOGS", 2)
    for key in KEYS:
        filled(tmp_path, [key])
    assert found(Cache(tmp_path, {})) == set(KEYS)


def test_a_log_that_is_removed_or_replaced_is_a_miss(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "OPEN_LOGS", 1)
    for key in KEYS[:3]:
        filled(tmp_path, [key])
    reader = Cache(tmp_path, {})
    assert reader.get(KEYS[2])
    first, second, _ = sorted(tmp_path.rglob("*.log"))
    second.replace(first)
    assert found(reader) == {KEYS[2]}


def test_all_readers_agree_on_a_call_that_was_made_twice(tmp_path):
    for answer in (b"1", b"2"):
        writer = Cache(tmp_path, {})
        writer.put(KEYS[0], answer)
        writer.close()
    reader = Cache(tmp_path, {})
    assert reader.get(KEYS[0]) == b"1"
    reader.close()


def test_a_cache_that_cannot_be_written_costs_no_call(tmp_path):
    (tmp_path / "file").touch()
    server = Simulated()
    with pytest.raises(ParaguardError, match="Cannot write to the cache"):
        ask_all(server, 10, cache_dir=tmp_path / "file")
    assert not server.tries


@pytest.mark.parametrize(("root", "folders", "files"), [(0o755, 0o700, 0o600), (0o2770, 0o2770, 0o660)])
def test_the_cache_is_private_unless_its_folder_is_a_groups(tmp_path, root, folders, files):
    tmp_path.chmod(root)
    filled(tmp_path)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(True, folders), (False, files)}
    assert (tmp_path / "v1/.gitignore").read_text() == "*\n"


def test_reading_a_cache_that_was_left_open_closes_it(tmp_path):
    filled(tmp_path)
    (tmp_path / "v1").chmod(0o755)
    assert found(Cache(tmp_path, {}))
    assert stat.S_IMODE((tmp_path / "v1").stat().st_mode) == 0o700


def test_a_verdict_that_was_paid_for_without_a_schema_is_not_asked_for_again(tmp_path):
    async def ask(reply, **options):
        async with CallLayer(tmp_path) as layer:
            grader = Model(layer.service(fakes.ScriptedChat(lambda _: reply)), "grader")
            return (await grader.chat([Message("user", "Rate it.")], **options)).text

    assert asyncio.run(ask("Rating: [[1]]")) == "Rating: [[1]]"
    assert asyncio.run(ask("{}", schema={"type": "object"})) == "Rating: [[1]]"
