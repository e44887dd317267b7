"""The vendors' real clients, against stand-ins on loopback that answer as they document."""

import json
import math
from hashlib import sha256

import orjson
import pandas as pd
import pytest

import curation
from curation import CurateError

from support import curate
from vendor_support import ERRORS, stand_in

pytestmark = [pytest.mark.extras("any_llm"), pytest.mark.slow]
VENDORS = ["openai", "anthropic", "google", "cohere", "ollama"]


@pytest.fixture
def vendor(space, monkeypatch, loopback_only):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "COHERE"):
        monkeypatch.setenv(f"{name}_API_KEY", "s3cret")
    monkeypatch.setattr("curation.models.hosted.FIRST_WAIT_SECONDS", 0.001)
    curation.make_release(workspace=space)
    with stand_in() as state:
        state.run = lambda name, **options: curation.run_eval(
            "1.0.0",
            f"{name}:m",
            base_url=state.address,
            workspace=space,
            **{"templates": ["0"]} | options,
        ).iloc[0]
        yield state


@pytest.mark.parametrize("name", VENDORS)
def test_completion_and_structured_output_after_a_rate_limit(vendor, name):
    vendor.status = lambda body: "rate limit" if len(vendor.bodies) == 1 else 200
    assert vendor.run(name, concurrency=1)["cleaned"] == pytest.approx(2 / 3)
    if name != "ollama":  # Its client drops the headers.
        assert vendor.times[1] - vendor.times[0] >= 1
    assert vendor.run(name, mode="structured", keys=["answer_is_yes"])["cleaned"] == pytest.approx(
        2 / 3
    )
    assert "boolean" in vendor.bodies[-1].lower()


@pytest.mark.parametrize("name", VENDORS)
def test_a_failed_call_is_not_a_wrong_answer_and_nothing_is_paid_twice(vendor, name):
    vendor.status = lambda body: 500 if "ducks" in body else 200
    row = vendor.run(name)
    assert (row["cleaned"], row["missing"], row["answers"]) == (1, 1, 2)
    vendor.bodies.clear()
    vendor.status = lambda body: 200
    assert (vendor.run(name)["missing"], len(vendor.bodies)) == (0, 1)


@pytest.mark.parametrize("name", VENDORS)
def test_a_refused_key_stops_the_run_and_is_not_shown(vendor, name):
    vendor.status = lambda body: "bad key"
    with pytest.raises(CurateError, match="the key was refused") as error:
        vendor.run(name, concurrency=1)
    assert not any(words in str(error.value) for words in ("s3cret", "temperature"))
    assert len(vendor.bodies) == 1


def test_calls_at_once_are_limited(vendor):
    vendor.run("openai", templates=None, concurrency=2)
    assert (len(vendor.bodies), vendor.most_busy) == (18, 2)


def test_nothing_is_sent_before_the_size_is_accepted_or_for_likelihoods(vendor, space):
    words = ["eval", "1.0.0", "--model", "openai:m", "--base-url", vendor.address]
    message = curate(space, *words).err
    assert "18 calls to openai:m" in message
    assert "--yes" in message
    assert "gives no likelihoods" in curate(space, *words, "--mode", "cancel", "--yes").err
    words[3] = "anthropic:m"
    assert "gives no likelihoods" in curate(space, *words, "--mode", "likelihood", "--yes").err
    assert not vendor.bodies


@pytest.mark.parametrize(
    ("name", "fault"), [(name, one) for name in VENDORS for one in ERRORS[name] if "credit" in one]
)
def test_an_empty_account_is_named_at_the_first_call(vendor, name, fault):
    vendor.status = lambda body: fault
    with pytest.raises(CurateError, match="no credit left, or has used up its quota") as error:
        vendor.run(name, concurrency=1)
    assert ("temperature" in str(error.value), len(vendor.bodies)) == (False, 1)


@pytest.mark.parametrize(
    ("name", "ending", "counted"),
    [
        *((name, "cut off", "cut_off") for name in VENDORS),
        ("openai", "refusal", "refused"),
        ("openai", "filter", "filtered"),
        *(("server", ending, "failed") for ending in ("error", "abort", "unsaid")),
        ("server", "full window", "cut_off"),
        ("anthropic", "refusal", "refused"),
        ("google", "filter", "filtered"),
        ("google", "blocked prompt", "filtered"),
        ("google", "error", "failed"),
        ("cohere", "error", "failed"),
    ],
)
def test_what_is_no_answer_is_counted_and_asked_again(vendor, caplog, name, ending, counted):
    vendor.ending = lambda body: ending if "ducks" in body else "stop"
    vendor.answer = lambda body: "It means yes" if "ducks" in body else "No."
    for _ in range(2):
        row = vendor.run(name)
        gaps = {gap: int(gap == counted) for gap in ("cut_off", "refused", "filtered", "failed")}
        assert row[[*gaps]].to_dict() == gaps
        assert (row["answers"], row["missing"], row["completion_accuracy"]) == (2, 1, 1)
    assert "1 of 3 replies" in caplog.text
    vendor.ending, vendor.bodies = lambda body: "stop", []
    assert (vendor.run(name)["cleaned"], len(vendor.bodies)) == (1, 1)


