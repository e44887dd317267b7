import pandas as pd
import pytest

import curation
from curation.models.reply import read_reply


@pytest.mark.parametrize(
    ("text", "answer", "thinking"),
    [
        ("No", "No", ""),
        ("<think>yes or no?</think>No", "No", "yes or no?"),
        ("yes or no?\n</think>\n\nNo", "No", "yes or no?"),
        ("[THINK]yes?[/THINK]No", "No", "yes?"),
        ("<|channel>thought\nyes?<channel|>No", "No", "thought\nyes?"),
        ("<think>It means yes", None, "It means yes"),
        ("<think>a</think>Yes <think>or", None, "a\nor"),
    ],
)
def test_thinking_is_taken_out_and_is_no_answer_if_it_never_ends(text, answer, thinking):
    assert (read_reply(text).answer, read_reply(text).thinking) == (answer, thinking)


def test_score_reads_free_text_without_its_thinking(stored):
    replies = ["<think>no?</think>Yes", "<think>It means no"]
    answers = pd.DataFrame({"id": ["talk:1", "talk:2"], "prediction": replies})
    row = curation.score("1.1.0", answers, parser="whole_word", workspace=stored).iloc[0]
    assert (row["cleaned"], row["completion_accuracy"]) == (0.5, 0.5)
