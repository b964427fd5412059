// Which screen is in view, and fetching those that come next.
import { request, run } from "./fiftyone.js";
import { fetchAhead } from "./pictures.js";
import { isStale, now, wasSavedSince } from "./staleness.js";
import { attempt, say, state, update } from "./store.js";

const SURPRISE_MILLISECONDS = 700;
let [isFetching, isWanted, journey] = [false, false, 0];
let passed = null; // The screen that was left when none was ready to follow it.

export const current = () => state.aside?.screen ?? state.screens[0];

/** Whether the screen in view is true, and has been there long enough to be the one that is meant. */
export const isReady = () =>
  Boolean(current()) && !state.failure && !isStale(current(), state.pending) && !state.isSurprised;

function show(screens, more = {}) {
  const place = screens.length ? { at: screens[0].key, number: screens[0].number } : {};
  update({ screens, ...place, ...more });
  fetchAhead(screens);
}

async function fetchAside() {
  const [aside, askedAt] = [state.aside, now()];
  try {
    const screen = { ...(await request(...aside.request)), askedAt };
    if (state.aside === aside) update({ aside: { ...aside, screen } });
  } catch (error) {
    if (state.aside === aside) update({ aside: null });
    throw error;
  }
}

async function fetchRound() {
  const [{ round, at, number }, mine, askedAt] = [state, journey, now()];
  const answered = [...state.pending.map(({ key }) => key), passed].filter(Boolean);
  if (round.through === "labels" && !state.values) {
    const values = await request("values", { label: round.label });
    if (mine === journey) update({ values });
  }
  const {
    screens,
    at: renamed,
    ...counts
  } = await request("screens", { round, at, number, answered });
  if (mine !== journey) return;
  const isAnswered = ({ key }) =>
    wasSavedSince(key, askedAt) || state.pending.some((own) => own.key === key);
  const fresh = screens.filter((own) => !isAnswered(own)).map((own) => ({ ...own, askedAt }));
  const inView = fresh.findIndex(({ key }) => key === (state.at === at ? renamed : state.at));
  if (state.screens.length && inView < 0) {
    if (at !== state.at) return; // The reviewer has outrun this request, and another follows.
    update({ isSurprised: true });
    setTimeout(() => update({ isSurprised: false }), SURPRISE_MILLISECONDS);
    say("Nothing is open on that screen any more.");
  }
  const next = fresh.slice(state.screens.length ? Math.max(inView, 0) : 0);
  if (next.length) passed = null;
  show(next, { ...counts, finished: false });
  if (round.through === "questions") update({ questions: counts.left });
  if (!screens.length && !state.pending.length && !isWanted) await finish(mine);
}

async function finish(mine) {
  if (state.round.through === "questions" && !state.checked) {
    update({ checking: true });
    await request("recheck").finally(() => update({ checking: false }));
    if (mine !== journey) return;
    passed = null;
    isWanted = true;
    update({ checked: true, at: null, number: 0 });
  } else update({ finished: true });
}

/** Fetch what is in view again, and what is ahead. Calls that come meanwhile share one more. */
export async function refill() {
  isWanted = true;
  if (isFetching) return;
  isFetching = true;
  while (isWanted) {
    isWanted = false;
    if (state.aside) await attempt(fetchAside);
    if (state.page === "round" && state.isPanelOpen) await attempt(fetchRound);
  }
  isFetching = false;
}

export function go(round, at = null, number = 0) {
  journey += 1;
  passed = null;
  const values = round.label === state.round.label ? state.values : null;
  const reset = { screens: [], aside: null, photo: null, finished: false, checked: false };
  update({ page: "round", round, at, number, values, ...reset });
  refill();
}

export function forward(isSettled = false) {
  if (state.aside) {
    if (isSettled && state.aside.screen.key === "selection") run("clear_selected_samples");
    update({ aside: null });
  } else if (state.screens.length > 1 || (isSettled && current())) {
    passed = state.screens.length > 1 ? null : state.at;
    const left = state.left - Number(isSettled);
    show(state.screens.slice(1), { before: state.at, left, checked: false });
  } else if (!isFetching) say("This is the last one.");
  refill();
}

export function back() {
  if (state.aside) forward();
  else if (state.before) go(state.round, state.before, Math.max(state.number - 1, 0));
}

/** Show a screen that is in no round. The round goes on afterwards. */
export async function showAside(name, args) {
  const askedAt = now();
  const screen = { ...(await request(name, args)), askedAt };
  update({ aside: { request: [name, args], screen }, photo: null });
}