@pytest.mark.parametrize("name", VENDORS)
@pytest.mark.parametrize("inline", [False, True])
def test_thinking_is_kept_apart_from_the_answer(vendor, name, inline):
    vendor.answer = lambda body: "<think>yes or no?</think>\n" * inline + "No"
    vendor.ending = lambda body: "stop" if inline else "thinking"
    row = vendor.run(name)
    assert (row["cleaned"], row["completion_accuracy"]) == (pytest.approx(2 / 3), 1)
    answers = pd.read_csv(row["answers_file"])
    assert (set(answers["reply"].str.strip()), set(answers["thinking"])) == ({"No"}, {"yes or no?"})


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("openai", '"reasoning_effort":"low"'),
        ("anthropic", '"effort":"low"'),
        ("google", "thinking_budget"),
        ("cohere", '"thinking":{'),
        ("ollama", '"think":"low"'),
    ],
)
def test_a_model_gets_room_and_the_effort_that_was_asked_for(vendor, name, sent):
    vendor.run(name)
    assert "4000" in vendor.bodies[-1]
    assert "effort low" in vendor.run(name, effort="low")["setting"]
    assert (len(vendor.bodies), sent in vendor.bodies[-1].replace(" ", "")) == (6, True)
    assert ("temperature" in vendor.bodies[-1]) == (name not in ("openai", "anthropic"))


def test_a_run_with_no_answer_has_no_score_and_a_long_one_stops_early(vendor, space, demo):
    vendor.ending = lambda body: "cut off"
    row = vendor.run("openai")
    assert (math.isnan(row["cleaned"]), row["cut_off"]) == (True, 3)
    words = ["eval", "1.0.0", "--model", "openai:m", "--base-url", vendor.address, "--yes"]
    assert "cut off: 18" in curate(space, *words).out
    assert "18 cut off" in curation.make_report(workspace=space).read_text("utf-8")
    vendor.bodies.clear()
    assert "raise --max-tokens" in curate(demo, *words).err
    assert len(vendor.bodies) < 30


@pytest.mark.parametrize(
    ("fault", "counted"),
    [("filtered prompt", "filtered"), ("moderated", "filtered"), (400, "failed")],
)
def test_one_prompt_that_is_always_rejected_stops_no_run(vendor, fault, counted):
    vendor.status = lambda body: fault if "ducks" in body else 200
    for _ in range(2):
        assert vendor.run("openai")[[counted, "answers"]].tolist() == [1, 2]


def test_a_hint_is_given_only_for_the_option_at_fault(vendor):
    vendor.status = lambda body: "temperature"
    with pytest.raises(CurateError, match="Give --no-temperature"):
        vendor.run("openai")
    vendor.status = lambda body: 400
    with pytest.raises(CurateError, match=r"rejected \(400\)\.$"):
        vendor.run("openai")


def test_a_server_gets_the_limit_under_both_names_unless_it_refuses(vendor):
    vendor.run("server", max_tokens=7)
    sent = json.loads(vendor.bodies[-1])
    assert (sent["max_tokens"], sent["max_completion_tokens"]) == (7, 7)
    vendor.status = lambda body: "both limits" if '"max_tokens"' in body else 200
    vendor.bodies.clear()
    assert vendor.run("server", templates=["1"], concurrency=1)["answers"] == 3
    assert len(vendor.bodies) == 4


@pytest.mark.parametrize("fault", ["short window", "too large", "low limit"])
def test_a_model_with_less_room_is_asked_for_less(vendor, caplog, fault):
    vendor.status = lambda body: fault if "4000" in body else 200
    assert vendor.run("server")["answers"] == 3
    assert json.loads(vendor.bodies[-1])["max_tokens"] == 1000
    assert (len(vendor.bodies), "lowered, as far as 1,000" in caplog.text) == (6, True)


def test_anthropic_takes_a_high_limit(vendor):
    assert vendor.run("anthropic", effort="high")["answers"] == 3


