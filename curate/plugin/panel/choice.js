// Screens that one key settles: a merge, a conflict, or the next value of a label.
import { pickPerson } from "./asking.js";
import { moved } from "./cursor.js";
import { request } from "./fiftyone.js";
import { ARROWS, DIGITS, PAGE, useKeys } from "./keys.js";
import { Button, el, Facts, h, Labels, shownOf, Tile } from "./parts.js";
import { current, forward, isReady } from "./rounds.js";
import { save } from "./saving.js";
import { attempt, say, state, update } from "./store.js";

const { useLayoutEffect, useRef, useState } = window.React;

/** `options` have a key each. `entry` asks for text, which goes to `onText`. */
function Choosing({ screen, heading, options, proposed, entry, onOption, onText, extra }) {
  const [text, setText] = useState("");
  const [cursor, setCursor] = useState(0);
  const [main, input] = [useRef(null), useRef(null)];
  const isCovered = Boolean(state.dialog || state.photo || state.failure);
  useLayoutEffect(() => {
    if (!isCovered) input.current?.focus();
  }, [isCovered, input]);
  const tiles = screen.groups.flatMap((group) => group.tiles);
  const nodes = () => [...main.current.querySelectorAll("[data-tile]")];
  const isSeen = () =>
    isReady() && (!tiles.length || nodes().some((n) => !n.querySelector(".loading")));
  const choose = (option) => option && isSeen() && onOption(option);
  const enter = () => (text.trim() ? isSeen() && onText(text) : choose(options[proposed]));
  const reject = () => choose({ reject: true });
  const typing = entry?.numbers ? null : "empty";
  const start = text.trim().toLowerCase();
  const endings = start
    ? (entry.used ?? []).filter((own) => own.toLowerCase().startsWith(start))
    : [];

  useKeys(PAGE, [
    options.length && {
      keys: DIGITS,
      does: "Choose",
      typing,
      run: (digit) => choose(options[digit - 1]),
    },
    {
      keys: ["Enter"],
      does: "Take what is typed, or else what is proposed",
      typing: "always",
      run: enter,
    },
    endings.length && {
      keys: ["Tab"],
      does: "Complete",
      typing: "always",
      run: () => setText(endings[0]),
    },
    entry && {
      keys: ["Escape"],
      does: "Leave the text field, so that letters are keys; or go back to it",
      typing: "always",
      run: () =>
        document.activeElement === input.current ? input.current.blur() : input.current.focus(),
    },
    tiles.length && {
      keys: ARROWS,
      does: "Go to another photo",
      typing: "empty",
      run: (arrow) => setCursor(moved(nodes(), cursor, arrow)),
    },
    tiles.length && {
      keys: ["O", "Space"],
      does: "Open the whole photo",
      run: () => update({ photo: tiles[cursor].id }),
    },
    screen.rejection && { keys: ["0"], does: screen.rejection, typing, run: reject },
    ...(extra?.keys ?? []),
  ]);

  const drawn = (tile) => [
    h(Tile, {
      key: tile.id,
      tile,
      "data-tile": tile.id,
      className: tiles[cursor] === tile && tiles.length > 1 ? "cursor" : "",
    }),
    tile.beside && h(Tile, { key: "beside", tile: tile.beside }),
  ];
  const section = (group, n) =>
    h(
      "section",
      { key: n, "aria-label": group.heading },
      group.heading &&
        el(
          "h3",
          "",
          el("span", "name", group.heading),
          el("span", "quiet", group.person ? "" : shownOf(group)),
        ),
      group.person && h(Facts, { person: group.person }),
      el("div", "tiles", group.tiles.flatMap(drawn)),
    );
  const button = (option, n) =>
    h(
      Button,
      {
        key: n,
        shortcut: `${n + 1}`,
        run: () => choose(option),
        className: n === proposed ? "primary" : "",
      },
      option.text,
    );
  return h(
    window.React.Fragment,
    null,
    el("header", "", el("h1", "", screen.title), heading),
    screen.ask && el("p", "question", screen.ask),
    h(
      "main",
      { ref: main, className: screen.side_by_side ? "side-by-side" : "sheet few" },
      screen.groups.map(section),
    ),
    el(
      "footer",
      "choices",
      options.map(button),
      extra?.button,
      screen.rejection && h(Button, { shortcut: "0", run: reject }, screen.rejection),
      entry &&
        h("input", {
          ref: input,
          value: text,
          placeholder: entry.prompt,
          "aria-label": entry.prompt,
          onChange: (event) => setText(event.target.value),
        }),
      endings.length > 0 &&
        el("span", "quiet", el("kbd", "", "Tab"), endings.slice(0, 4).join(", ")),
    ),
  );
}

function settle(screen, answer) {
  save(answer, screen.about, { key: screen.key });
  update({ message: null });
  forward(true);
}

export function Choice({ screen }) {
  const onOption = (choice) => settle(screen, { type: "choice", key: screen.key, choice });
  const { entry, options, proposed } = screen;
  const onText = (value) => onOption({ value });
  if (!entry?.person) return h(Choosing, { screen, options, proposed, entry, onOption, onText });
  const run = async () => {
    const to = await pickPerson(entry.prompt, { mayBeNew: false });
    if (to && current().key === screen.key) onOption({ to });
  };
  const extra = {
    keys: [{ keys: ["N"], does: "Pick the person", run }],
    button: h(Button, { shortcut: "N", run }, `${entry.prompt}…`),
  };
  return h(Choosing, { screen, options, proposed, onOption, extra });
}

export function Labelling({ screen }) {
  const { label, whole } = state.round;
  const { keyed, used, numbers } = state.values;
  const onOption = ({ value }) =>
    settle(screen, { type: "label", label, value, whole, ids: [screen.key], shown: screen.now });
  const onText = (typed) =>
    attempt(async () => {
      if (used.includes(typed)) return onOption({ value: typed });
      const { value } = await request("spell", { label, value: typed, unsaved: used });
      if (current()?.key !== screen.key) return;
      if (value === null) return say("That is no value. Press ] to skip this one.", true);
      if (!used.includes(value)) {
        // A value keeps its key for the whole round. Once there are numbers, digits must type.
        const areNumbers = numbers || /^\d/.test(value);
        const more = areNumbers ? [] : [...keyed, value].slice(0, DIGITS.length);
        update({ values: { keyed: more, used: [...used, value], numbers: areNumbers } });
      }
      onOption({ value });
    });
  return h(Choosing, {
    screen: {
      ...screen,
      ask: screen.now ? `The ${label} is now ${screen.now}.` : `Which ${label}?`,
    },
    heading: el("div", "facts", h(Labels, { labels: screen.labels })),
    options: keyed.map((value) => ({ text: value, value })),
    entry: { prompt: `Type the ${label}, then Enter`, used, numbers },
    onOption,
    onText,
  });
}
