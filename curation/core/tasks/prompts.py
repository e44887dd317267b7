"""Items as the text that a model is given."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
FINISH = "Finish the following text:"
_EXAMPLES = "The following are examples of the task:"


def lettered_options(options: Sequence[str] | None) -> str:
    """Put each option on a line, after its letter."""
    pairs = zip(ascii_lowercase, options or (), strict=False)
    return "\n".join(f"{letter}. {text}" for letter, text in pairs)


@dataclass(frozen=True)
class Template:
    """One way to put an item to a language model."""

    name: str
    group: str
    instruction: str
    text: str
    """With `{utterance}` and the like. The answer follows it after a space."""
    before_examples: str = _EXAMPLES

    def filled(self, item: Mapping[str, Any], lettered: bool) -> str:
        """Fill in an item's text, in one pass so that braces in it stay text."""
        parts = {**item, "options": lettered_options(item["options"])}
        above = [
            parts[name]
            for name, wanted in (("context", True), ("options", lettered))
            if wanted and parts[name] and f"{{{name}}}" not in self.text
        ]
        return "\n".join([*above, _PLACEHOLDER.sub(lambda found: parts[found[1]] or "", self.text)])

    def prompt(
        self,
        item: Mapping[str, Any],
        examples: Sequence[tuple[Mapping[str, Any], str]] = (),
        request: str = "",
        lettered: bool = False,
    ) -> str:
        """Build the whole prompt.

        `examples` come with their answers, and `request` is added to the instruction.
        """
        shown = [f"{self.filled(example, lettered)} {answer}" for example, answer in examples]
        instruction = f"{self.instruction} {request}".strip()
        parts = [
            self.before_examples if shown else "",
            *shown,
            instruction,
            self.filled(item, lettered),
        ]
        return "\n\n".join(filter(None, parts))
