"""Blind means blind, undo means undo, and nothing that was typed or ticked is lost or misused."""

import pytest
from playwright.sync_api import expect

import curation
from curation.workflows.review.queues import QUEUES

from page_support import decisions, press, shown
from support import FIXTURES, ITEMS, curate, items_of, write_csv

pytestmark = pytest.mark.slow
TELLING = (
    "relabelled",
    "confirmed",
    "unreviewed",
    "released_label",
    '"label"',
    '"reason"',
    '"votes"',
)


def standing(space):
    made = decisions(space).query("stands")
    return dict(zip(made["item_id"], made["verdict"], strict=True))


def apply_to_all(page, choice, said):
    page.click("#many")
    page.select_option("[name=choice]", choice)
    page.click("#apply")
    expect(page.locator("#message")).to_contain_text(said, timeout=15_000)


def test_in_blind_mode_the_server_sends_no_label_to_any_view(tab, address):
    page, replies = tab(address), []
    page.get_by_role("radio", name="Every item").click()
    expect(page.locator("#count")).to_contain_text("of 60")
    page.check("#blind")
    expect(page.locator("#evidence")).to_be_hidden()
    page.on("response", lambda one: "/api/" in one.url and replies.append(one))
    page.go_back()
    expect(page.locator("#count")).not_to_contain_text("of 60")
    page.click("#many")
    expect(page.locator("#bulk-changes")).to_contain_text("Blind mode hides")
    page.keyboard.press("Escape")
    page.click("#release")
    expect(page.locator("#changes-list")).to_contain_text("Switch blind mode off")
    sent = "".join(one.text() for one in replies)
    assert "utterance" in sent
    assert not [word for word in TELLING if word in sent]
    assert page.request.get(page.locator("#report").evaluate("link => link.href")).status == 403


def test_blind_mode_and_undo_are_a_tabs_own_and_no_filter_tells(tab, address):
    page = tab(f"{address}&queue=changed&status=relabelled&check=votes_against&blind=1")
    expect(page.locator("#count")).to_contain_text("of 60")
    expect(page.locator("[name=status]")).to_be_hidden()
    press(page, "x", "Saved")
    other = tab(address)
    expect(other.locator("#blind")).not_to_be_checked()
    expect(other.locator("#undo")).to_be_hidden()
    page.reload()
    expect(page.locator("#blind")).to_be_checked()
    expect(page.locator("#undo")).to_be_visible()


def test_an_options_letter_chooses_it_and_leaves_blind_mode_on(tab, address):
    page = tab(f"{address}&queue=all&source=demo_readings&blind=1")
    press(page, "b", f"Saved: {shown(page)} is b")
    expect(page.locator("#blind")).to_be_checked()


@pytest.mark.parametrize("by_dialog", [False, True])
def test_undo_takes_back_one_action_after_a_reload(tab, address, demo, by_dialog):
    page = tab(f"{address}&queue=all&source=demo_readings")
    for _ in range(2):
        press(page, "1", f"Saved: {shown(page)} is a")
        page.wait_for_timeout(500)
    by_hand = standing(demo)
    apply_to_all(page, "decide:broken", "Saved")
    in_bulk = standing(demo)
    assert by_hand.items() < in_bulk.items()
    page.reload()
    expect(page.locator("#undo")).to_contain_text(f"broken on {len(in_bulk) - 2} items")
    if by_dialog:
        apply_to_all(page, "undo:", "Undone")
    else:
        press(page, "u", "Undone")
    assert standing(demo) == by_hand
    if by_dialog:
        press(page, "u", "Undone: taking back")
        assert standing(demo) == in_bulk


