// What covers a screen for a moment: a list to pick from, the help, and a failed save.
import { boundBelowDialog, DIALOG, useKeys } from "./keys.js";
import { Button, count, el, h, Picture } from "./parts.js";
import { lookAgain, retry } from "./saving.js";
import { state, update } from "./store.js";

const { useEffect, useRef, useState } = window.React;

export const close = () => update({ dialog: null });

export const Dialog = ({ label, role = "dialog", onClose = close, children }) =>
  h(
    "div",
    { className: "veil", onClick: (event) => event.target === event.currentTarget && onClose() },
    h("div", { className: "dialog", role, "aria-label": label }, el("h2", "", label), children),
  );

/** An option that is `deliberate` is never the one that Enter takes unless it was moved to. */
function Picker({ title, load, choose }) {
  const [text, setText] = useState("");
  const [{ options, at, error }, setList] = useState({ options: [], at: -1 });
  const latest = useRef(null);
  useEffect(() => {
    const mine = Promise.resolve(load(text)).then(
      (found) => ({ options: found, at: found.findIndex((own) => !own.deliberate) }),
      (failure) => ({ options: [], at: -1, error: failure.message }),
    );
    latest.current = mine;
    mine.then((list) => latest.current === mine && setList(list));
  }, [text, load]);

  // Keys wait for the list that belongs to what was typed.
  const move = (step) => {
    latest.current = latest.current.then((list) => {
      const moved = { ...list, at: Math.max(0, Math.min(list.at + step, list.options.length - 1)) };
      setList(moved);
      return moved;
    });
  };
  const take = async () => {
    const list = await latest.current;
    if (list.options[list.at]) choose(list.options[list.at]);
  };
  useKeys(DIALOG, [
    { keys: ["ArrowDown"], typing: "always", run: () => move(1) },
    { keys: ["ArrowUp"], typing: "always", run: () => move(-1) },
    { keys: ["Enter"], typing: "always", run: take },
    { keys: ["Escape"], typing: "always", run: () => choose(null) },
  ]);
  const option = (own, n) =>
    h(
      "li",
      {
        key: n,
        role: "option",
        "aria-selected": n === at,
        ref: (node) => n === at && node?.scrollIntoView({ block: "nearest" }),
        onClick: () => choose(own),
      },
      own.picture && h(Picture, { picture: own.picture }),
      el("span", "name", own.text),
      el("span", "quiet", own.hint),
    );
  return h(
    Dialog,
    { label: title, onClose: () => choose(null) },
    h("input", { autoFocus: true, value: text, onChange: (event) => setText(event.target.value) }),
    error && h("p", { className: "error", role: "alert" }, error),
    h("ul", { role: "listbox" }, options.map(option)),
    el("p", "quiet", "Type to narrow the list. The arrows move, Enter picks and Esc cancels."),
  );
}

/** Resolves to the option that was picked, or to null. */
export const pick = (title, load) =>
  new Promise((resolve) => {
    const choose = (option) => {
      close();
      resolve(option);
    };
    update({ dialog: h(Picker, { key: title, title, load, choose }) });
  });

const SPELT = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

function Help({ bindings }) {
  useKeys(DIALOG, [{ keys: ["?", "Escape", "Enter"], typing: "always", run: close }]);
  const names = ({ keys }) =>
    keys[0] === "1"
      ? ["1 to 9"]
      : keys.filter((key) => key !== `Shift+${keys[0]}`).map((key) => SPELT[key] ?? key);
  const line = (own) =>
    h(
      "div",
      { key: own.does },
      el("dt", "", ...names(own).map((key) => el("kbd", "", key))),
      el("dd", "", own.does),
    );
  return h(Dialog, { label: "Keys" }, el("dl", "", bindings.filter((own) => own.does).map(line)));
}

export const helpKey = {
  keys: ["?"],
  does: "List the keys",
  typing: "empty",
  run: () => update({ dialog: h(Help, { bindings: boundBelowDialog() }) }),
};

export function Failure() {
  useKeys(DIALOG, [
    { keys: ["R"], typing: "always", run: retry },
    { keys: ["Escape"], typing: "always", run: lookAgain },
  ]);
  const behind = state.pending.length - 1;
  return h(
    Dialog,
    { label: "Your answer was not saved", role: "alertdialog", onClose: () => {} },
    el("p", "error", state.failure),
    behind > 0 &&
      el("p", "", `${count(behind, "later answer waits", "later answers wait")} for it.`),
    el(
      "div",
      "row",
      h(Button, { shortcut: "R", run: retry }, "Try again"),
      h(Button, { shortcut: "Esc", run: lookAgain }, "Give it up, and look again"),
    ),
  );
}
