"""The review page's requests: who may make them, and what each does in the session."""

import secrets
from collections import defaultdict
from threading import Lock
from typing import Any

import numpy as np
import orjson
from flask import Flask, Response, abort, request

from curation.annotation.new_round import new_round
from curation.annotation.sound_text import CorruptTextError
from curation.core.columns import to_records
from curation.core.errors import CurateError
from curation.core.messages import collected_notices, count
from curation.core.schema import CARRY_OVER, SPLITS
from curation.release.diff import ORIGINAL, diff
from curation.release.layout import releases
from curation.workflows.report.page import render, render_report
from curation.workflows.review import blind
from curation.workflows.review.history import Tab
from curation.workflows.review.patterns import SHOWN, is_pattern
from curation.workflows.review.queues import QUEUES, Filters
from curation.workflows.review.session import ChangedError, Session
from curation.workflows.review.views import Json

_PAGE, _MOST_CHANGES = 25, 200
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _filters(session: Session, given: Json) -> Filters:
    named: dict[str, Any] = {n: str(given[n]) for n in Filters._fields if given.get(n)}
    return blind.untelling(Filters(**named)) if session.tab.is_blind else Filters(**named)


def _chosen(session: Session, given: Json) -> tuple[list[str], int]:
    """Return the ticked ids, or else all that pass the filters, and how many are passed over.

    Outside the queue of decided items, a verdict on many never replaces one that was given already.
    """
    filters = _filters(session, given)
    places = session.find(given["ids"]) if given.get("ids") else session.select(filters)
    is_kept = given["action"] == "decide" and filters.queue != "decided"
    passed = session.queues.is_decided[places] & is_kept
    if passed.all():
        raise CurateError(
            "Each of them has a decision already." if len(places) else "No item is selected."
        )
    return session.ranking.state.items["id"].take(places[~passed]).tolist(), int(passed.sum())


def _list(session: Session, given: Json) -> Json:
    filters, queues = _filters(session, given), session.queues
    of_patterns = filters.queue == "patterns"
    listed = session.patterns.select(filters) if of_patterns else session.select(filters)
    start = min(max(int(given.get("start") or 0), 0), max(len(listed) - 1, 0)) // _PAGE * _PAGE
    page = listed[start : start + _PAGE]
    rows = page if isinstance(page, list) else session.rows(page)
    is_mixed = filters.queue in ("all", "changed")
    decided = np.count_nonzero(queues.is_decided[np.asarray(listed)]) if is_mixed else 0
    sizes = {
        name: len(session.select(_filters(session, given | {"queue": name}))) for name in QUEUES
    }
    counts_checks = not (of_patterns or session.tab.is_blind)
    return {
        "total": len(listed),
        "left": len(listed) - int(decided),
        "start": start,
        "rows": [*map(blind.withheld, rows)] if session.tab.is_blind else rows,
        "queues": sizes | {"patterns": len(session.patterns.select(filters))},
        "checks": queues.count_checks(session.select(filters._replace(check="")))
        if counts_checks
        else None,
        "rounds": session.ranking.state.record.round_names,
    }


def _item(session: Session, given: Json) -> Json:
    name = given["id"]
    item = (
        session.pattern(name, int(given.get("shown") or SHOWN))
        if is_pattern(name)
        else session.item(name)
    )
    is_revealed = given.get("reveal") and item["decision"]
    return {"item": blind.withheld(item) if session.tab.is_blind and not is_revealed else item}


def _set_blind(session: Session, given: Json) -> Json:
    session.tab.is_blind = bool(given["blind"])
    return {}


def _decide(session: Session, given: Json) -> Json:
    name, version, verdict, why = (
        given.get(key, "") for key in ("id", "version", "verdict", "why")
    )
    if is_pattern(name):
        changed = session.decide_pattern(name, version, verdict, why)
        what = f"{verdict}, for {count(changed, 'item')} of {name}" if changed else name
    else:
        is_sound = bool(given.get("text_is_sound"))
        changed = session.decide([name], version, verdict, why, given.get("corrections"), is_sound)
        what = (
            f"the work is carried over to {name}"
            if verdict == CARRY_OVER
            else f"{name} is {verdict}"
        )
    return {"said": f"{'Saved' if changed else 'Already so'}: {what}."}


def _take_back(session: Session, given: Json) -> Json:
    session.take_back([given["id"]], given["version"])
    return {"said": f"Taken back: {given['id']}.", "id": given["id"]}