def test_a_tick_outlasts_a_search_and_not_a_verdict(tab, address, demo):
    page = tab(f"{address}&queue=all&source=demo_readings")
    first = shown(page)
    for n in range(2):
        page.locator("#queue input").nth(n).check()
    page.focus("#item")
    press(page, "1", "Saved")
    page.get_by_label("Search").fill("zzz")
    expect(page.locator("#count")).to_have_text("No item matches.")
    expect(page.locator("#many")).to_have_text("1 selected…")
    apply_to_all(page, "decide:broken", "Saved: 1 decision")
    assert standing(demo)[first] == "a"


def test_what_was_typed_waits_for_its_item(tab, address, demo):
    page = tab(f"{address}&queue=all&source=demo_readings")
    first = shown(page)
    page.keyboard.press("e")
    page.fill("textarea[name=utterance]", "Mended.")
    page.fill("#why", "a zebra")
    page.keyboard.press("Escape")
    press(page, "s", first, "#unsaved")
    page.locator("#queue tbody tr").first.click()
    expect(page.locator("#why")).to_have_value("a zebra")
    press(page, "1", "Saved")
    assert decisions(demo)[["why", "utterance"]].to_numpy().tolist() == [["a zebra", "Mended."]]
    page.get_by_label("Search").fill("zebra")
    expect(page.locator("#count")).to_contain_text("of 1")


def test_corrupt_text_is_released_only_if_it_is_said_to_be_sound(tab, address, demo):
    page = tab(f"{address}&check=corrupt_text")
    item = shown(page)
    assert "--text-is-sound" in curate(demo, "decide", item, "--label", "no").err
    press(page, "1", "corrupt text", "#failure")
    page.reload()
    expect(page.locator("#sound")).to_be_visible()
    page.keyboard.press("t")
    press(page, "1", "Saved")
    press(page, "u", "Undone")
    assert "Release 1.0.0 is up to date" in curate(demo, "status").out


def test_a_refused_round_keeps_its_dialog_and_a_new_one_joins_the_menu(tab, address, demo):
    page = tab(address)
    page.click("#many")
    page.select_option("[name=choice]", "round:")
    page.fill("[name=name]", "../no")
    page.click("#apply")
    expect(page.locator("#bulk-failure")).to_contain_text("Nothing was saved")
    page.keyboard.press("Escape")
    curation.new_round("fresh", budget=5, workspace=demo)
    expect(page.locator("[name=round]")).to_contain_text("fresh", timeout=15_000)


def test_the_end_of_a_list_says_what_is_left_and_the_counts_follow_the_filters(tab, address, demo):
    page = tab(f"{address}&queue=changed&source=demo_answers")
    items = items_of(demo).query("source == 'demo_answers'")
    changed = int((items["status"] == "relabelled").sum())
    expect(page.locator("[data-count=all]")).to_have_text(str(len(items)))
    for _ in range(changed):
        page.keyboard.press("s")
        page.wait_for_timeout(400)
    expect(page.locator("#nothing")).to_contain_text(f"still has {changed} item")


def test_a_key_carries_work_over_to_a_new_text(tab, tmp_path):
    curation.add_items(FIXTURES / "intake/items.csv", "m", workspace=tmp_path)
    curation.add_votes(FIXTURES / "intake/votes.csv", workspace=tmp_path)
    curation.add_items(FIXTURES / "intake/new_version/items.csv", "m", workspace=tmp_path)
    with curation.review(by="simulated", workspace=tmp_path) as address:
        page = tab(address)
        expect(page.locator("#evidence")).to_contain_text("The lights are off.")
        press(page, "k", "carried over")
        assert items_of(tmp_path)["status"]["m:1"] == "relabelled"
        press(page, "u", "Undone")
        assert items_of(tmp_path)["status"]["m:1"] == "held"


def test_a_phone_shows_every_option_the_filters_and_the_next_release(tab, address, demo):
    curation.decide("demo_answers:1", exclude="broken", by="simulated", workspace=demo)
    page = tab(f"{address}&queue=all&source=demo_readings")
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.locator("#text").evaluate("one => one.scrollHeight <= one.clientHeight + 1")
    assert page.locator("[name=status]").bounding_box()["width"] > 140
    page.click("#release")
    expect(page.locator("#changes td").first).to_be_visible(timeout=15_000)
    assert page.locator("#changes td").last.bounding_box()["width"] > 250


