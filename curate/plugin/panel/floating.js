// While the panel's tab is not in view, a selection or a failed save is shown over the page.
// The grid under it keeps its place, which it would lose in a change of tabs.
import { notify } from "./fiftyone.js";
import { h } from "./parts.js";
import { showAside } from "./rounds.js";
import { Shell } from "./shell.js";
import { state, useStore } from "./store.js";

function Floating() {
  useStore();
  const isWanted = !state.isPanelOpen && (state.aside?.screen.key === "selection" || state.failure);
  return isWanted
    ? h("div", { className: "curate-floating" }, h(Shell, { isFloating: true }))
    : null;
}

window.ReactDOM.createRoot(document.body.appendChild(document.createElement("div"))).render(
  h(Floating),
);

export const showSelection = (ids) =>
  showAside("selection", { ids }).catch((error) => notify(error.message));
