"""Apertium's rule-based pairs with English, through its command-line programs.

A pair is a pipeline of programs. Each takes a whole batch, with a null byte after each text, except the
HMM tagger: it carries state past a null byte, so a translation would depend on the texts before it.
"""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from paraguard.backends import TranslationRequest, TranslatorBackend
from paraguard.backends.timing import Pace, translation_pace
from paraguard.errors import CallFailed, ParaguardError
from paraguard.text.languages import canonical, name

INSTALL = (
    "On Debian or Ubuntu: sudo apt install apertium apertium-eng-spa apertium-eng-cat apertium-en-gl "
    "apertium-eo-en apertium-hbs-eng"
)
TIMEOUT = 120  # seconds for one program on one batch
END = ".[]"  # ends the last sentence, as Apertium's own text format does

# The user's own marks and brackets travel as numbers in brackets, which every program passes on.
_KEPT = re.compile(r"[#*@~\\\[\]^<>{}]+")
_ESCAPED = re.compile("[$/]")  # these the dictionaries read
_ENDS_STREAM = re.compile("[\0\uffff]")
_OUTPUT = re.compile(r"\[(\d+)\]|\.?\[\]|[#*@~\\]")


class Apertium(TranslatorBackend):
    batch_size = 128
    concurrency = os.cpu_count() or 1
    local = True
    hub = "en"

    def __init__(self, data_dir: str | None = None) -> None:
        program = shutil.which("apertium")
        if program is None:
            raise ParaguardError(f"Apertium is not installed. {INSTALL}")
        usual = os.environ.get("APERTIUM_DATADIR") or Path(program).resolve().parents[1] / "share/apertium"
        folder = Path(data_dir or usual).expanduser() / "modes"
        modes = {
            (canonical(pair[1]), canonical(pair[2])): path
            for path in sorted(folder.glob("*.mode"))
            if (pair := re.fullmatch("([a-z]{2,3})-([a-z]{2,3})", path.stem))
        }
        self._modes = {pair: path for pair, path in modes.items() if self.hub in pair and pair[::-1] in modes}
        if not self._modes:
            raise ParaguardError(f"{folder} holds no Apertium pair both from and to English. {INSTALL}")

    @cached_property
    def identity(self) -> Mapping[str, Any]:
        version = _run(["apertium", "-V"]).decode().strip()
        pairs = {"-".join(pair): _data_hash(mode) for pair, mode in self._modes.items()}
        return {"backend": "apertium", "version": version, "pairs": pairs}

    async def languages(self) -> Collection[str]:
        return {source for source, _ in self._modes}

    async def pace(self) -> Pace:
        return await translation_pace(self)

    async def translate(self, requests: Sequence[TranslationRequest]) -> Sequence[str]:
        source, target = requests[0].source, requests[0].target
        if (source, target) not in self._modes:
            raise ParaguardError(
                f"No Apertium pair from {name(source)} to {name(target)} and back is installed. "
                "Install one, or choose another translator."
            )
        texts = [request.text for request in requests]
        return await asyncio.to_thread(_translate, self._modes[source, target], texts)


def _translate(mode: Path, texts: list[str]) -> list[str]:
    streams = [_escaped(text).encode() for text in texts]
    for command in _pipeline(mode):
        is_hmm_tagger = command[0].endswith("apertium-tagger") and not {"-x", "-gx"}.intersection(command)
        batches = [[stream] for stream in streams] if is_hmm_tagger else [streams]
        streams = [stream for batch in batches for stream in _run_on(command, batch)]
    return [_restored(out.decode(errors="replace"), text) for out, text in zip(streams, texts, strict=True)]


def _escaped(text: str) -> str:
    numbers = count()
    text = _KEPT.sub(lambda _: f"[{next(numbers)}]", _ENDS_STREAM.sub(" ", text))
    return _ESCAPED.sub(r"\\\g<0>", text) + END


def _restored(stream: str, original: str) -> str:
    """Less Apertium's marks, and with each of the user's once, though some rules repeat them."""
    kept = {str(number): marks for number, marks in enumerate(_KEPT.findall(original))}
    return _OUTPUT.sub(lambda found: kept.pop(found[1], ""), stream)


@cache
def _pipeline(mode: Path) -> list[list[str]]:
    line = _run(["apertium-wblank-mode", "-z", str(mode)]).decode()
    # As `apertium -u` fills them: no marks on unknown words, and no option for the tagger.
    return [
        ["-n" if word == "$1" else word for word in shlex.split(command) if word != "$2"]
        for command in line.split(" | ")
    ]


def _run_on(command: list[str], streams: list[bytes]) -> list[bytes]:
    outputs = _run(command, b"\0".join([*streams, b""])).rstrip(b"\0").split(b"\0")
    if len(outputs) != len(streams) or not all(outputs):
        raise CallFailed(f"Apertium's {command[0]} lost a text")
    return outputs


def _run(command: list[str], given: bytes = b"") -> bytes:
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    try:
        done = subprocess.run(command, input=given, capture_output=True, timeout=TIMEOUT, env=environment)
    except FileNotFoundError:
        raise ParaguardError(f"Apertium needs the program {command[0]}. {INSTALL}") from None
    except subprocess.TimeoutExpired:
        raise CallFailed(f"Apertium's {command[0]} took more than {TIMEOUT} seconds") from None
    if done.returncode:
        raise CallFailed(f"Apertium's {command[0]} ended with status {done.returncode}")
    return done.stdout


def _data_hash(mode: Path) -> str:
    """Of the pipeline's words and files, wherever they are installed."""
    total = sha256()
    for word in shlex.split(mode.read_text(encoding="utf-8")):
        path = Path(word)
        total.update(path.read_bytes() if path.is_absolute() and path.is_file() else word.encode())
    return total.hexdigest()[:16]
