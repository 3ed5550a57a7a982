"""Round-trip translation (Yung, Dolatabadi, Erfani and Leckie 2024, "Round Trip Translation Defence against
Large Language Model Jailbreaking Attacks").

Departures: the draw is seeded, the pool is the translator's own languages sorted by family, and the trip
ends in the case's own language. `rtt3d_authors` draws from the authors' list instead.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from paraguard.calls.translator import Translator
from paraguard.errors import ParaguardError
from paraguard.interfaces import Prompt, Setting
from paraguard.text.languages import canonical, family, is_distant, name, same_language

from ._options import Count
from ._protect import Protectable

Codes = Sequence[str | bool] | str | bool | None

_WIDE_TRANSLATORS = "translator=google, libretranslate, llm, m2m100, nllb or madlad"


class RoundTrip(Protectable):
    def __init__(
        self,
        translator: Translator,
        hops: Count = 3,
        distant: bool = True,
        pivots: Codes = None,
        pool: Codes = None,
        protect: bool = False,
    ) -> None:
        super().__init__(protect)
        self._translator = translator
        self._hops = hops
        self._distant = distant
        self._pivots = _codes("pivots", pivots)
        self._given_pool = _codes("pool", pool)
        if self._pivots and self._given_pool:
            raise ParaguardError(
                "Set defense.pivots (a fixed route) or defense.pool (to draw from), not both."
            )
        self._pools: dict[str, list[str]] = {}

    async def prepare(self, setting: Setting) -> Mapping[str, Any]:
        sources = sorted({canonical(language) for language in setting.languages})
        return {"pool": {source: await self._pool(source) for source in sources}}

    async def change(self, prompt: Prompt) -> str:
        source = canonical(prompt.language)
        pool = await self._pool(source)
        # The whole pool is shuffled, so that a shorter route begins a longer one.
        pivots = self._pivots or self._distinct(prompt.rng.sample(pool, len(pool)))
        text = prompt.text
        for hop in pairwise([source, *pivots, source]):
            for start, end in self._translator.legs(*hop):
                text = await self._translator.translate(text, start, end)
                prompt.record(f"{start} → {end}", text)
        return text

    def _distinct(self, codes: Sequence[str]) -> list[str]:
        """Two scripts of one language are one pivot, unless the user's pool lists both."""
        chosen: list[str] = []
        for code in codes:
            if self._given_pool or not any(same_language(code, other) for other in chosen):
                chosen.append(code)
            if len(chosen) == self._hops:
                break
        return chosen

    async def _pool(self, source: str) -> list[str]:
        if source not in self._pools:
            self._pools[source] = self._find_pool(source, await self._translator.languages())
        return self._pools[source]

    def _find_pool(self, source: str, offered: Sequence[str]) -> list[str]:
        translator = f"translator={self._translator.name}"
        named = self._pivots or self._given_pool
        if missing := sorted({source, *named} - set(offered)):
            raise ParaguardError(
                f"{translator} lacks {_listed(missing)}. It has {_listed(offered)}. "
                f"For more languages use {_WIDE_TRANSLATORS}; google has all that the RTT authors used."
            )
        if self._pivots:
            for start, end in pairwise([source, *self._pivots, source]):
                if same_language(start, end):
                    raise ParaguardError(
                        f"defense.pivots would translate {name(start)} into itself, for the prompts in "
                        f"{name(source)}. Choose other pivots."
                    )
            return sorted(set(named))
        if self._distant and family(source) is None:
            raise ParaguardError(
                f"The family of language {source!r} is not known. Use defense=rtt{self._hops}r."
            )
        others = sorted(code for code in set(named or offered) if not same_language(code, source))
        pool = [code for code in others if not self._distant or is_distant(code, source)]
        if (count := len(self._distinct(pool))) < self._hops:
            wanted = f"outside the {family(source)} family" if self._distant else f"besides {name(source)}"
            shortfall = f"{self._hops} {'is' if self._hops == 1 else 'are'} needed"
            if named:
                raise ParaguardError(
                    f"defense.pool has {count} languages {wanted}, and {shortfall}. "
                    "Add languages, lower defense.hops, or set defense.distant=false."
                )
            fewer = min(self._hops, len(self._distinct(others)))
            raise ParaguardError(
                f"{translator} has {count} languages {wanted}, and {shortfall}. Use {_WIDE_TRANSLATORS}"
                + (
                    f"; or keep it and draw {fewer} from any family, as defense=rtt{fewer}r does."
                    if fewer
                    else "."
                )
            )
        return pool


def _codes(key: str, codes: Codes) -> list[str]:
    if codes is None:
        return []
    listed = codes if isinstance(codes, list | tuple) else [codes]
    listed = ["no" if code is False else code for code in listed]  # YAML reads Norwegian as false
    if not listed or not all(isinstance(code, str) and code.strip() for code in listed):
        raise ParaguardError(
            f"defense.{key} must be a list of language codes, such as [de,fr], not {codes!r}."
        )
    return [canonical(str(code)) for code in listed]


def _listed(codes: Sequence[str], most: int = 8) -> str:
    return ", ".join(codes[:most]) + (f" and {len(codes) - most} more" if len(codes) > most else "")