def test_many_replies_that_are_always_empty_stop_no_rerun(vendor):
    vendor.answer = lambda body: "Yes" if "ducks" in body else ""
    for _ in range(2):
        assert vendor.run("openai", templates=None, concurrency=1)[
            ["failed", "answers"]
        ].tolist() == [12, 6]


def test_continuations_that_come_on_a_second_run_are_written(vendor):
    vendor.ending = lambda body: "stop" if "ducks" in body else "cut off"
    first = vendor.run("openai", mode="continue")["answers_file"]
    vendor.ending = lambda body: "stop"
    second = vendor.run("openai", mode="continue")["answers_file"]
    assert [len(pd.read_excel(file, engine="openpyxl")) for file in (first, second)] == [1, 3]


@pytest.mark.parametrize("metric", ["prc", "irr", "psi"])
def test_a_metric_with_no_answers_is_undefined(vendor, space, metric):
    vendor.ending = lambda body: "cut off"
    options = {"base_url": vendor.address, "limit": 2, "workspace": space}
    row = curation.pragmatics(metric, "openai:m", **options).summary.iloc[0]
    assert (row["items"], row["missing"] > 0) == (0, True)


def test_score_gives_the_same_from_the_file_of_answers(vendor, space):
    vendor.ending = lambda body: "cut off" if "novel" in body else "stop"
    row = vendor.run("openai")
    again = curation.score("1.0.0", row["answers_file"], workspace=space)
    assert again[["model", "cleaned", "missing"]].values.tolist() == [["openai:m", 0.5, 1]] * 2


def first_token(shares):
    top = [{"token": token, "logprob": math.log(share)} for token, share in shares.items()]
    return [top[0] | {"top_logprobs": top}]


def test_likelihoods_come_from_the_top_tokens_and_one_outside_is_said(vendor, space, caplog):
    shares = {
        "ducks": {"Yes": 0.5, " yes": 0.1, "No": 0.2, "Not": 0.1},
        "lunch": {"Sorry": 0.9, "No": 0.01, "Ye": 0.05},
        "novel": {"Well": 0.9},
    }

    def of(body):
        return next(own for word, own in shares.items() if word in body)

    vendor.tokens, vendor.answer = (
        lambda body: first_token(of(body)),
        lambda body: max(of(body), key=of(body).get),
    )
    vendor.ending = lambda body: "cut off"
    row = vendor.run("openai", mode="likelihood")
    assert row[["cleaned", "answers", "outside_top", "no_label_in_top"]].tolist() == [1, 2, 1, 1]
    assert 'outside the top tokens, and got the probability 0: "yes" in 1 answer' in caplog.text
    assert (row["labels_unlikely"], "in 1 of 3 replies, the labels" in caplog.text) == (1, True)
    stored = curation.export("predictions", workspace=space)["probabilities"]
    assert [one[1] for one in stored] == pytest.approx([0.75, 0])


@pytest.mark.parametrize(
    ("text", "tokens", "words"),
    [
        ("No", None, "gives no token probabilities"),
        ("<think>Hm", {"<think>": 0.9, "yes": 0.1}, "thinks before it answers"),
        ("Yes", {"Y": 0.9, "No": 0.1}, 'spells the label "yes" with several tokens'),
    ],
)
def test_likelihoods_that_would_mislead_are_refused(vendor, text, tokens, words):
    vendor.answer, vendor.tokens = lambda body: text, lambda body: tokens and first_token(tokens)
    with pytest.raises(CurateError, match=words):
        vendor.run("server", mode="likelihood", concurrency=1)
    assert len(vendor.bodies) == 1


def test_replies_that_0_2_0_saved_are_used_unless_they_are_plainly_no_answer(vendor, space, caplog):
    vendor.run("openai")
    prompts = sorted(json.loads(body)["messages"][0]["content"] for body in vendor.bodies)
    (file,) = (space / "data/predictions/replies").iterdir()
    keys = (sha256(orjson.dumps([one, 50, None, True])).hexdigest()[:24] for one in prompts)
    texts = ["<think>yes?</think>No", "", "<think>It means yes"]
    lines = (
        {"format": 1, "request": key, "reply": text} for key, text in zip(keys, texts, strict=True)
    )
    file.write_text("\n".join(map(json.dumps, lines)))
    vendor.bodies.clear()
    assert (vendor.run("openai")["completion_accuracy"], len(vendor.bodies)) == (1, 2)
    assert "an earlier curate saved 1 answer" in caplog.text
