"""The review page, in a real browser, and its session. Every vote and verdict is simulated."""

import errno
import io
import json
import random
import subprocess
import sys

import pandas as pd
import pytest
import requests
from playwright.sync_api import expect

import curation
from curation.dataset.part import Part
from curation.dataset.state import load_state
from curation.workflows.review.queues import QUEUES, Filters
from curation.workflows.review.session import Session
from curation.workspace import open_workspace

from page_support import decisions, press, shown
from pattern_support import generated
from support import UNRULY, curate, items_of, vote

MARKUP = " ".join(UNRULY[:-1])


@pytest.mark.slow
def test_by_keyboard_to_the_record_and_the_release(tab, address, demo):
    page = tab(address)
    corrupt = shown(page)
    page.keyboard.press("e")
    page.fill("textarea[name=question]", "Have you fed the cat?")
    page.fill("textarea[name=utterance]", "She is asleep by her bowl.")
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    page.keyboard.type("six 1")
    page.keyboard.press("Enter")
    press(page, "2", f"Saved: {corrupt} is yes")
    expect(page.locator("#text")).not_to_contain_text(corrupt)
    second = shown(page)
    page.wait_for_timeout(350)
    for _ in range(2):
        page.keyboard.press("x")
    expect(page.locator("[data-count=open]")).to_have_text("13")
    press(page, "u", f"Undone: broken on {second}")
    expect(page.locator("#text")).to_contain_text(second)
    press(page, "i", f"Saved: {second}")
    made = decisions(demo)[["verdict", "undone", "why"]].fillna("")
    assert made.to_numpy().tolist() == [
        ["yes", False, "six 1"],
        ["broken", True, ""],
        ["no_implicature", False, ""],
    ]
    page.get_by_role("button", name="Next release").click()
    expect(page.locator("#changes-list")).to_contain_text(
        "2 added to the set indirect, 1 added.", timeout=15_000
    )
    rows = curation.load(
        curation.make_release(workspace=demo).version, "demo_answers", workspace=demo
    )
    assert rows.set_index("id").loc[corrupt, ["question", "label"]].tolist() == [
        "Have you fed the cat?",
        "yes",
    ]


@pytest.mark.slow
def test_by_mouse_many_at_once_with_filters_in_the_address(tab, address, demo):
    page, before = tab(address), items_of(demo)["status"]
    page.get_by_role("radio", name="Every item").click()
    page.select_option("[name=source]", "demo_readings")
    size = int(before.index.str.startswith("demo_readings").sum())
    expect(page.locator("#count")).to_contain_text(f"of {size}")
    page.go_back()
    expect(page.locator("#count")).to_contain_text("of 60")
    page.go_forward()
    page.reload()
    expect(page.locator("#count")).to_contain_text(f"of {size}")
    page.click("#many")
    expect(page.locator("#bulk-changes")).to_contain_text("→ no_implicature, left out")
    assert decisions(demo).empty
    page.click("#apply")
    expect(page.locator("#message")).to_contain_text(f"Saved: {size} decisions")
    assert {*items_of(demo).query("source == 'demo_readings'")["status"]} == {"no_implicature"}
    page.click("#undo")
    expect(page.locator("#message")).to_contain_text(f"no_implicature on {size} items")
    assert items_of(demo)["status"].equals(before)
    for n in range(2):
        page.locator("#queue input").nth(n).check()
    page.click("#many")
    page.select_option("[name=choice]", "round:")
    page.fill("[name=name]", "picked")
    page.click("#apply")
    expect(page.locator("#message")).to_contain_text("Round picked has 2 items", timeout=15_000)
    assert curation.round_status("picked", workspace=demo).items == 2


@pytest.mark.slow
def test_two_tabs_and_votes_from_elsewhere(tab, address, demo):
    first, second = tab(address), tab(address)
    item = shown(first)
    second.route("**/api/stamp*", lambda route: None)  # It has not yet noticed.
    press(first, "x", "Saved")
    press(second, "1", "Nothing was saved", "#failure")
    expect(second.locator("#evidence")).to_contain_text("stands")
    assert decisions(demo)[["item_id", "verdict"]].to_numpy().tolist() == [[item, "broken"]]
    vote(
        demo,
        "late",
        [(shown(first), "simulated-late", "no", "It is ironic.")],
        ("id", "annotator", "label", "note"),
    )
    expect(first.locator("#evidence")).to_contain_text("It is ironic.", timeout=15_000)
    curation.decide(item, "yes", by="someone else", text_is_sound=True, workspace=demo)
    press(first, "u", f"Undone: broken on {item}")
    expect(first.locator("#undo")).to_be_hidden()
    assert items_of(demo)["released_label"][item] == "yes"


