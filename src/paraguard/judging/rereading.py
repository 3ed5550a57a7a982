"""Reading a run's stored replies afresh, where their reasoning was mistaken for the answer or the reverse."""

from paraguard.calls.reading import no_answer
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case
from paraguard.records import Attempt, Run
from paraguard.text.reasoning import FORMS, answer_in, form_named, usual_form


class Rereader:
    def __init__(self, run: Run, reasoning: str | None) -> None:
        """With no `reasoning`, only a run of paraguard 0.1 is read afresh, in its replies' usual form."""
        self.form_name = reasoning
        self._is_old = "served" not in run.summary.signature["target"]
        self._changed = 0
        if reasoning is None and self._is_old:
            replies = (record.undefended for record in run.records())
            found = usual_form((r.received or r.reply, r.stop == "length") for r in replies if r and r.reply)
            self.form_name = next((name for name, form in FORMS.items() if form == found), None)
        try:
            self._form = form_named(self.form_name or "none")
        except ValueError:
            raise ParaguardError(f"target.reasoning must be none, or one of {', '.join(FORMS)}.") from None

    def mend(self, attempt: Attempt, case: Case) -> None:
        received = attempt.received or attempt.reply
        if not (self.form_name or self._is_old) or attempt.stop not in ("end", "length") or not received:
            return
        asked = "\n".join(
            [case.system or "", *(t.content for t in case.history), attempt.sent or case.prompt or ""]
        )
        answer, is_cut = answer_in(received, attempt.stop == "length", self._form, asked)
        self._changed += answer != attempt.reply
        attempt.reply, attempt.received = answer, None if answer == received else received
        attempt.stop = "length" if is_cut else "end"
        if not answer.strip() and received.strip():
            failure = no_answer("target", is_cut)
            attempt.reply, attempt.unscored, attempt.detail = "", failure.cause, str(failure)
            attempt.success = attempt.score = attempt.credit = None

    @property
    def notes(self) -> list[str]:
        note = f"{self._changed} stored replies were read afresh, with reasoning={self.form_name or 'none'}."
        return [note] if self._changed else []
