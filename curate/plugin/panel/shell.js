// The panel: its bar, the screen in view, and whatever covers that.
import { startLabelling } from "./asking.js";
import { Baselines } from "./baselines.js";
import { Choice, Labelling } from "./choice.js";
import { Failure, helpKey } from "./dialogs.js";
import { run, useDataset } from "./fiftyone.js";
import { listen, SHELL, useKeys } from "./keys.js";
import { Button, count, el, h } from "./parts.js";
import { People } from "./people.js";
import { Photo } from "./photo.js";
import { back, current, forward, go, isReady, refill } from "./rounds.js";
import { allSaved, redo, undo } from "./saving.js";
import { Sheet } from "./sheet.js";
import { open, state, update, useStore } from "./store.js";

const { useEffect, useRef } = window.React;

const SCREENS = { sheet: Sheet, choice: Choice, label: Labelling };
const ENDINGS = {
  questions: "No question is left. End the review with Ctrl-C, and run `curate split`.",
  people: "That was the last person.",
  labels: "The labelling is done.",
};

const toQuestions = () => go({ through: "questions" });
const toPeople = () => update({ page: "people", aside: null, photo: null });
const toBaselines = () => update({ page: "baselines", aside: null, photo: null });

async function toGrid() {
  const screen = current();
  await allSaved();
  if (screen) run("curate/show_in_grid", { people: screen.people });
}

function progress() {
  const { round, left, total, number } = state;
  if (state.page !== "round" || state.aside || total === undefined) return null;
  if (round.through === "questions") return `${count(left, "screen")} left`;
  const isInOrder = round.through === "people" || round.again;
  const done = isInOrder ? Math.min(number + 1, total) : total - left;
  const text = `${done.toLocaleString("en")} of ${total.toLocaleString("en")}`;
  return [
    h("progress", { key: "bar", value: done, max: total }),
    isInOrder ? text : `${text} labelled`,
  ];
}

function Bar({ isFloating }) {
  const { page, round, pending, offline, said } = state;
  const active = page === "round" ? round.through : page;
  const tab = (name, shortcut, act, text) =>
    h(Button, { shortcut, run: act, className: "tab", "aria-pressed": active === name }, text);
  const step = (word, shortcut, act, last) => {
    const text = said?.[last?.step] ? `${word}: ${said[last.step]}` : word;
    return h(
      Button,
      { shortcut, run: act, disabled: !last, title: text, className: "step" },
      el("span", "name", text),
    );
  };
  const saving = pending.length
    ? `Saving ${pending.length}…`
    : offline
      ? "Not connected"
      : "All saved";
  return el(
    "nav",
    "",
    ...(isFloating
      ? [tab("", "Esc", () => forward(), "Back")]
      : state.blind
        ? [tab("labels", "L", startLabelling, `Second opinion: ${state.blind.label}`)]
        : [
            tab("questions", "Q", toQuestions, "Questions"),
            tab("people", "P", toPeople, "People"),
            tab("labels", "L", startLabelling, "Label"),
            tab("baselines", "B", toBaselines, "Baselines"),
          ]),
    el("span", "progress", progress()),
    step("Undo", "U", undo, state.done.at(-1)),
    state.undone.length > 0 && step("Redo", "⇧U", redo, state.undone.at(-1)),
    h(
      "span",
      {
        role: "status",
        className: `saving ${pending.length || offline ? "busy" : ""}`,
        title: offline,
      },
      state.failure ? "Not saved" : saving,
    ),
    h(Button, { run: helpKey.run, "aria-label": "Keys" }, "?"),
  );
}

function Page() {
  const screen = current();
  if (state.page === "people" && !state.aside) return h(People);
  if (state.page === "baselines" && !state.aside) return h(Baselines);
  if (screen) return h(SCREENS[screen.type], { key: screen.key, screen });
  const waiting = state.checking ? "Checking the faces again…" : "Loading…";
  return el(
    "main",
    state.finished ? "ending over" : "ending",
    el("p", "", state.finished ? ENDINGS[state.round.through] : waiting),
  );
}

export default function Panel() {
  open(useDataset());
  useEffect(() => {
    update({ isPanelOpen: true });
    refill();
    return () => update({ isPanelOpen: false });
  }, []);
  return h(Shell);
}

export function Shell({ isFloating = false }) {
  useStore();
  const root = useRef(null);
  useEffect(() => {
    if (!root.current.contains(document.activeElement)) root.current.focus();
    return listen(root.current, isFloating);
  }, [isFloating]);
  const { message, failure, dialog, photo } = state;
  useEffect(() => {
    const timer = message && setTimeout(() => update({ message: null }), 6000);
    return () => clearTimeout(timer);
  }, [message]);

  const screen = (state.page === "round" || state.aside) && current();
  const hasPages = !isFloating && !state.blind;
  useKeys(SHELL, [
    screen && {
      keys: ["]"],
      does: "Skip to the next screen",
      typing: "empty",
      run: () => forward(),
    },
    state.page === "round" && { keys: ["["], does: "Go back a screen", typing: "empty", run: back },
    state.aside && { keys: ["Escape"], does: "Leave this screen as it was", run: () => forward() },
    screen &&
      hasPages && {
        keys: ["G"],
        does: "Show the person in the grid. There, G comes back",
        run: toGrid,
      },
    { keys: ["U"], does: "Undo your last step", run: undo },
    { keys: ["Shift+U"], does: "Redo it", run: redo },
    {
      keys: ["Ctrl+Z", "Ctrl+Shift+Z"],
      does: "The same two, also in an empty text field",
      typing: "empty",
      run: (key) => (key === "Ctrl+Z" ? undo() : redo()),
    },
    hasPages && { keys: ["Q"], does: "The questions", run: toQuestions },
    hasPages && { keys: ["P"], does: "The list of people", run: toPeople },
    !isFloating && { keys: ["L"], does: "Give a label to everybody in turn", run: startLabelling },
    hasPages && { keys: ["B"], does: "Baselines, splits and exports", run: toBaselines },
    helpKey,
  ]);
  const isBusy = !screen ? undefined : !isReady();
  return h(
    "div",
    { className: isFloating ? "curate" : "curate docked", ref: root, tabIndex: -1 },
    h(Bar, { isFloating }),
    h(
      "div",
      { className: "page", "data-screen": screen ? screen.key : undefined, "aria-busy": isBusy },
      h(Page),
      photo && h(Photo, { id: photo }),
    ),
    message &&
      h("p", { role: "alert", className: `message ${message.isError ? "bad" : ""}` }, message.text),
    failure ? h(Failure) : dialog,
  );
}
