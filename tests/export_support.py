"""One set of votes, written as each layout and each tool would. A vote is (item, person, label)."""

import csv
import io
import json

WHEN = "2030-01-31T09:30:00.000000Z"


def question(item):
    return f"Is door {item} open?"


def items_of(votes):
    return list(dict.fromkeys(item for item, _, _ in votes))


def people_of(votes):
    return list(dict.fromkeys(person for _, person, _ in votes))


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(dict.fromkeys(k for r in rows for k in r)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def on(votes, item):
    return [(person, label) for one, person, label in votes if one == item]


def by(votes, person):
    given = {item: label for item, one, label in votes if one == person}
    return {item: given.get(item, "") for item in items_of(votes)}


def long(votes, header="label"):
    return [{"item": item, "annotator": person, header: label} for item, person, label in votes]


def flat(votes):
    return [
        {"question": question(item), "answer": "Try it.", "id": 900 + items_of(votes).index(item)}
        | {"meaning": label, "annotator": person, "annotation_id": n, "created_at": WHEN}
        | {"updated_at": WHEN, "lead_time": 2.5}
        for n, (item, person, label) in enumerate(votes)
    ]


def annotation(person, label, **more):
    result = [{"from_name": "meaning", "type": "choices", "value": {"choices": [label]}}]
    return {"completed_by": {"email": f"{person}@example.org"}, "result": result, **more}


def label_studio(votes):
    return [
        {
            "id": 900 + n,
            "data": {"question": question(item), "answer": "Try it."},
            "annotations": [
                *(annotation(*vote, created_at=WHEN) for vote in on(votes, item)),
                annotation("skipper", "yes", was_cancelled=True),
            ],
            "drafts": [annotation("drafter", "no")],
        }
        for n, item in enumerate(items_of(votes))
    ]


def turk(votes, answer=lambda label: {"Answer.meaning": label}):
    return [
        {"HITId": f"H{item}", "WorkerId": person, "Input.id": item, **answer(label)}
        | {"AssignmentStatus": "Rejected" if person == "cheat" else "Approved"}
        for item, person, label in [*votes, (votes[0][0], "cheat", "yes")]
    ]


def buttons(label):
    return {"meaning": {name: name == label for name in ("yes", "no", "neither")}}


def prodigy(votes):
    return [
        {"id": item, "text": question(item), "_input_hash": -n, "accept": [label]}
        | {"answer": "ignore" if person == "idle" else "accept", "_annotator_id": person}
        for item, person, label in [*votes, (votes[0][0], "idle", "no")]
        for n in [items_of(votes).index(item)]
    ]


def forms(votes):
    return [
        {"Timestamp": f"1/31/2030 9:{n:02}:00", "Email Address": f"{person}@example.org"}
        | {f"{question(item)} - Try it.": label for item, label in by(votes, person).items()}
        | {"Your age": 20 + n, "Any comments?": "None" * (n % 2)}
        for n, person in enumerate(people_of(votes))
    ]


def qualtrics(votes):
    items = {f"Q{n}": item for n, item in enumerate(items_of(votes), 1)}
    own = {"StartDate": "Start Date", "Status": "Response Type", "ResponseId": "Response ID"}
    wording = own | {name: f"{question(item)} Try it." for name, item in items.items()}
    wording |= {"T1_Page Submit": "Timing - Page Submit"}
    imports = {name: name.replace("Q", "QID").replace("T1", "QID90") for name in wording}
    rows = [
        {"StartDate": "2030-01-31 09:30:00", "Status": "IP Address", "ResponseId": f"R_{person}"}
        | {name: by(votes, person)[item] for name, item in items.items()}
        | {"T1_Page Submit": 3.5}
        for person in people_of(votes)
    ]
    preview = rows[0] | {"Status": "Survey Preview", "ResponseId": "R_preview"}
    return [wording, {k: json.dumps({"ImportId": v}) for k, v in imports.items()}, preview, *rows]


def by_item(votes, cells):
    return [{"id": item, **cells(on(votes, item))} for item in items_of(votes)]


def counts(given):
    return {name: [label for _, label in given].count(name) for name in ("no", "yes", "neither")}


def objects(given):
    return {"annotations": [{"id": 7, "worker": who, "label": label} for who, label in given]}


def lists(given):
    return {"annotators": {"label": [x for _, x in given], "annotator_id": [p for p, _ in given]}}


def two_batches(votes):
    return [
        {"HITId": f"{item}{person == 'Ann'}", "WorkerId": person, "Input.question": question(item)}
        | {"Answer.meaning": label}
        for item, person, label in votes
    ]


def two_slots(votes):
    items = items_of(votes)
    return [
        {"HITId": f"H{n}", "WorkerId": person}
        | {f"Input.id_{slot}": item for slot, item in enumerate(items[n : n + 2], 1)}
        | {
            f"Answer.label_{slot}": by(votes, person)[i]
            for slot, i in enumerate(items[n : n + 2], 1)
        }
        for n in range(0, len(items), 2)
        for person in people_of(votes)
    ]


ROWS = {
    "long": long,
    "long, as ratings": lambda votes: long(votes, "rating"),
    "long, as answers": lambda votes: long(votes, "answer"),
    "long, of any name": lambda votes: long(votes, "meaning"),
    "Label Studio CSV": lambda votes: [dict(sorted(row.items())) for row in flat(votes)],
    "Mechanical Turk": turk,
    "Mechanical Turk, a form": lambda votes: turk(
        votes, lambda label: {"Answer.taskAnswers": json.dumps([buttons(label)])}
    ),
}
"""The tables that have a row for each vote."""
WRITERS = {
    **{name: lambda votes, rows=rows: as_csv(rows(votes)) for name, rows in ROWS.items()},
    "wide": lambda votes: as_csv(by_item(votes, dict)),
    "joined": lambda v: as_csv(by_item(v, lambda on: {"votes": "#".join(x for _, x in on)})),
    "counts": lambda votes: as_csv(by_item(votes, counts)),
    "transposed": lambda votes: as_csv([{"who": p, **by(votes, p)} for p in people_of(votes)]),
    "an object of counts": lambda v: as_lines(by_item(v, lambda on: {"votes": counts(on)})),
    "an object of names": lambda v: as_lines(by_item(v, lambda on: {"votes": dict(on)})),
    "a list of objects": lambda votes: as_lines(by_item(votes, objects)),
    "an object of lists": lambda votes: as_lines(by_item(votes, lists)),
    "Mechanical Turk, two batches": lambda votes: as_csv(two_batches(votes)),
    "Mechanical Turk, two items a HIT": lambda votes: as_csv(two_slots(votes)),
    "Label Studio CSV, with a confidence": lambda votes: as_csv(
        [row | {"confidence": ["low", "high"][n % 2]} for n, row in enumerate(flat(votes))]
    ),
    "Google Forms, sorted": lambda v: as_csv([{"Email Address": ""} | row for row in forms(v)]),
    "Label Studio": lambda votes: json.dumps(label_studio(votes)),
    "Label Studio JSON-MIN": lambda votes: json.dumps(flat(votes)),
    "Prodigy": lambda votes: as_lines(prodigy(votes)),
    "Google Forms": lambda votes: as_csv(forms(votes)),
    "Qualtrics": lambda votes: as_csv(qualtrics(votes)),
}
NEEDS_LAYOUT = ("counts", "transposed")
