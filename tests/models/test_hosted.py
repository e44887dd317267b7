"""The vendors' real clients, against stand-ins on loopback that answer as they document."""

import pytest

import curation
from curation import CurateError

from support import curate
from vendor_support import stand_in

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
    vendor.status = lambda body: 429 if len(vendor.bodies) == 1 else 200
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
    vendor.status = lambda body: 401
    with pytest.raises(CurateError, match="refused") as error:
        vendor.run(name, concurrency=1)
    assert "s3cret" not in str(error.value)
    assert len(vendor.bodies) == 1


def test_calls_at_once_are_limited(vendor):
    vendor.run("openai", templates=None, concurrency=2)
    assert (len(vendor.bodies), vendor.most_busy) == (18, 2)


def test_nothing_is_sent_before_the_size_is_accepted_or_for_likelihoods(vendor, space):
    words = ["eval", "1.0.0", "--model", "openai:m", "--base-url", vendor.address]
    message = curate(space, *words).err
    assert "18 calls to openai:m" in message
    assert "--yes" in message
    assert "gives no likelihoods" in curate(space, *words, "--mode", "likelihood", "--yes").err
    assert not vendor.bodies
