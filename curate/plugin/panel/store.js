// The tab's state. It lives outside React, since FiftyOne builds its page again at each new view.
const { useEffect, useReducer } = window.React;

const FRESH = {
  page: "round", // Or "people", or "baselines".
  round: { through: "questions" },
  at: null, // The key of the screen in view.
  number: 0,
  list: { search: "", only: "", cursor: 0 },
  screens: [], // The one in view, then those ahead.
  aside: null, // A screen that is in no round.
  run: null, // The name of the one in view.
  against: null, // The run that it is compared with.
  values: null, // Of the label that is being given.
  pending: [], // Answers that are not on disk yet.
  done: [], // This tab's steps, each with where it was made.
  undone: [],
};
export const state = { dataset: null, ...FRESH };
const listeners = new Set();

const slot = () => `curate ${state.dataset.name}${state.blind ? ` ${state.blind.label}` : ""}`;

/** A tab keeps its own place and steps. A new one starts where the last was. No name is stored. */
function remember() {
  const { page, run, openedOn, at, number, done, undone } = state;
  const searchless = (round) => ({ ...round, search: "" });
  const steps = (own) =>
    own.slice(-200).map((step) => ({ ...step, round: searchless(step.round) }));
  const place = { page, run, openedOn, round: searchless(state.round), at, number };
  const own = { ...place, done: steps(done), undone: steps(undone) };
  sessionStorage.setItem(slot(), JSON.stringify(own));
  if (document.hasFocus()) localStorage.setItem(slot(), JSON.stringify(place));
}

export function open(dataset) {
  if (state.dataset?.datasetId === dataset.datasetId) return;
  const { blind } = dataset.info.curate;
  Object.assign(state, FRESH, { dataset, blind });
  if (blind) state.round = { through: "labels", ...blind };
  Object.assign(state, JSON.parse(sessionStorage.getItem(slot()) ?? localStorage.getItem(slot())));
  const { run, time } = dataset.info.curate.opened_on ?? {};
  if (run && time !== state.openedOn)
    Object.assign(state, { page: "baselines", run, openedOn: time });
}

export function update(changes = {}) {
  Object.assign(state, changes);
  if (["page", "run", "at", "done"].some((name) => name in changes)) remember();
  for (const listener of listeners) listener();
}

export const say = (text, isError = false) => update({ message: { text, isError } });

/** Run something that asks Python, and show why if it fails. */
export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    say(error.message, true);
  }
}

export function useStore() {
  const [, redraw] = useReducer((count) => count + 1, 0);
  useEffect(() => {
    listeners.add(redraw);
    return () => listeners.delete(redraw);
  }, []);
}
