// Items' text only ever enters the page as textContent.
(async () => {
  const PAGE = 25;
  const byId = (id) => document.getElementById(id);
  const bytes = Uint8Array.from(atob(byId("data").textContent), (char) => char.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const data = await new Response(unpacked).json();
  const form = byId("filters");
  const loosely = (text) => text.toLowerCase().replace(/[‘’]/g, "'");
  const searched = ["id", "context", "question", "utterance", "hypothesis", "options", "reason"];
  const haystack = data.id.map((_, at) => loosely(searched.map((name) => data[name][at]).join(" ")));
  let matches = [];
  let start = 0;

  function add(parent, tag, text, className) {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text ?? "";
    if (className) element.className = className;
    return element;
  }

  function row(body, at) {
    const line = add(body, "tr");
    const [score, item, label, why] = [0, 1, 2, 3].map(() => add(line, "td"));
    const part = (cell, text, className) => text && add(cell, "div", text, className);
    const listed = form.elements.list.value;
    part(score, data[listed || "score"][at].toFixed(2));
    part(score, !data.suspect[at] && "not a suspect", "quiet");
    part(item, data.context[at], "quiet");
    part(item, data.question[at]);
    part(item, data.utterance[at], "said");
    part(item, data.hypothesis[at] && `Hypothesis: ${data.hypothesis[at]}`);
    part(item, data.options[at]?.map((text, index) => `${"abcd"[index]}. ${text}`).join("\n"));
    part(item, data.id[at], "quiet");
    const [was, now] = [data.label[at], data.released_label[at]];
    part(label, `${was ?? "no label"}${now && now !== was ? ` → ${now}` : ""} (${data.status[at]})`);
    if (data.voters[at]) {
      const votes = add(label, "details");
      add(votes, "summary", data.votes[at] || "flags");
      part(votes, data.voters[at].join("\n"), "quiet");
    } else {
      part(label, data.votes[at] || "no votes", "quiet");
    }
    part(why, data.reason[at]);
    part(why, data.outcome[at] !== data.reason[at] && data.outcome[at], "quiet");
  }

  function draw() {
    const body = byId("queue").tBodies[0];
    const shown = matches.slice(start, start + PAGE);
    const number = (value) => value.toLocaleString("en");
    body.replaceChildren();
    shown.forEach((at) => row(body, at));
    byId("count").textContent = matches.length
      ? `${number(start + 1)}–${number(start + shown.length)} of ${number(matches.length)}`
      : "No item matches.";
    // Not `disabled`, which would throw the keyboard's focus away.
    byId("previous").ariaDisabled = String(start === 0);
    byId("next").ariaDisabled = String(start + PAGE >= matches.length);
  }

  function filter() {
    const { words, list, source, status, check } = Object.fromEntries(new FormData(form));
    const wanted = loosely(words).split(/\s+/).filter(Boolean);
    matches = (list ? data.lists[list] : [...haystack.keys()]).filter(
      (at) =>
        (!source || data.source[at] === source) &&
        (!status || data.status[at] === status) &&
        (!check || data.checks[at].includes(check)) &&
        wanted.every((word) => haystack[at].includes(word)),
    );
    start = 0;
    draw();
  }

  function turn(pages) {
    const next = start + pages * PAGE;
    if (next >= 0 && next < matches.length) start = next;
    draw();
  }

  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("previous").addEventListener("click", () => turn(-1));
  byId("next").addEventListener("click", () => turn(1));
  filter();
})();
