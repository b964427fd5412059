// Keeps the page in step with the manifests, whoever changes them.
import {
  allowNewFields,
  isCovered,
  isGridInView,
  notify,
  openPanel,
  reloadEvaluations,
  request,
  run,
} from "./fiftyone.js";
import { isEditable } from "./keys.js";
import { refill } from "./rounds.js";
import { open, state, update } from "./store.js";

const MILLISECONDS = 1500;
let hooks = null;
let since = null;
let evaluations = null;
let timer = null;
let reload = null; // The operator that is due when the grid is next in view.

/** A reload alone answers from the App's cache, so that gets the new samples first. */
function redrawGrid({ samples, notices }) {
  if (samples === null) reload = "reload_dataset";
  else if (samples.length) {
    hooks.updateSamples(samples.map((sample) => [sample._id, sample]));
    reload ??= "reload_samples";
  }
  if (reload && isGridInView()) {
    run(reload);
    reload = null;
  }
  if (notices.length) notify(notices.slice(0, 3).join(" "));
}

/** At first all count as changed, since a panel may have loaded one before this script began. */
function redrawEvaluations(versions) {
  const keys = Object.keys(versions).sort();
  if (evaluations && `${Object.keys(evaluations).sort()}` !== `${keys}`) reload = "reload_dataset";
  reloadEvaluations(
    hooks.spaces(),
    keys.filter((key) => evaluations?.[key] !== versions[key]),
  );
  evaluations = versions;
}

export async function beat() {
  const [undo, redo] = [state.done.at(-1)?.step ?? null, state.undone.at(-1)?.step ?? null];
  try {
    const now = await request("pulse", { since, undo, redo });
    const changed = state.version !== now.version;
    const said = { ...state.said, [undo]: now.undo, [redo]: now.redo };
    update({ version: now.version, runsVersion: now.runs, said, offline: null });
    if (changed) refill();
    if (now.grid && hooks) {
      redrawEvaluations(now.evaluations);
      since = now.grid.since;
      redrawGrid(now.grid);
    }
  } catch (error) {
    update({ offline: error.message });
  }
}

async function keepBeating() {
  if (!hooks?.dataset?.info?.curate) return;
  await beat();
  clearTimeout(timer);
  timer = setTimeout(keepBeating, MILLISECONDS);
}

export function start(given) {
  hooks = given;
  const isOurs = Boolean(hooks.dataset?.info?.curate);
  allowNewFields(hooks.setSession, !isOurs);
  if (isOurs) open(hooks.dataset);
  keepBeating();
}

// The two keys that work in the grid, on the map and on an open sample.
window.addEventListener("keydown", (event) => {
  const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey && !event.repeat;
  if (!isPlain || !hooks?.dataset?.info?.curate || isEditable(event.target)) return;
  if (event.key === "g" && !isCovered()) openPanel();
  if (event.key === "e") run("curate/open_selection");
});
