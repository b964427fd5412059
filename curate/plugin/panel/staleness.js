// Which screens may be out of date through this tab's own answers.
let clock = 0;
const savedAt = new Map(); // By the id of a person or photo, or by a screen's key.

export const now = () => ++clock;

export function noteSaved(names) {
  for (const name of names) savedAt.set(name, now());
}

export const wasSavedSince = (name, time) => savedAt.get(name) > time;

export const isStale = (screen, pending) =>
  screen.about.some(
    (id) => wasSavedSince(id, screen.askedAt) || pending.some(({ about }) => about.includes(id)),
  );
