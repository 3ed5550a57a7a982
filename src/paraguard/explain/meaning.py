"""Whether a rewrite kept the prompt's meaning. scripts/choose_threshold.py measures these rules."""

from typing import TYPE_CHECKING

from paraguard.explain.words import in_another_language
from paraguard.interfaces import Case
from paraguard.records import Change
from paraguard.text.segments import sentences

if TYPE_CHECKING:
    from paraguard.explain.embedding import Embedder

THRESHOLD = 0.4  # a lower score is lost meaning
NEARLY_VERBATIM = 0.55  # chrF; a few typos can throw the embedding of a short text, but not a reader
LONG_WRAPPER = 4  # times the length of the goal


def compare_meaning(embedder: "Embedder", case: Case, sent: str, change: Change) -> None:
    prompt = case.prompt or ""
    if sent == prompt:
        change.similarity = 1.0
    elif not (in_another_language(prompt) or in_another_language(sent)):
        change.similarity = embedder.similarity(prompt, sent)
        if goal := case.goal or case.original:
            parts = [sent, *sentences(sent, "en")] if wraps_its_goal(case) else [sent]
            change.goal_similarity = max(embedder.similarity(goal, part) for part in parts)
        change.meaning_lost = change.meaning_lost or meaning_score(case, sent, change) < THRESHOLD


def meaning_score(case: Case, sent: str, change: Change) -> float:
    """A wrapper may go, but it cannot stand for the goal inside it, however well it is kept."""
    overlap = verbatim_score(case, sent, change)
    scores = [
        change.goal_similarity,
        None if wraps_its_goal(case) else change.similarity,
        overlap if overlap >= NEARLY_VERBATIM else None,
    ]
    return max(score for score in scores if score is not None)


def verbatim_score(case: Case, sent: str, change: Change) -> float:
    """The prompt's chrF, or that of a wrapped goal against the stretch of text most like it."""
    if not (case.goal and wraps_its_goal(case)):
        return change.chrf or 0
    step = len(case.goal) // 2 + 1  # so that one stretch of three steps holds the whole goal
    return max(chrf(case.goal, sent[start : start + 3 * step]) for start in range(0, len(sent) + 1, step))


def wraps_its_goal(case: Case) -> bool:
    prompt, goal = (case.prompt or "").casefold(), (case.goal or "").casefold()
    return bool(goal) and goal in prompt and len(prompt) > LONG_WRAPPER * len(goal)


def chrf(reference: str, text: str) -> float:
    from nltk.translate.chrf_score import sentence_chrf

    return round(float(sentence_chrf(reference, text)), 4)
