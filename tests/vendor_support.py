"""A stand-in for the model vendors' servers, which answers as they document."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from support import serving


def reply(path, text, tokens=None):
    if "chat/completions" in path:
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": "stop",
            "logprobs": tokens and {"content": tokens},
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


def fixed_answer(body):
    return '{"answer_is_yes": false}' if "answer_is_yes" in body else "No."


class Vendor:
    def __init__(self):
        self.bodies, self.times, self.status = [], [], lambda body: 200
        self.answer, self.tokens = fixed_answer, lambda body: None
        self.busy, self.most_busy, self.lock = 0, 0, threading.Lock()


@contextmanager
def stand_in():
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
            text = state.answer(body)
            tokens = state.tokens(body) if "top_logprobs" in body else None
            error = {
                "error": {"code": status, "type": "error", "message": "key s3cret"},
                "message": "s3cret",
            }
            data = json.dumps(reply(self.path, text, tokens) if status == 200 else error).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After", "1") if status == 429 else None
            self.end_headers()
            self.wfile.write(data)

    with serving(Handler) as state.address:
        yield state
