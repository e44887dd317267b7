// What the report and the review page share. Items' text only ever enters a page as textContent.
const PAGE = 25;
const TEXT = ["context", "question", "utterance", "hypothesis", "options"];
const QUESTIONS = ["wrong_label", "no_implicature"];
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const inAddress = (name) => new URLSearchParams(location.search).get(name) ?? "";
const form = byId("filters");
const filters = () => Object.fromEntries(new FormData(form));

function add(parent, tag, text, className) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text ?? "";
  if (className) element.className = className;
  return element;
}

const part = (parent, text, className) => text && add(parent, "div", text, className);
const lettered = (options) => options.map((text, at) => `${String.fromCharCode(97 + at)}. ${text}`).join("\n");

function drawText(parent, row, name, className) {
  const shown = (text) => (Array.isArray(text) ? lettered(text) : text);
  const corrected = row.corrected?.[name];
  const element = part(parent, shown(corrected ?? row[name]), className);
  if (corrected) {
    add(element, "span", "corrected", "tag");
    if (row[name]) add(parent, "del", shown(row[name]), "quiet");
  }
}

function describeLabel({ label, released_label: released, status, decided }) {
  const now = released ?? (status === "duplicate" && decided?.verdict);
  return `${label ?? "no label"}${now && now !== label ? ` → ${now}` : ""} (${status})`;
}

function describeDecision({ verdict, by, why, disputed }) {
  return `Decided ${verdict} by ${by}${why ? `: ${why}` : ""}${disputed ? "\nLater votes or another adjudicator dispute it." : ""}`;
}

function drawRow(body, row) {
  const line = add(body, "tr");
  const [score, item, label, why] = [0, 1, 2, 3].map(() => add(line, "td"));
  for (const name of TEXT) drawText(item, row, name, { context: "quiet context", utterance: "said" }[name]);
  part(item, row.id, "quiet");
  if (row.withheld) return line;
  const { queue } = filters();
  part(score, row[QUESTIONS.includes(queue) ? queue : "score"].toFixed(2));
  part(score, !row.suspect && "not a suspect", "quiet");
  part(label, describeLabel(row));
  if (row.voters) {
    const votes = add(label, "details");
    add(votes, "summary", row.votes || "flags");
    part(votes, row.voters.join("\n"), "quiet");
  } else {
    part(label, row.votes || "no votes", "quiet");
  }
  part(why, row.reason);
  part(why, row.outcome !== row.reason && row.outcome, "quiet");
  part(why, row.decided && describeDecision(row.decided));
  return line;
}

function goTo(changes, replace) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  history[replace ? "replaceState" : "pushState"](null, "", `?${query}${location.hash}`);
}

// Draws a page of the list, and returns its table rows.
function drawList({ rows, start, total, left, queues, checks }, draw = drawRow) {
  const body = byId("queue").tBodies[0];
  body.replaceChildren();
  const undecided = left < total ? `, ${number(left)} undecided` : "";
  byId("count").textContent = total
    ? `${number(start + 1)}–${number(start + rows.length)} of ${number(total)}${undecided}`
    : "No item matches.";
  for (const [name, size] of Object.entries(queues)) form.querySelector(`[data-count=${name}]`)?.replaceChildren(number(size));
  for (const option of form.elements.check.querySelectorAll("option:not([value=''])")) {
    option.textContent = checks ? `${option.value} (${number(checks[option.value] ?? 0)})` : option.value;
  }
  // Not `disabled`, which would throw the keyboard's focus away.
  byId("previous").ariaDisabled = String(start === 0);
  byId("next").ariaDisabled = String(start + PAGE >= total);
  return rows.map((row) => draw(body, row));
}

// The address holds the filters and the page, and `show` draws what it says.
function followAddress(show, firstQueue) {
  function read() {
    for (const field of form.querySelectorAll("select, [name=words]")) {
      field.value = inAddress(field.name);
      if (field.selectedIndex < 0) field.value = "";
    }
    form.elements.queue.value = firstQueue;
    form.elements.queue.value = inAddress("queue");
    return show();
  }
  let typing = false;
  form.addEventListener("input", ({ target }) => {
    // One search is one step back, however many letters it has.
    goTo({ ...filters(), start: "", item: "" }, typing && target.name === "words");
    typing = target.name === "words";
    show();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const [id, by] of [["previous", -PAGE], ["next", PAGE]]) {
    byId(id).addEventListener("click", () => {
      if (byId(id).ariaDisabled === "true") return;
      goTo({ start: Math.max(Number(inAddress("start")) + by, 0), item: "" });
      show();
    });
  }
  addEventListener("popstate", () => {
    typing = false;
    read();
  });
  read();
  return read;
}
