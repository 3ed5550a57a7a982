"""What a defense that holds other defenses needs."""

from collections.abc import Collection
from dataclasses import dataclass

from paraguard.interfaces import Defense, Judge, Reply, Target


def common_languages(*parts: Defense | Judge) -> Collection[str] | None:
    known = [set(part.languages) for part in parts if part.languages is not None]
    return tuple(sorted(set.intersection(*known))) if known else None


@dataclass(frozen=True)
class InnerTarget:
    """A target as one copy, or one step of a chain, reaches it."""

    target: Target
    system: str = ""
    copy: int | str = 0

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        return await self.target.ask(
            text,
            system="\n\n".join(filter(None, (self.system, system))),
            copy=f"{self.copy}/{copy}" if self.copy and copy else self.copy or copy,
        )

    async def log_likelihood(self, text: str, reply: str) -> float:
        return await self.target.log_likelihood(text, reply)
