// Short conversations: who, which label, and what value.
import { pick } from "./dialogs.js";
import { request } from "./fiftyone.js";
import { count } from "./parts.js";
import { go, showAside } from "./rounds.js";
import { allSaved, save } from "./saving.js";
import { attempt, state } from "./store.js";

const SHOWN = 8;

const having = (text) => (option) => option.text.toLowerCase().includes(text.trim().toLowerCase());

/** Resolves to `{id, name}`, with no id for a new name. `bearer` is somebody who is being named. */
export async function pickPerson(title, { bearer, mayBeNew = true } = {}) {
  const load = async (search) => {
    await allSaved(); // An answer that is being saved may make a person.
    const found = await request("people", { search, only: "", start: 0, count: SHOWN });
    const name = search.trim();
    const options = found.people
      .filter(({ id }) => id !== bearer)
      .map((own) => ({
        text: own.name,
        hint: [count(own.photos, "photo"), ...own.sources, ...own.labels.map((l) => l[1])].join(
          " · ",
        ),
        picture: own.picture,
        deliberate: !name,
        person: { id: own.id, name: own.name },
      }));
    if (!mayBeNew || !name || found.holders.some((id) => id !== bearer)) return options;
    const text = bearer ? `Call them “${name}”` : `A new person, “${name}”`;
    return [
      ...options,
      { text, deliberate: !bearer, hint: bearer ? "" : "↓ to choose", person: { name } },
    ];
  };
  return (await pick(title, load))?.person;
}

/** A new name is given at once. Somebody else's name shows the two side by side first. */
export async function namePerson({ id, name }) {
  const other = await pickPerson(`Who is ${name}?`, { bearer: id });
  if (!other) return;
  if (!other.id) return save({ type: "name", id, name: other.name }, [id]);
  const key = `merge:${id}:${other.id}`;
  await attempt(() => showAside("screen", { round: { through: "questions" }, key }));
}

/** Resolves to the label, with what it is `now` for these people or photos. */
function pickLabel(title, whole, ids) {
  const known = allSaved().then(() => request("labels", { whole, ids }));
  return pick(title, async (text) => {
    const all = (await known).labels.map(([label, now]) => ({
      text: label,
      hint: now,
      label,
      now,
    }));
    const found = all.filter(having(text));
    if (!text.trim()) return found;
    const { label } = await request("values", { label: text });
    const same = all.filter((own) => own.label === label);
    if (same.length) return [...new Set([...same, ...found])];
    return [...found, { text: `A new label, “${label}”`, label, now: "" }];
  });
}

/** Set a label on these photos, or on `whole` people. `about` is as for `save`. */
export async function setLabel(what, whole, ids, about) {
  const chosen = await pickLabel(`Which label of ${what}?`, whole, ids);
  if (!chosen) return;
  const { label, now } = chosen;
  const inUse = request("values", { label });
  const picked = await pick(`The ${label} of ${what}${now && `, now ${now}`}`, async (text) => {
    const used = (await inUse).used.map((value) => ({ text: value, value, deliberate: true }));
    const found = used.filter(having(text)).slice(0, SHOWN);
    if (!text.trim()) return [...found, { text: "Clear it", value: null, deliberate: true }];
    const { value } = await request("spell", { label, value: text });
    return [{ text: value ?? "Clear it", value }, ...found.filter((own) => own.value !== value)];
  });
  if (picked) save({ type: "label", label, value: picked.value, whole, ids, shown: now }, about);
}

export async function startLabelling() {
  const { label } =
    state.blind ?? (await pickLabel("Which label do you want to give?", false, [])) ?? {};
  if (!label) return;
  const ways = [
    { text: "By person", hint: "those who lack it", whole: true, again: false },
    { text: "By photo", hint: "those that lack it", whole: false, again: false },
    { text: "By person, all of them", whole: true, again: true },
    { text: "By photo, all of them", whole: false, again: true },
  ];
  const way = await pick(`Give the ${label}`, (text) => ways.filter(having(text)));
  if (way) go({ through: "labels", label, whole: way.whole, again: way.again });
}
