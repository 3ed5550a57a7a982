"""How fast a chat engine reads and writes for one request."""

import time
from dataclasses import dataclass, field

from paraguard.backends.local.chat_format import ChatFormat
from paraguard.backends.local.generation import ChatEngine, Generation
from paraguard.backends.timing import TRIES, Pace, line_through

SHORT, LONG, WRITTEN = 16, 128, 9  # tokens


@dataclass
class _Timed(Generation):
    times: list[float] = field(default_factory=lambda: [time.perf_counter()])  # its start, and each token

    def write(self, token: int) -> bool:
        self.times.append(time.perf_counter())
        return super().write(token)


async def chat_pace(engine: ChatEngine, format: ChatFormat) -> Pace:
    async def timed(size: int, limit: int) -> tuple[tuple[int, float], float]:
        """The prompt's size with the seconds to the first token, and the seconds for each further token."""
        size, firsts, steps = min(size, format.context // 2), [], []
        for number in range(1, TRIES + 1):
            # A model goes on counting, and no try finds the prompt of another in the engine's cache.
            prompt = format.tokens(", ".join(map(str, range(number * size, (number + 1) * size))))[:size]
            await engine.generate([reply := _Timed(format, prompt, min(limit, size), [], 0, 1, 0)])
            start, *tokens = reply.times
            firsts += [at - start for at in tokens[:1]]
            steps += [(tokens[-1] - tokens[0]) / (len(tokens) - 1)] if tokens[1:] else []
        return (size, min(firsts, default=0)), min(steps or firsts, default=0)

    (short, _), (long, step) = await timed(SHORT, 1), await timed(LONG, WRITTEN)
    first, reading = line_through(short, long)
    return Pace(first - step, reading, step)  # the first token comes with the reading
