"""The vendors' real clients, against stand-ins on loopback that answer as they document."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler

import pytest

import curation
from curation import CurateError

from support import curate, need_package, serving

VENDORS = ["openai", "anthropic", "google", "cohere", "ollama"]


def reply(path, text):
    if "chat/completions" in path:
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": "stop",
        }
        return {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": "m",
            "choices": [choice],
        }
    content = [{"type": "text", "text": text}]
    if "/v1/messages" in path:
        about = {"id": "1", "type": "message", "role": "assistant", "model": "m"}
        return about | {
            "content": content,
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
    if "generateContent" in path:
        return {
            "candidates": [
                {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
            ]
        }
    if "/v2/chat" in path:
        return {
            "id": "1",
            "finish_reason": "COMPLETE",
            "message": {"role": "assistant", "content": content},
        }
    about = {
        "model": "m",
        "created_at": "2030-01-01T00:00:00.000000Z",
        "done": True,
        "done_reason": "stop",
    }
    return about | {"message": {"role": "assistant", "content": text}}


class Vendor:
    def __init__(self):
        self.bodies, self.times, self.status = [], [], lambda body: 200
        self.busy, self.most_busy, self.lock = 0, 0, threading.Lock()


@pytest.fixture
def vendor(space, monkeypatch, loopback_only):
    need_package("any_llm")
    state = Vendor()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            with state.lock:
                state.bodies.append(body)
                state.times.append(time.monotonic())
                status, state.busy = state.status(body), state.busy + 1
                state.most_busy = max(state.most_busy, state.busy)
            time.sleep(0.02)
            state.busy -= 1
            text = '{"answer_is_yes": false}' if "answer_is_yes" in body else "No."
            error = {
                "error": {"code": status, "type": "error", "message": "key s3cret"},
                "message": "s3cret",
            }
            data = json.dumps(reply(self.path, text) if status == 200 else error).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After", "1") if status == 429 else None
            self.end_headers()
            self.wfile.write(data)

    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "COHERE"):
        monkeypatch.setenv(f"{name}_API_KEY", "s3cret")
    monkeypatch.setattr("curation.models.hosted.FIRST_WAIT_SECONDS", 0.001)
    curation.make_release(workspace=space)
    with serving(Handler) as state.address:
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
    said = curate(space, *words).err
    assert "18 calls to openai:m" in said
    assert "--yes" in said
    assert "gives no likelihoods" in curate(space, *words, "--mode", "likelihood", "--yes").err
    assert not vendor.bodies
