// Each layer of the panel binds its keys, and the help lists those that are bound.
import { isCovered } from "./fiftyone.js";

const { useLayoutEffect } = window.React;

export const [SHELL, PAGE, PHOTO, DIALOG] = [0, 1, 2, 3];
export const DIGITS = [..."123456789"];
export const ARROWS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"];
const layers = [];

/**
 * A binding has `keys`, what it `does`, and `run`. In a text field it works only if `typing` is
 * "always", or is "empty" and the field is.
 */
export function useKeys(layer, bindings) {
  useLayoutEffect(() => {
    const mine = bindings.filter(Boolean);
    layers[layer] = mine;
    return () => {
      if (layers[layer] === mine) layers[layer] = null;
    };
  });
}

export const boundBelowDialog = () =>
  layers[PHOTO] ?? [PAGE, SHELL].flatMap((n) => layers[n] ?? []);

export const isEditable = (node) =>
  node.matches?.("input:not([type=checkbox], [type=range]), textarea, select, [contenteditable]");

function nameOf(event) {
  const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
  const isLetter = /^\p{L}$/u.test(key);
  const name = key === " " ? "Space" : isLetter ? key.toUpperCase() : key;
  const shift = shiftKey && (isLetter || name.length > 1) ? "Shift+" : "";
  const isAltGraph = event.getModifierState("AltGraph"); // Many keyboards need it for [ and ].
  const held = isAltGraph ? "" : ctrlKey || metaKey ? "Ctrl+" : altKey && isLetter ? "Alt+" : "";
  return held + shift + name;
}

export function listen(root, isOnTop) {
  const onKey = (event) => {
    const { target } = event;
    const isOurs = isOnTop || root.contains(target) || target === document.body;
    if (!isOurs || event.isComposing) return;
    if ((!isOnTop && isCovered()) || !root.offsetParent) return;
    const name = nameOf(event);
    if (target.matches(".curate button") && ["Enter", "Space"].includes(name)) return;
    const mayRun = ({ typing }) =>
      !isEditable(target) || typing === "always" || (typing === "empty" && !target.value);
    const bindings = layers[DIALOG] ?? boundBelowDialog();
    const binding = bindings.find((own) => own.keys.includes(name) && mayRun(own));
    if (name !== "`") event.stopPropagation(); // That one opens FiftyOne's list of operators.
    if (!binding) return;
    event.preventDefault();
    // A key that is held down must not settle screens that nobody has seen.
    if (!event.repeat || ARROWS.includes(name)) binding.run(name);
  };
  window.addEventListener("keydown", onKey, true);
  return () => window.removeEventListener("keydown", onKey, true);
}