def test_the_report_says_what_is_unfinished_and_who_failed(browser, demo):
    curation.new_round("idle", budget=4, audit=0, gold=0, workspace=demo)
    gold = ["demo_answers:2=yes", "demo_answers:3=yes"]
    curation.new_round("test", ids=["demo_answers:4"], audit=0, gold_ids=gold, workspace=demo)
    votes = [{"id": f"demo_answers:{n}", "annotator": "script", "label": "other"} for n in (2, 3)]
    curation.add_votes(votes, round="test", workspace=demo)
    curation.decide("demo_answers:1", "neither", by="simulated", why="a zebra", workspace=demo)
    page = browser.new_page()
    page.goto(f"{curation.make_report(workspace=demo).as_uri()}?queue=changed&words=zebra")
    expect(page.locator("#queue")).to_contain_text("Decided neither by simulated: a zebra")
    expect(page.locator("#rounds")).to_contain_text("Not started. It now wants 12 votes on 4 items")
    expect(page.locator("#annotators")).to_contain_text("failed the gold items of test")
    expect(page.locator("header")).to_contain_text(f"with curate {curation.__version__}")
    page.close()
    (settings := demo / "curation.toml").write_text(
        f'exclude_annotators = ["script"]\n{settings.read_text()}'
    )
    assert "They are excluded" in curate(demo, "annotators").out


def test_a_notebook_shows_tables(demo):
    page = (
        curation.make_release(workspace=demo)._repr_html_()
        + curation.agree(workspace=demo)._repr_html_()
    )
    assert page.count("<table") == 3
    assert "{'" not in page


def test_every_queue_is_drawn(tab, address):
    for queue in QUEUES:
        page = tab(f"{address}&queue={queue}")
        size = int(page.inner_text(f"[data-count={queue}]"))
        assert (page.locator("#queue tbody tr").count(), size > 0) == (min(size, 25), True)
        expect(page.locator("#failure")).to_have_text("")


def test_undo_gives_back_what_was_typed(tab, address):
    page = tab(f"{address}&queue=no_implicature")
    page.keyboard.press("e")
    page.fill("textarea[name=utterance]", "Mended.")
    page.fill("#why", "A slip.")
    page.keyboard.press("Escape")
    press(page, "1", "Saved")
    press(page, "u", "Undone")
    expect(page.locator("textarea[name=utterance]")).to_have_value("Mended.")
    expect(page.locator("#why")).to_have_value("A slip.")


def test_a_preview_refuses_what_applying_would(tab, address):
    page = tab(f"{address}&check=corrupt_text")
    page.click("#many")
    page.select_option("[name=choice]", "decide:")
    expect(page.locator("#bulk-failure")).to_contain_text("corrupt text")
    expect(page.locator("#apply")).to_be_disabled()


def test_a_carry_over_keeps_a_typed_correction_and_its_reason_is_found(tab, space):
    curation.decide("mine:1", "no", why="Sarcasm.", workspace=space)
    rows = [ITEMS[0], (*ITEMS[1][:2], ITEMS[1][2] + "!", ITEMS[1][3]), *ITEMS[2:]]
    curation.add_items(write_csv(space.parent / "items.csv", rows), "mine", workspace=space)
    with curation.review(by="simulated", workspace=space) as address:
        page = tab(address)
        page.keyboard.press("e")
        page.fill("textarea[name=utterance]", "Mended.")
        page.keyboard.press("Escape")
        press(page, "k", "carried over")
        expect(page.locator("#unsaved")).to_contain_text("mine:1")
        expect(page.locator("#undo-what")).to_have_text("the carry-over on mine:1")
        assert shown(tab(f"{address}&queue=all&words=sarcasm")) == "mine:1"
