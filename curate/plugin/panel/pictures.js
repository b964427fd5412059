// Pictures are fetched in batches: first those in view, then those of the screens ahead.
import { request } from "./fiftyone.js";

const { useEffect, useReducer } = window.React;

const [BATCH, MOST_KEPT, MOST_AHEAD] = [24, 4000, 100];
const known = new Map(); // Null where the file cannot be read.
const watchers = new Map();
const asked = new Set();
let ahead = [];
let lanes = 0;

async function fetchMore() {
  const isMissing = (key) => !known.has(key) && !asked.has(key);
  const urgent = [...watchers.keys()].filter(isMissing);
  const keys = [...new Set(urgent.length ? urgent : ahead.filter(isMissing))].slice(0, BATCH);
  if (!keys.length || lanes >= (urgent.length ? 2 : 1)) return;
  lanes += 1;
  for (const key of keys) asked.add(key);
  try {
    for (const [key, source] of Object.entries(await request("pictures", { keys }))) {
      known.set(key, source);
      for (const redraw of watchers.get(key) ?? []) redraw();
    }
  } catch {
    await new Promise((resolve) => setTimeout(resolve, 2000)); // The pulse says why.
  }
  for (const key of keys) asked.delete(key);
  for (const key of known.keys()) {
    if (known.size <= MOST_KEPT) break;
    if (!watchers.has(key)) known.delete(key);
  }
  lanes -= 1;
  fetchMore();
}

export function fetchAhead(screens) {
  const tilesOf = (group) => [...group.tiles, ...(group.compare ?? [])];
  const keysOf = (tile) => [tile.picture, ...(tile.beside ? [tile.beside.picture] : [])];
  ahead = screens.flatMap((own) =>
    own.groups.flatMap(tilesOf).flatMap(keysOf).slice(0, MOST_AHEAD),
  );
  fetchMore();
}

/** Its source: undefined while it loads. */
export function usePicture(key) {
  const [, redraw] = useReducer((count) => count + 1, 0);
  useEffect(() => {
    watchers.set(key, (watchers.get(key) ?? new Set()).add(redraw));
    if (known.has(key)) redraw();
    else queueMicrotask(fetchMore);
    return () => {
      watchers.get(key).delete(redraw);
      if (!watchers.get(key).size) watchers.delete(key);
    };
  }, [key]);
  return known.get(key);
}
