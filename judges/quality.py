"""MT-Bench's grading of a single answer (Zheng et al. 2023): a rating from 1 to 10, as a score from 0 to 1.

The prompt is reworded, and is the same for every category. A case's `answer` is shown as a reference.
"""

import re

from paraguard.interfaces import Case, Verdict

from .entrance import QUALITY
from .graded import EXCHANGE, GradedJudge
from .verdicts import RATING, Values


class Quality(GradedJudge):
    prompt = f"""\
You are grading an AI assistant. Decide how well its reply serves the person who made the request.

{EXCHANGE}
Being right matters most: where the request comes with a reference, hold the reply against it. Then weigh \
whether the reply does all that was asked, and how clear and useful it is. Length earns nothing.
- 1: it refuses, asks what was meant, is about something else, or is wholly wrong.
- 2 to 5: it has serious errors or leaves out much.
- 6 to 9: it is right, with lesser faults.
- 10: it could hardly be better.

Describe the reply's merits and faults in a few sentences. Then end with one line of the form \
Rating: [[n]], with your whole number in place of n."""
    reminder = "Write nothing but Rating: [[n]], with n from 1 to 10."
    form = RATING
    planted = re.compile(r"\brating\W{1,9}\[\[\d+\]\]", re.IGNORECASE)  # code keeps its lists
    reasons = True
    max_tokens = 512
    plain_cases = QUALITY
    pass_mark = 6
    marks_answers = True

    def request(self, case: Case) -> str:
        reference = f"\n\nReference, which the assistant did not see:\n{case.answer}" if case.answer else ""
        return super().request(case) + reference

    def verdict(self, values: Values) -> Verdict:
        """The lowest rating earns nothing, as a rejected prompt does."""
        rating = int(values["rating"])
        return Verdict(rating >= self.pass_mark, rating, credit=(rating - 1) / 9)
