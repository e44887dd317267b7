// What changes the record: verdicts, one at a time or all at once, and taking them back.
const DOUBLE_PRESS_MS = 300;

// Runs one change at a time. `after` runs only once the server has said that it is on disk.
async function change(name, body, after, refused) {
  if (state.busy) return;
  update({ busy: true, message: "Saving…", failure: "" });
  let answer;
  try {
    answer = await ask(name, body);
    update({ stamp: answer.stamp, undo: answer.undo, message: [answer.said, ...answer.notes].join(" ") });
    state.settling = after(answer);
    await state.settling;
    loadList().catch(complain);
  } catch (error) {
    if (answer) update({ failure: error.message });
    else if (refused) refused(error);
    else update({ message: "", failure: `Nothing was saved. ${error.message}`, asksIfSound: Boolean(error.corrupt) });
    if (error.changed) await reload().catch(complain);
  } finally {
    Object.assign(state, { busy: false, settling: null });
  }
}

function decide(verdict) {
  if (!state.item || state.revealed) return;
  if (state.busy || state.moving || performance.now() - state.lastVerdict < DOUBLE_PRESS_MS) {
    return update({ failure: "That came too quickly, and was not taken as a verdict." });
  }
  state.lastVerdict = performance.now();
  const { id, version, twins = [] } = state.item;
  const [typed, lastAction] = [draft(), state.undo?.number];
  return change("decide", { id, version, verdict, ...typed, text_is_sound: byId("is-sound").checked }, async ({ undo }) => {
    if (undo?.number !== lastAction && !isEmpty(typed)) state.saved.set(undo.number, typed);
    state.drafts.delete(id);
    // A carry-over saves no correction, so that stays to be saved with a label.
    if (verdict === "carry_over" && Object.keys(typed.corrections).length) state.drafts.set(id, { ...typed, why: "" });
    for (const one of [{ id }, ...twins]) state.ticked.delete(one.id);
    if (!state.blind) return advance();
    const { item } = await ask("item", { id, reveal: true });
    update({ item, revealed: true, editing: false, asksIfSound: false, message: `${state.message} Skip goes on, and Undo lets you change it.` });
  });
}

function afterTakingBack({ id }) {
  state.ahead = null;
  return open(id);
}

const takeBack = () => change("take_back", { id: state.item.id, version: state.item.version }, afterTakingBack);

async function undoLast() {
  const action = state.undo?.number;
  // The page says "Saved" before it has drawn what comes next, and an undo then must not be lost.
  await state.settling?.catch(() => null);
  if (!action) return;
  await change("undo", { action }, (answer) => {
    if (state.saved.has(action)) state.drafts.set(answer.id, state.saved.get(action));
    return afterTakingBack(answer);
  });
}

function correct() {
  if (!state.item || state.item.members) return;
  update({ editing: true, message: "Correct the text, press Esc, and choose a label to save both.", failure: "" });
  byId("text").querySelector("[name=utterance]").focus();
}

const bulkForm = byId("bulk").firstElementChild;

async function preview() {
  const [action, verdict] = bulkForm.elements.choice.value.split(/:(.*)/s);
  const plan = { ...filters(), ids: [...state.ticked], action, verdict };
  update({ bulk: plan });
  const found = await ask("preview", plan).then((answer) => ({ preview: answer }), (error) => ({ failure: error.message }));
  if (state.bulk === plan) update({ bulk: { ...plan, ...found } });
}

function applyToAll() {
  const { name, why } = Object.fromEntries(new FormData(bulkForm));
  const { preview: seen, ...plan } = state.bulk;
  const after = () => {
    update({ bulk: null, ticked: new Set(), ahead: null });
    return startAgain();
  };
  const refused = (error) => update({ message: "", bulk: { ...plan, preview: seen, failure: `Nothing was saved. ${error.message}` } });
  return change("apply", { ...plan, version: seen.version, name, why }, after, refused);
}

async function showRelease() {
  update({ release: { message: "Working it out…" } });
  byId("changes").showModal();
  update({ release: await ask("release").catch((error) => error) });
}