def _undo(session: Session, given: Json) -> Json:
    action = session.undo(given["action"])
    return {"said": f"Undone: {action.what}.", "id": action.shown}


def _preview(session: Session, given: Json) -> Json:
    (ids, passed), action = _chosen(session, given), given["action"]
    summary = (
        f"A round of {count(len(ids), 'item')}, with twins as one." if action == "round" else ""
    )
    summary += f"It passes over {count(passed, 'item')} with a decision." if passed else ""
    changes = []
    if session.tab.is_blind:
        summary += " Blind mode hides what would change."
    elif action != "round":
        changes = session.preview(ids, given.get("verdict"), action == "undo")
    return {"summary": summary, "changes": changes, "version": session.version(ids)}


def _apply(session: Session, given: Json) -> Json:
    (ids, _), version = _chosen(session, given), given["version"]
    if given["action"] == "decide":
        made = session.decide(ids, version, given.get("verdict"), given.get("why"))
        return {"said": f"Saved: {count(made, 'decision')}."}
    if given["action"] == "undo":
        return {"said": f"Undone: {count(session.take_back(ids, version), 'decision')}."}
    name = given["name"]
    items = new_round(name, ids=ids, audit=0, gold=0, workspace=session.space).items
    session.refresh()
    advice = f"Send it out with: curate round push {name}"
    return {"said": f"Round {name} has {count(items, 'item')}. {advice}"}


def _release(session: Session, _: Json) -> Json:
    if session.tab.is_blind:
        raise CurateError(blind.REFUSAL)
    since = next((folder.name for folder in releases(session.space)[-1:]), None)
    changes = diff(since or ORIGINAL, workspace=session.space).changes
    of_set = changes["id"].str.replace(r"(?s):.*", "", regex=True) != changes["source"]
    where = changes["change"].map({"added": " to", "removed": " from"}).fillna(" in").astype("str")
    changes["change"] += (where + " the set " + changes["source"]).where(of_set, "")
    counts = changes["change"].value_counts().to_dict()
    return {"since": since, "counts": counts, "changes": to_records(changes.head(_MOST_CHANGES))}


_CALLS = {
    "stamp": lambda *_: {},
    "list": _list,
    "item": _item,
    "decide": _decide,
    "take_back": _take_back,
    "blind": _set_blind,
    "undo": _undo,
    "preview": _preview,
    "apply": _apply,
    "release": _release,
}


def make_app(session: Session, token: str, lock: Lock) -> Flask:
    """Return the application. It holds `lock` while it uses the session."""
    app = Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    tabs: dict[str | None, Tab] = defaultdict(Tab)

    @app.before_request
    def admit() -> None:
        origin = request.headers.get("Origin", own := f"http://{request.host}")
        if origin != own or not secrets.compare_digest(
            request.args.get("token", "").encode(), token.encode()
        ):
            abort(403, "Open the address that `curate review` printed, with its token.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(CurateError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> Response:
        if isinstance(error, CorruptTextError):
            remedy = "Correct its text, or say that the text is sound, and give the label again."
            return _as_json({"error": f"{error.fault} {remedy}", "corrupt": True}, 400)
        return _as_json({"error": str(error)}, 409 if isinstance(error, ChangedError) else 400)

    @app.get("/")
    def page() -> str:
        with lock:
            session.refresh()
            queues = QUEUES | ({"patterns": "Patterns"} if session.patterns.rows else {})
            folder = session.space.root.resolve().name
            return render(
                "review",
                session.ranking,
                folder=folder,
                queues=queues,
                sets=[*session.ranking.state.settings.sets],
                splits=SPLITS,
            )

    @app.get("/report")
    def report() -> str:
        with lock:
            session.refresh()
            if tabs[request.args.get("tab")].is_blind:
                abort(403, blind.REFUSAL)
            return render_report(session.space, session.state)

    @app.post(f"/api/<any({','.join(_CALLS)}):name>")
    def call(name: str) -> Response:
        with lock:
            session.refresh()
            session.tab = tabs[request.args.get("tab")]
            with collected_notices() as notices:
                answer = _CALLS[name](session, request.get_json())
            last = next(
                ({"number": one.number, "what": one.what} for one in session.tab.actions[-1:]), None
            )
            about = {"stamp": session.stamp, "blind": session.tab.is_blind, "undo": last}
            return _as_json(answer | about | {"notes": [] if session.tab.is_blind else notices})

    return app


def _as_json(value: Any, status: int = 200) -> Response:
    return Response(
        orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY), status, mimetype="application/json"
    )
