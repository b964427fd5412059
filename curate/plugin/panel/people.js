// The list of people.
import { namePerson, setLabel } from "./asking.js";
import { pick } from "./dialogs.js";
import { request, run } from "./fiftyone.js";
import { PAGE, useKeys } from "./keys.js";
import { Button, count, el, h, Labels, Picture } from "./parts.js";
import { go } from "./rounds.js";
import { attempt, state, update } from "./store.js";

const { useEffect, useRef, useState } = window.React;

const A_PAGE = 40;

export function People() {
  const { list, version, saves } = state;
  const { search, only, cursor } = list;
  const start = cursor - (cursor % A_PAGE);
  const [page, setPage] = useState({ people: [], total: 0, filters: [] });
  const input = useRef(null);
  const set = (changes) => update({ list: { ...list, cursor: 0, ...changes } });
  useEffect(() => {
    let isLatest = true;
    attempt(async () => {
      const found = await request("people", { search, only, start, count: A_PAGE });
      if (!isLatest) return;
      setPage({ ...found, search, only, start });
      if (cursor >= found.total && cursor) set({ cursor: Math.max(found.total - 1, 0) });
    });
    return () => {
      isLatest = false;
    };
  }, [search, only, start, version, saves]);

  const isTrue = page.search === search && page.only === only && page.start === start;
  const person = isTrue && page.people[cursor - start];
  const step = (by) => set({ cursor: Math.max(0, Math.min(cursor + by, page.total - 1)) });
  const open = (own) => go({ through: "people", search, only }, `person:${own.id}`, cursor);
  const filter = async () => {
    const options = page.filters.map(([value, text]) => ({ value, text }));
    const fits = (text) => (own) => own.text.toLowerCase().includes(text.toLowerCase());
    const picked = await pick("Which people?", (text) => options.filter(fits(text)));
    if (picked) set({ only: picked.value });
  };
  const STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: A_PAGE, PageUp: -A_PAGE };
  useKeys(PAGE, [
    {
      keys: Object.keys(STEPS),
      does: "Go to another person",
      typing: "always",
      run: (key) => step(STEPS[key]),
    },
    {
      keys: ["Enter"],
      does: "Open the person",
      typing: "always",
      run: () => person && open(person),
    },
    { keys: ["/"], does: "Search", run: () => input.current.select() },
    { keys: ["Escape"], typing: "always", run: () => input.current.blur() },
    { keys: ["F"], does: "Filter", run: filter },
    {
      keys: ["N"],
      does: "Name the person, or merge them",
      run: () => person && namePerson(person),
    },
    {
      keys: ["W"],
      does: "Set a label on the person",
      run: () => person && setLabel(person.name, true, [person.id], [person.id]),
    },
    {
      keys: ["G"],
      does: "Show the person in the grid",
      run: () => person && run("curate/show_in_grid", { people: [person.id] }),
    },
  ]);

  const line = (own) =>
    h(
      "li",
      {
        key: own.id,
        role: "option",
        "aria-selected": own === person,
        ref: (node) => own === person && node?.scrollIntoView({ block: "nearest" }),
        onClick: () => open(own),
      },
      h(Picture, { picture: own.picture }),
      el("b", "name", own.name),
      el(
        "span",
        "quiet",
        count(own.photos, "photo"),
        own.left_out > 0 && `, ${own.left_out} left out`,
      ),
      el(
        "span",
        "facts",
        own.refused && el("span", "chip bad", "refused consent"),
        h(Labels, { labels: own.labels }),
        Object.entries(own.open).map(([kind, number]) =>
          h(
            "span",
            { key: kind, className: "chip open" },
            `${number} ${kind.replaceAll("_", " ")}`,
          ),
        ),
      ),
    );
  const last = Math.min(start + A_PAGE, page.total);
  return h(
    window.React.Fragment,
    null,
    el(
      "header",
      "",
      h("input", {
        ref: input,
        value: search,
        placeholder: "Search  ( / )",
        "aria-label": "Search",
        onChange: (event) => set({ search: event.target.value }),
      }),
      h(
        Button,
        { shortcut: "F", run: filter },
        page.filters.find(([value]) => value === only)?.[1] ?? "Everybody",
      ),
      el("span", "quiet", count(page.total, "person", "people")),
    ),
    h(
      "main",
      null,
      h(
        "ul",
        { className: "people", role: "listbox", "aria-busy": !isTrue },
        page.people.map(line),
      ),
    ),
    el(
      "footer",
      "",
      el("p", "about", page.total > A_PAGE && `${start + 1} to ${last}`),
      start > 0 && h(Button, { shortcut: "PgUp", run: () => step(-A_PAGE) }, "Earlier"),
      last < page.total && h(Button, { shortcut: "PgDn", run: () => step(A_PAGE) }, "Later"),
      person && h(Button, { shortcut: "N", run: () => namePerson(person) }, "Name"),
      person &&
        h(Button, { shortcut: "Enter", run: () => open(person), className: "primary" }, "Open"),
    ),
  );
}
