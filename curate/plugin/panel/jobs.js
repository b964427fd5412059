// The forms that start a split, a baseline or an export, and that command's progress.
import { close, Dialog } from "./dialogs.js";
import { request } from "./fiftyone.js";
import { DIALOG, useKeys } from "./keys.js";
import { Button, el, h } from "./parts.js";
import { beat } from "./pulse.js";
import { allSaved } from "./saving.js";
import { attempt, state, update } from "./store.js";

const { useEffect, useRef, useState } = window.React;

const MILLISECONDS = 500;
const FEATURES = ["arcface", "pixels", "hog", "gabor", "sift"];
const CLASSIFIERS = ["knn", "knn:k=3", "svm", "forest", "boost", "bayes", "tan", "mlp"];

/**
 * Each form's title, its command, and its fields. A field is an option of that command, or its
 * `argument`. It has `choices` or `suggestions`, and when empty it leaves the command's default.
 */
const FORMS = {
  split: (given, { protocols, splits }) => ({
    title: "Make a split",
    command: "split",
    fields: [
      { name: "name", argument: true, hint: "default", suggestions: splits },
      { name: "protocol", choices: ["", ...protocols] },
      given.protocol !== "session" && { name: "ratios", hint: "such as 80/10/10" },
      !["session", "age-gap"].includes(given.protocol) && {
        name: "folds",
        hint: "in place of ratios",
      },
      given.protocol === "age-gap" && { name: "min-gap", hint: "10" },
      { name: "fresh", isFlag: true, hint: "Start over, which moves people" },
    ],
  }),
  eval: ({ task = "identify" }, { labels, splits }) => ({
    title: "Run a baseline",
    command: `eval ${task}`,
    fields: [
      { name: "task", isOurs: true, choices: ["identify", "verify", "attribute"] },
      task === "attribute" && { name: "label", argument: true, choices: labels },
      { name: "split", choices: ["", ...splits] },
      { name: "features", suggestions: FEATURES },
      { name: "reduce", suggestions: ["pca:0.95", "lda", "lpp"] },
      task !== "verify" && { name: "classifier", suggestions: CLASSIFIERS },
      { name: "by", suggestions: labels, hint: "a label, for each group's scores" },
      { name: "name" },
    ],
  }),
  export: (_, { splits, formats, crops, folder }) => ({
    title: "Export a split",
    command: "export",
    fields: [
      { name: "folder", argument: true, required: true, hint: `in ${folder}` },
      { name: "split", choices: splits },
      { name: "format", choices: formats },
      { name: "crop", choices: ["", ...crops] },
      { name: "anonymise", isFlag: true, hint: "Drop names and paths" },
    ],
  }),
};

function control({ name, choices, suggestions, isFlag, hint, required }, value, set) {
  const onChange = ({ target }) => set(isFlag ? target.checked : target.value);
  const options = (own) =>
    own.map((one) => h("option", { key: one, value: one }, one || "default"));
  if (choices) return [h("select", { name, value, onChange }, options(choices))];
  if (isFlag)
    return [
      el(
        "span",
        "row",
        h("input", { name, type: "checkbox", checked: Boolean(value), onChange }),
        hint,
      ),
    ];
  const list = `curate-${name}`;
  return [
    h("input", { name, value, onChange, required, list, placeholder: hint, autoComplete: "off" }),
    h("datalist", { id: list }, options(suggestions ?? [])),
  ];
}

export function Form({ form, offered }) {
  const [given, setGiven] = useState({});
  const { title, command, fields: all } = FORMS[form](given, offered);
  const fields = all.filter(Boolean);
  const value = (field) => given[field.name] ?? field.choices?.[0] ?? "";
  const ref = useRef(null);
  useKeys(DIALOG, [
    { keys: ["Escape"], typing: "always", run: close },
    { keys: ["Enter"], typing: "always", run: () => ref.current.requestSubmit() },
  ]);
  useEffect(() => ref.current.elements[0].focus(), []);
  const onSubmit = (event) => {
    event.preventDefault();
    close();
    const words = fields.filter((own) => own.argument).map(value);
    const named = fields.filter((own) => !own.argument && !own.isOurs);
    const options = Object.fromEntries(named.map((own) => [own.name, value(own)]));
    attempt(async () => {
      await allSaved();
      update(await request("start", { command, words, options }));
    });
  };
  const row = (field) =>
    h(
      "label",
      { key: field.name },
      el("span", "quiet", field.name),
      ...control(field, value(field), (own) => setGiven({ ...given, [field.name]: own })),
    );
  return h(
    Dialog,
    { label: title },
    h(
      "form",
      { onSubmit, ref },
      fields.map(row),
      el(
        "div",
        "row",
        h("button", { type: "submit", className: "primary" }, "Start"),
        h(Button, { shortcut: "Esc", run: close }, "Cancel"),
      ),
    ),
  );
}

/** Follows the command that is running, also one that another tab started. */
export function useJob() {
  const isRunning = Boolean(state.job?.running);
  useEffect(() => {
    const look = () =>
      attempt(async () => {
        const { job } = await request("job");
        if (job?.running || state.job?.running) update({ job });
        if (isRunning && !job?.running) beat();
      });
    look();
    const timer = isRunning && setInterval(look, MILLISECONDS);
    return () => clearInterval(timer);
  }, [isRunning]);
}

export function Job() {
  const { job } = state;
  if (!job) return null;
  const share = job.progress.match(/(\d+)%/)?.[1];
  const stop = () => attempt(async () => update(await request("stop")));
  return h(
    "aside",
    { className: `job ${job.failed ? "error" : ""}`, "aria-busy": job.running },
    el(
      "div",
      "row",
      job.running && h("progress", { value: share, max: 100 }),
      el("code", "name", job.title),
      el(
        "span",
        "about",
        job.running ? job.progress.replace(/\|.*\|/, "") : job.failed ? "Failed" : "Done",
      ),
      h(
        Button,
        { run: job.running ? stop : () => update({ job: null }), className: "small" },
        job.running ? "Stop" : "Close",
      ),
    ),
    job.output && el("pre", "", job.output),
  );
}