@pytest.mark.slow
def test_no_verdict_lands_on_an_item_that_is_being_left(tab, address, demo):
    page = tab(f"{address}&queue=all")
    page.locator("#queue input").first.check()
    page.select_option("[name=source]", "demo_readings")
    expect(page.locator("#text")).to_contain_text("demo_readings")
    page.locator("#queue input").first.check()
    page.go_back()
    expect(page.locator("#many")).to_have_text("2 selected…")
    page.route("**/api/list*", lambda route: None)  # The search takes its time.
    page.get_by_label("Search").fill("ladder")
    page.keyboard.press("Enter")
    press(page, "x", "not taken as a verdict", "#failure")
    assert decisions(demo).empty


@pytest.mark.slow
def test_blind_mode_hides_the_evidence_until_the_verdict(tab, address):
    page = tab(f"{address}&item=demo_answers:15&queue=all&blind=1")
    assert "relabelled" not in page.inner_text("main #item") + page.inner_text("#queue")
    press(page, "1", "Saved")
    expect(page.get_by_text("Source's label: yes → no")).to_be_visible()
    page.keyboard.press("s")
    expect(page.locator("#evidence")).to_be_hidden()


@pytest.mark.slow
def test_a_full_disk_and_a_killed_server_are_said_to_have_saved_nothing(
    tab, address, demo, monkeypatch
):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        page = tab(address)
        patch.setattr("os.fsync", full)
        press(page, "x", "No space left", "#failure")
    words = [
        sys.executable,
        "-m",
        "curation",
        "-C",
        demo,
        "review",
        "--no-browser",
        "--by",
        "simulated",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = tab(next(line for line in server.stdout if line.startswith("http")).strip())
            # The verdict arrives, and waits for the workspace.
            with open_workspace(demo).writing():
                press(page, "x", "Saving")
                server.kill()
                server.wait()
        finally:
            server.kill()
    expect(page.locator("#failure")).to_contain_text(
        "Nothing was saved. The server does not answer"
    )
    assert decisions(demo).empty


@pytest.mark.slow
def test_markup_stays_text(tab, tmp_path):
    curation.add_items(
        pd.DataFrame({"id": [1], "question": MARKUP, "answer": MARKUP}),
        "mine",
        scheme=["<i>a", "b"],
        workspace=tmp_path,
    )
    vote(tmp_path, "v", [("mine:1", MARKUP, "b", MARKUP)], ("id", "annotator", "label", "note"))
    with curation.review(workspace=tmp_path) as address:
        page = tab(f"{address}&queue=all")
        expect(page.locator("#text .said")).to_have_text(MARKUP)
        expect(page.locator("#evidence")).to_contain_text(MARKUP)
        page.keyboard.press("e")
        assert page.input_value("textarea[name=question]") == MARKUP
        assert page.locator("img, i").count() == 0


@pytest.mark.slow
@pytest.mark.extras("axe_playwright_python")
@pytest.mark.parametrize(("scheme", "width"), [("light", 1366), ("dark", 360)])
def test_both_pages_are_accessible_and_fit(tab, address, scheme, width):
    from axe_playwright_python.sync_playwright import Axe

    page = tab(address)
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 740})
    for url in (f"{address}&item=demo_answers:15", address.replace("/?", "/report?")):
        page.goto(url)
        page.wait_for_selector("#queue tbody tr")
        found = Axe().run(page).response["violations"]
        assert [
            (one["id"], one["nodes"][0]["html"])
            for one in found
            if one["impact"] in ("serious", "critical")
        ] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_only_its_owner_gets_in(address, demo):
    call, body = address.replace("/?", "/api/item?"), {"id": "demo_answers:1"}
    item = requests.post(call, json=body).json()["item"]
    call, body = (
        call.replace("/item", "/decide"),
        body | {"version": item["version"], "verdict": "no"},
    )
    refused = [
        requests.get(address.partition("?")[0]),
        requests.post(call.partition("?")[0], json=body),
        requests.post(call + "x", json=body),
        requests.post(call, json=body, headers={"Origin": "http://127.0.0.1:1"}),
        requests.post(call, json=body, headers={"Host": "example.org"}),
        requests.post(call, data=json.dumps(body)),
    ]
    assert [reply.status_code for reply in refused] == [403, 403, 403, 403, 400, 415]
    assert decisions(demo).empty
    assert requests.post(call, json=body).ok
    assert len(decisions(demo)) == 1


