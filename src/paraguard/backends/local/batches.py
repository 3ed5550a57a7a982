"""Which sequences run together, as lists of their positions."""

from collections.abc import Iterator, Sequence
from os.path import commonprefix

Tokens = list[str]

# Costs, in units of one prompt token read in bulk.
STEP_ON_CPU = 15  # a decoding step passes over all the weights, however few sequences it serves
STEP_ON_GPU = 500  # an estimate
FED_TOKEN = 1  # extra for a prompt token that is read in a decoding step
MOST_TOKENS = 16_384  # held by one batch, which bounds its memory


def by_length(sequences: Sequence[Tokens], most_tokens: int, workers: int) -> list[list[int]]:
    """Batches that hold at most so many tokens once padded, or one sequence."""
    batches: list[list[int]] = []
    for share in _shares(sequences, [len(sequence) for sequence in sequences], workers):
        batches.append(share[:1])
        for position in share[1:]:
            if (len(batches[-1]) + 1) * len(sequences[position]) > most_tokens:
                batches.append([])
            batches[-1].append(position)
    return batches


def for_generation(
    prompts: Sequence[Tokens], limits: Sequence[int], workers: int, step: float
) -> list[list[int]]:
    """The cheapest batches.

    CTranslate2 does not pad prompts. It reads a batch in bulk as far as the shortest goes, and the rest a
    token a step. So a batch saves steps on the replies and spends steps on the spread of its lengths.
    """
    loads = [len(prompt) + 4 * limit for prompt, limit in zip(prompts, limits, strict=True)]
    shares = _shares(prompts, loads, workers)
    return [batch for share in shares for batch in _cheapest(share, prompts, limits, step)]


def _cheapest(
    order: list[int], prompts: Sequence[Tokens], limits: Sequence[int], step: float
) -> list[list[int]]:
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
            options.append((cheapest[start][0] + reading + step * (last_step - len(prompt)), start))
        cost, start = min(options)
        cheapest.append((cost, [*cheapest[start][1], order[start:end]]))
    return cheapest[-1][1]


def shared_prefix(prompts: Sequence[Tokens]) -> Tokens:
    """What is read once for all the prompts. It leaves each two tokens, for the fault named above."""
    return _common(*(prompt[:-2] for prompt in prompts)) if len(prompts) > 1 else []


def _common(*sequences: Tokens) -> Tokens:
    return list(commonprefix(sequences))  # noqa: RUF071  (tokens, not paths)


def _shares(sequences: Sequence[Tokens], loads: Sequence[int], workers: int) -> Iterator[list[int]]:
    """The sequences from short to long, cut into a share of like load for each worker."""
    shares: list[list[int]] = [[] for _ in range(workers)]
    total, before = sum(loads) + 1, 0
    for position in sorted(range(len(sequences)), key=lambda position: len(sequences[position])):
        shares[(before + loads[position] // 2) * workers // total].append(position)
        before += loads[position]
    return filter(None, shares)
