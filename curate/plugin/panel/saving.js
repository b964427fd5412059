// Answers are saved behind the reviewer, in order. One that fails stops everything.
import { request } from "./fiftyone.js";
import { beat } from "./pulse.js";
import { go, refill } from "./rounds.js";
import { noteSaved } from "./staleness.js";
import { attempt, say, state, update } from "./store.js";

let draining = null;
let isStepping = false;

const place = () => ({ round: state.round, at: state.at, number: state.number });

/** The first answers that share no person or photo. */
function independent(pending) {
  const taken = new Set();
  const clash = pending.findIndex(({ about }) => {
    const clashes = about.some((id) => taken.has(id));
    for (const id of about) taken.add(id);
    return clashes;
  });
  return clash < 0 ? pending : pending.slice(0, clash);
}

async function saveSome() {
  const batch = independent(state.pending);
  let [steps, refusal] = [[], null];
  try {
    ({ steps, refusal } = await request("save", { answers: batch.map(({ answer }) => answer) }));
  } catch (error) {
    refusal = error.message;
  }
  const saved = batch.slice(0, steps.length);
  for (const own of saved) {
    noteSaved([...own.about, own.key]);
    own.onSaved?.();
  }
  const made = saved.map((own, n) => ({ ...own.place, step: steps[n] })).filter(({ step }) => step);
  update({
    pending: state.pending.slice(saved.length),
    done: [...state.done, ...made],
    undone: made.length ? [] : state.undone,
    failure: refusal,
    saves: (state.saves ?? 0) + 1,
  });
  refill();
}

function drain() {
  draining ??= (async () => {
    do await saveSome();
    while (state.pending.length && !state.failure);
    draining = null;
    beat();
  })();
}

/** `about` has the ids of whatever it changes, and `key` is that of a screen which it settles. */
export function save(answer, about, { key = null, onSaved } = {}) {
  update({ pending: [...state.pending, { answer, about, key, onSaved, place: place() }] });
  if (!state.failure) drain();
}

export const allSaved = () => draining ?? Promise.resolve();

export function retry() {
  update({ failure: null });
  drain();
}

/** Give up the answer that failed, and show its screen. Those behind it are still saved. */
export function lookAgain() {
  const [failed, ...pending] = state.pending;
  update({ failure: null, pending });
  if (failed.key && !state.aside) go(failed.place.round, failed.place.at, failed.place.number);
  if (pending.length) drain();
}

async function step(from, act) {
  if (isStepping) return; // A second press, before the first has shown what it did.
  isStepping = true;
  await allSaved();
  const last = state[from].at(-1);
  if (!last) say(`This tab has nothing to ${from === "done" ? "undo" : "redo"}.`);
  else if (!state.failure) await attempt(() => act(last));
  await beat();
  isStepping = false;
}

export const undo = () =>
  step("done", async (last) => {
    const { said } = await request("undo", { step: last.step });
    const undone = said ? [...state.undone, last] : state.undone;
    update({ done: state.done.slice(0, -1), undone, saves: (state.saves ?? 0) + 1 });
    if (state.page === "round" && !state.aside && !state.photo)
      go(last.round, last.at, last.number);
    say(said ? `Undone. ${said}` : "That step had been undone elsewhere.");
  });

export const redo = () =>
  step("undone", async (last) => {
    const { step: again, said } = await request("redo", { step: last.step });
    const done = again ? [...state.done, { ...last, step: again }] : state.done;
    update({ done, undone: state.undone.slice(0, -1), saves: (state.saves ?? 0) + 1 });
    if (state.page === "round" && !state.aside && !state.photo)
      go(state.round, state.at, state.number);
    say(said ? `Redone. ${said}` : "That step is no longer in the log.");
  });

window.addEventListener("beforeunload", (event) => {
  if (state.pending.length) event.preventDefault();
});