@pytest.mark.slow
def test_a_session_stays_equal_to_the_workspace_loaded_anew(demo):
    rng, session = random.Random(0), Session(open_workspace(demo), "simulated")
    ids = session.ranking.state.items["id"].tolist()
    for _ in range(12):
        chosen = rng.sample(ids, 4)
        verdict = rng.choice(["broken", "no_implicature"])
        if session.decide(chosen, session.version(chosen), verdict) and rng.random() < 0.4:
            session.undo(session.tab.actions[-1].number)
    state, fresh = load_state(demo), Session(open_workspace(demo), None)
    for name in QUEUES.keys() - {"wrong_label", "no_implicature"}:
        assert {*session.select(Filters(name))} == {*fresh.select(Filters(name))}
    for at in range(0, len(ids), 3):
        part = Part.of(session.ranking.state, state.record, [at])
        assert part.outcomes.equals(state.outcomes.loc[part.places].reset_index(drop=True))


def test_a_search_finds_phrases_and_corrected_text(demo):
    session = Session(open_workspace(demo), "simulated")

    def found(words):
        return [row["id"] for row in session.rows(session.select(Filters("all", words=words)))]

    assert (found("tomatoes RIPE"), found('"ripe tomatoes"')) == (["demo_answers:15"], [])
    session.decide(
        ["demo_answers:1"],
        session.version(["demo_answers:1"]),
        "no",
        None,
        {"utterance": "It’s a quince."},
    )
    assert found('"it\'s a quince"') == ["demo_answers:1"]


def test_the_walk_takes_any_queue_and_fits_80_by_24(tmp_path, monkeypatch):
    talk = "\n".join(f"Turn {n}: " + "and so on " * 12 for n in range(30))
    curation.add_items(
        [{"id": 1, "context": talk, "question": "Well?", "answer": "Hardly.", "label": "no"}],
        "m",
        workspace=tmp_path,
    )
    vote(
        tmp_path,
        "v",
        [("m:1", f"simulated-{n}", "no", "Long. " * 30) for n in range(9)],
        ("id", "annotator", "label", "note"),
    )
    for name, size in (("COLUMNS", "80"), ("LINES", "24")):
        monkeypatch.setenv(name, size)
    monkeypatch.setattr("sys.stdin", io.StringIO("2"))
    lines = curate(tmp_path, "decide", "--search", "hardly").out.partition("Saved")[0].splitlines()
    assert (len(lines) < 24, max(map(len, lines)) <= 80) == (True, True)
    assert {"Answer: Hardly.", "Votes: 9 no"} <= {*lines}
    assert items_of(tmp_path)["released_label"].tolist() == ["yes"]


@pytest.mark.slow
def test_an_undo_straight_after_saving_waits_for_the_page(tab, address, demo):
    page, held = tab(address), []
    page.click("#many")
    expect(page.locator("#bulk-changes")).to_contain_text("→")
    page.route("**/list*", lambda route: held.append(route))
    page.click("#apply")
    expect(page.locator("#message")).to_contain_text("Saved:")
    page.click("#undo")
    for route in held:
        route.continue_()
    page.unroute("**/list*")
    expect(page.locator("#message")).to_contain_text("Undone:")
    assert set(decisions(demo)["undone"]) == {True}


@pytest.mark.slow
def test_a_pattern_is_decided_with_the_same_keys(tab, tmp_path):
    curation.add_items(generated(), "gen", workspace=tmp_path)
    with curation.review(by="simulated", workspace=tmp_path) as running:
        page = tab(f"{running}&queue=patterns")
        expect(page.locator("#text")).to_contain_text("A verdict covers 60 items")
        expect(page.locator("#evidence")).to_contain_text("5 members at random")
        press(page, "m", "10 members at random", "#evidence")
        press(page, "c", "Saved: confirm, for 60 items")
        press(page, "i", "Saved: no_implicature, for 40 items")
        expect(page.locator("[data-count=patterns]")).to_have_text("2")
        press(page, "u", "Undone")
        press(page, "1", "Saved: no, for 40 items")
    items = items_of(tmp_path)
    assert items.groupby("status")["released_label"].agg(list).map(sorted).to_dict() == {
        "by_pattern": ["no"] * 100,
        "unreviewed": ["yes"] * 50,
    }
