// All that the review page knows. `update` changes it and draws it, and nothing else does either.
const state = {
  list: { rows: [], total: 0, start: 0, queues: {} },
  item: null,
  place: 0, // The item's row, which is remembered after it has left the list.
  revealed: false, // In blind mode, the item has had its verdict and shows its evidence.
  ticked: new Set(),
  drafts: new Map(), // By id: the reason and the corrections that were typed, and not saved.
  saved: new Map(), // By action: the draft that it saved, which comes back if it is undone.
  editing: false,
  asksIfSound: false,
  blind: false,
  undo: null, // What the server would take back next.
  stamp: null,
  message: "",
  failure: "",
  bulk: null, // The dialog's plan, with its preview or its failure.
  release: null,
  // What is on its way.
  ahead: null, // The next item, fetched while this one is read. A verdict checks its version.
  busy: false,
  settling: null, // The redrawing after a change that is already saved.
  moving: 0, // While another item is on its way, no key may act on the one that is still shown.
  lastVerdict: -Infinity,
  turns: { list: 0, item: 0 },
};

function update(changes) {
  Object.assign(state, changes);
  render();
}

const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const say = (message, failure = "") => update({ message, failure });
const complain = (error) => say("", error.message);
// The server keeps blind mode and what can be undone for each tab, through reloads.
sessionStorage.tab ??= crypto.randomUUID();
const token = `?token=${encodeURIComponent(inAddress("token"))}&tab=${sessionStorage.tab}`;

async function ask(name, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const gone = "The server does not answer. Run curate review again, and open the address that it prints.";
  const reply = await fetch(`/api/${name}${token}`, options).catch(() => null);
  const answer = await reply?.json().catch(() => null);
  if (reply?.ok && answer) return answer;
  const other = reply?.status === 500 ? "The server failed. Its terminal says why." : gone;
  throw Object.assign(new Error(answer?.error ?? other), { changed: reply?.status === 409, corrupt: answer?.corrupt });
}

const draft = () => state.drafts.get(state.item?.id) ?? { why: "", corrections: {} };
const isEmpty = ({ why, corrections }) => !why && !Object.keys(corrections).length;

function keepDraft(changes) {
  const kept = { ...draft(), ...changes };
  if (isEmpty(kept)) state.drafts.delete(state.item.id);
  else state.drafts.set(state.item.id, kept);
}

// A verdict holds for an item's twins, so the next item is the next other text.
function following() {
  const same = new Set([state.item?.id, ...(state.item?.twins ?? []).map((twin) => twin.id)]);
  return state.list.rows.slice(state.place).find((row) => !same.has(row.id))?.id;
}
