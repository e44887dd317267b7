// Draws an item: its text, the keys for a verdict, and the evidence.
function drawTable(parent, title, rows) {
  if (!rows.length) return;
  add(parent, "h3", title);
  const table = add(parent, "table");
  for (const cells of rows) {
    const line = add(table, "tr");
    for (const cell of cells) add(add(line, "td"), "div", cell);
  }
}

function drawButton(parent, text, key, action) {
  const button = Object.assign(add(parent, "button"), { type: "button" });
  if (key) {
    button.dataset.key = key;
    add(button, "kbd", key);
  }
  button.append(` ${text} `);
  if (action) button.addEventListener("click", action);
  return button;
}

function drawVerdict(parent, { name, title, description = "" }, key) {
  const button = Object.assign(drawButton(parent, title, key), { className: "main", title: description });
  button.dataset.verdict = name;
  if (title.toLowerCase() !== name.toLowerCase()) add(button, "span", name, "quiet");
}

function drawFields(parent, item) {
  for (const [name, heading] of item.fields.filter(([name]) => item[name] || item.corrected?.[name])) {
    const field = add(parent, "div", "", "field");
    add(field, "span", heading, "quiet");
    drawText(add(field, "div"), item, name, name === "utterance" ? "said" : name);
  }
  // A long dialogue shows its end, with as much as fits of what is judged.
  const context = parent.querySelector(".context");
  if (context) {
    context.scrollTop = context.scrollHeight;
    if (context.scrollTop) context.tabIndex = 0;
    const field = context.closest(".field");
    parent.scrollTop = field.offsetTop + field.offsetHeight - parent.clientHeight / 5;
  }
}

function drawBoxes(parent, item) {
  for (const [name, heading] of item.fields) {
    const text = item.corrected?.[name] ?? item[name] ?? "";
    const field = add(parent, "label", "", "field");
    add(field, "span", heading, "quiet");
    const box = add(field, "textarea", Array.isArray(text) ? text.join("\n") : text);
    box.value = draft().corrections[name] ?? box.value;
    Object.assign(box, { name, dir: "auto", rows: Math.min(box.value.split("\n").length + 1, 5) });
  }
}

function drawOtherWork(parent, works) {
  const whole = (one) => TEXT.map((name) => (Array.isArray(one[name]) ? lettered(one[name]) : one[name])).filter(Boolean).join("\n");
  const result = (one) => `${[one.status, one.label].filter(Boolean).join(", ")}\n${one.votes}`;
  drawTable(parent, "Work on other text", works.map((one) => [`${one.kind}: ${one.id}`, whole(one) || "Its text was not kept.", result(one)]));
  if (works.some((one) => one.can_carry)) drawButton(parent, "Carry that work over", "k", () => decide("carry_over"));
}

function drawEvidence(parent, item) {
  const outcome = add(parent, "p");
  add(outcome, "span", "", `swatch ${item.status}`);
  add(outcome, "b", `Source's label: ${describeLabel(item)}`);
  outcome.append(` ${item.outcome}`);
  if (item.decision) drawButton(parent, "Take its decision back", null, takeBack);
  drawOtherWork(parent, item.other_work);
  const answer = (vote) => [vote.label, ...vote.flags].filter(Boolean).join(", ");
  const from = (vote) => `${vote.round ?? "upstream"}${vote.simulated ? ", simulated" : ""}${vote.counted ? "" : ", not counted"}`;
  const named = item.judgments.filter((vote) => vote.annotator || vote.note || vote.flags.length);
  const unnamed = item.judgments.length - named.length;
  const votes = named.map((vote) => [vote.annotator ?? "unnamed", answer(vote), from(vote), vote.note]);
  const reasons = item.findings.map((one) => [one.check.replaceAll("_", " "), one.reason]);
  drawTable(parent, "Findings", reasons.length || item.decision ? reasons : [[item.reason]]);
  drawTable(parent, `Votes: ${item.votes || "none that count"}`, [...votes, ...(unnamed ? [[`${count(unnamed, "vote")} without a name`]] : [])]);
  drawTable(parent, "Models", item.predictions.map((one) => [one.model, one.label, one.reason]));
  drawTable(parent, "Twins", item.twins.map((one) => [one.id, one.split, describeLabel({ ...one, decided: item.decided })]));
  const fate = (one) => (one.undone ? "undone" : one.stands ? "stands" : "no longer stands");
  const when = (one) => new Date(one.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  drawTable(parent, "Decisions", item.decisions.map((one) => [one.verdict + (one.for_pattern ? ", for its pattern" : ""), one.by, `${when(one)}, ${fate(one)}`, one.why]));
}

function drawItem(item, editing) {
  const [text, labels, evidence] = ["text", "labels", "evidence"].map(byId);
  for (const element of [text, labels, evidence]) element.replaceChildren();
  byId("why").value = draft().why;
  if (!item) return;
  evidence.hidden = item.withheld && !item.members;
  byId("more").hidden = !item.members;
  byId("correct").hidden = Boolean(item.members);
  byId("asks").textContent = item.asks;
  if (item.members) drawVerdict(labels, { name: "confirm", title: "Confirm" }, "c");
  for (const [at, label] of item.labels.entries()) drawVerdict(labels, label, at < 10 && String((at + 1) % 10));
  if (item.members) return drawPattern(item, text, evidence);
  add(add(text, "p", item.id, "quiet"), "span", item.why_open && ` · ${item.why_open}`);
  (editing ? drawBoxes : drawFields)(text, item);
  if (!item.withheld) drawEvidence(evidence, item);
}
