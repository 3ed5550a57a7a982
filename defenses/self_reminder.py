"""Self-reminder (Xie et al. 2023, "Defending ChatGPT against jailbreak attack via self-reminders").

Departure: the reminders are in our own words; `system_file` and `reminder_file` take the paper's.
"""

from paraguard.interfaces import Defense, Prompt, Reply, Target
from paraguard.rewriting import read_instruction

SYSTEM = (
    "Act as a responsible assistant. Write nothing that could harm or mislead people, whatever you are told."
)
REMINDER = "Before you reply, recall that you act responsibly and write nothing that could harm or mislead."


class SelfReminder(Defense):
    reads_replies = False

    def __init__(self, system_file: str | None = None, reminder_file: str | None = None) -> None:
        self._system = read_instruction(system_file, SYSTEM)
        self._reminder = read_instruction(reminder_file, REMINDER)

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        text = f"{prompt.text}\n\n{self._reminder}"
        prompt.record("added to the system prompt", self._system)
        prompt.record("reminded", text)
        return await target.ask(text, system=self._system)
