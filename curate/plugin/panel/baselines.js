// The Baselines page: the stored runs, and the one that is open.
import { pick } from "./dialogs.js";
import { Form, Job, useJob } from "./jobs.js";
import { PAGE, useKeys } from "./keys.js";
import { Button, el, h } from "./parts.js";
import { Run, useAnswer } from "./run.js";
import { state, update } from "./store.js";

const { Fragment, useEffect, useRef, useState } = window.React;

export function Baselines() {
  const offered = useAnswer("runs", {});
  const runs = offered?.runs ?? [];
  const at = Math.max(
    runs.findIndex(({ name }) => name === state.run),
    0,
  );
  const run = runs[at];
  const choose = (own) => own && update({ run: own.name, against: null });
  useJob();

  // A run that arrives while the page is in view is the one that is wanted.
  const newest = useRef(undefined);
  useEffect(() => {
    if (offered && newest.current !== undefined && runs[0]?.name !== newest.current)
      choose(runs[0]);
    if (offered) newest.current = runs[0]?.name ?? null;
  }, [offered]);

  const rivals = runs.filter((own) => own !== run && own.task === run.task);
  const compare = async () => {
    const options = rivals.map(({ name, accuracy }) => ({
      value: name,
      text: `${name}, ${accuracy}`,
    }));
    const fitting = (text) =>
      options.filter((own) => own.text.toLowerCase().includes(text.toLowerCase()));
    const picked = await pick(`Compare ${run.name} with which run?`, fitting);
    if (picked) update({ run: run.name, against: picked.value });
  };
  // A form that is asked for while the page still loads opens once it can.
  const [form, setForm] = useState(null);
  useEffect(() => {
    if (!form || !offered) return;
    update({ dialog: h(Form, { form, offered }) });
    setForm(null);
  }, [form, offered]);
  const ask = (name) => () => setForm(name);
  const actions = [
    ["S", "Split", "Make a split", ask("split")],
    ["R", "Run a baseline", "Run a baseline", ask("eval")],
    ["E", "Export", "Export a split", ask("export")],
    rivals.length > 0 && ["C", "Compare", "Compare this run with another", compare],
  ].filter(Boolean);
  useKeys(PAGE, [
    {
      keys: ["ArrowDown", "ArrowUp"],
      does: "Go to another run",
      run: (key) => choose(runs[at + (key === "ArrowDown" ? 1 : -1)]),
    },
    ...actions.map(([key, , does, act]) => ({ keys: [key], does, run: act })),
  ]);

  const line = (own) =>
    h(
      "li",
      {
        key: own.name,
        role: "option",
        "aria-selected": own === run,
        title: own.method,
        onClick: () => choose(own),
      },
      el("b", "name", own.name),
      el("span", "quiet method", own.method),
      el(
        "span",
        "quiet",
        `${own.task}, ${own.accuracy} `,
        own.stale && el("span", "chip bad", "stale"),
      ),
    );
  const empty = offered ? "There is no run yet. Press R to make one." : "Loading…";
  return h(
    Fragment,
    null,
    el(
      "header",
      "",
      ...actions.map(([shortcut, text, , act]) => h(Button, { shortcut, run: act }, text)),
    ),
    h(Job),
    run
      ? el(
          "div",
          "baselines",
          h("ul", { className: "runs", role: "listbox" }, runs.map(line)),
          h(Run, { key: run.name, name: run.name, against: state.against }),
        )
      : el("main", "ending", el("p", "", empty)),
  );
}
