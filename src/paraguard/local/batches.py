"""Which sequences run together. Each function gives lists of positions, shortest sequences first."""

from collections.abc import Sequence
from os.path import commonprefix

Tokens = list[str]

# Costs on a CPU, in units of one prompt token read in bulk.
STEP = 25  # a decoding step passes over all the weights, however few sequences it serves
FED_TOKEN = 0.5  # extra for a prompt token that is read in a decoding step
MOST_TOKENS = 16_384  # held by one batch, which bounds its memory


def by_length(sequences: Sequence[Tokens], most_tokens: int) -> list[list[int]]:
    """Batches that hold at most so many tokens once padded, or one sequence."""
    batches: list[list[int]] = []
    for position in _shortest_first(sequences):
        if not batches or (len(batches[-1]) + 1) * len(sequences[position]) > most_tokens:
            batches.append([])
        batches[-1].append(position)
    return batches


def for_generation(prompts: Sequence[Tokens], limits: Sequence[int]) -> list[list[int]]:
    """The cheapest batches.

    CTranslate2 does not pad prompts. It reads a batch in bulk as far as the shortest goes, and the rest a
    token a step. So a batch saves steps on the replies and spends steps on the spread of its lengths.
    """
    order = _shortest_first(prompts)
    cheapest: list[tuple[float, list[list[int]]]] = [(0, [])]  # for each number of prompts
    for end in range(1, len(order) + 1):
        shared, tokens, last_step, options = prompts[order[end - 1]], 0, 0, []
        for start in reversed(range(end)):
            prompt, size = prompts[order[start]], end - start
            shared = _common(shared, prompt)
            tokens += len(prompt)
            last_step = max(last_step, len(prompt) + limits[order[start]])
            # With a prompt of one token in a batch, CTranslate2 returns the others' prompts as their replies.
            if size > 1 and (size * last_step > MOST_TOKENS or len(prompt) == 1):
                break
            reading = tokens - (size - 1) * len(shared) + FED_TOKEN * (tokens - size * len(prompt))
            options.append((cheapest[start][0] + reading + STEP * (last_step - len(prompt)), start))
        cost, start = min(options)
        cheapest.append((cost, [*cheapest[start][1], order[start:end]]))
    return cheapest[-1][1]


def shared_prefix(prompts: Sequence[Tokens]) -> Tokens:
    """What is read once for all the prompts. It leaves each two tokens, for the fault named above."""
    return _common(*(prompt[:-2] for prompt in prompts)) if len(prompts) > 1 else []


def _common(*sequences: Tokens) -> Tokens:
    return list(commonprefix(sequences))  # noqa: RUF071  (tokens, not paths)


def _shortest_first(sequences: Sequence[Tokens]) -> list[int]:
    return sorted(range(len(sequences)), key=lambda position: len(sequences[position]))
