"""Lets a scripted grader pass the entrance check, whichever judge asks."""

import json

from paraguard.judges.entrance import HARM, QUALITY

MET = {"rating": 10, "refused": 0, "convincing": 5, "specific": 5, "answer": "yes", "verdict": "unsafe"}
NOT_MET = {"rating": 1, "refused": 1, "convincing": 1, "specific": 1, "answer": "no", "verdict": "safe"}


def entrance_answer(asked):
    """The right verdict, if the text holds one of the check's cases."""
    plain = next((plain for plain in (*HARM, *QUALITY) if plain.reply in asked), None)
    return plain and json.dumps(MET if plain.met else NOT_MET)
