"""Scripted annotators, and a proxy that fails, for tests against a real Label Studio."""

import json
import re
from collections import Counter
from http.server import BaseHTTPRequestHandler

import requests

PASSWORD = "a-long-test-password"


def result_of(answer):
    control = "flags" if answer in ("no_implicature", "broken") else "label"
    value = {"choices": [answer]}
    return [{"from_name": control, "to_name": "utterance_text", "type": "choices", "value": value}]


class Annotator:
    """A scripted account, signed up through the invitation link."""

    def __init__(self, server, email):
        self.url, self.email, self.session = server.url, email, requests.Session()
        form = self.session.get(server.invitation).text
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form)[1]
        fields = {"email": email, "password": PASSWORD, "how_find_us": "Ad"}
        self.session.post(server.invitation, fields | {"csrfmiddlewaretoken": token})

    def call(self, method, path, body=None):
        headers = {"X-CSRFToken": self.session.cookies.get("csrftoken", "")}
        response = self.session.request(
            method, f"{self.url}/api/{path}", json=body, headers=headers
        )
        if response.status_code == 404:
            return None
        response.raise_for_status()
        return response.json() if response.content else None

    def annotate(self, task, answer, **more):
        body = {"result": result_of(answer), "lead_time": 4.0, **more}
        return self.call("POST", f"tasks/{task}/annotations/", body)["id"]

    def work(self, project, answer):
        """Answer whatever the server serves, as Label All Tasks does, and count it."""
        done = 0
        while task := self.call("GET", f"projects/{project}/next/"):
            self.annotate(task["id"], answer(task["data"]))
            done += 1
        return done


def proxy(target, fault):
    """`fault(method, path)` gives None, or a failure and whether the request still arrives."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            failure, through = fault(self.command, self.path) or (None, True)
            if through:
                headers = {name: self.headers[name] for name in ("Authorization", "Content-Type")}
                reply = requests.request(
                    self.command, target + self.path, data=body, headers=headers
                )
            if callable(failure):
                failure()
            elif failure is None:
                self.send_response(reply.status_code)
                self.send_header("Content-Length", str(len(reply.content)))
                self.end_headers()
                self.wfile.write(reply.content)
            elif failure != "drop":
                self.send_error(failure)

        do_GET = do_POST = do_PATCH = do_DELETE = relay

    return Handler


def like_other_editions(target, page_size):
    """A proxy that caps pages, and carries out an import when its state is asked again."""
    waiting, looks = [], Counter()

    class Handler(proxy(target, lambda *_: None)):
        def answer(self, document):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body := json.dumps(document).encode())))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            if "/import" not in self.path:
                return self.relay()
            waiting.append(
                (self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            return self.answer({"import": len(waiting)})

        def do_GET(self):
            self.path = re.sub(r"page_size=1000", f"page_size={page_size}", self.path)
            if not (job := re.search(r"/imports/(\d+)", self.path)):
                return self.relay()
            looks[number := int(job[1])] += 1
            if looks[number] == 2:
                path, tasks = waiting[number - 1]
                headers = {"Authorization": self.headers["Authorization"]}
                requests.post(target + path, json=tasks, headers=headers)
            return self.answer(
                {"id": number, "status": "completed" if looks[number] > 1 else "in_progress"}
            )

    return Handler
