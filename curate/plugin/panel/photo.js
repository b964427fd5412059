// One whole photo: choose or draw its face, turn it, or keep another of its copies.
import { setLabel } from "./asking.js";
import { helpKey } from "./dialogs.js";
import { request } from "./fiftyone.js";
import { DIGITS, PHOTO, useKeys } from "./keys.js";
import { Button, el, h, Labels, Picture, Tile } from "./parts.js";
import { current } from "./rounds.js";
import { redo, save, undo } from "./saving.js";
import { attempt, state, update } from "./store.js";

const { useEffect, useRef, useState } = window.React;

const LEAST_DRAG = 0.02; // Of the photo's width and height.

const placed = (box) => {
  const [left, top, width, height] = box.map((share) => `${share * 100}%`);
  return { left, top, width, height };
};

function Frame({ photo, choose }) {
  const [drawn, setDrawn] = useState(null);
  const [frame, from] = [useRef(null), useRef(null)];
  const pointOf = ({ clientX, clientY }) => {
    const { left, top, width, height } = frame.current.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((v) =>
      Math.max(0, Math.min(v, 1)),
    );
  };
  const boxTo = (event) => {
    const [[x0, y0], [x1, y1]] = [from.current, pointOf(event)];
    return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
  };
  const onPointerDown = (event) => {
    from.current = pointOf(event);
    frame.current.setPointerCapture(event.pointerId);
  };
  const onPointerUp = (event) => {
    if (!from.current) return;
    const box = boxTo(event);
    from.current = null;
    setDrawn(null);
    if (box[2] > LEAST_DRAG && box[3] > LEAST_DRAG) return choose(box);
    const hit = ([x, y, width, height]) =>
      x <= box[0] && box[0] <= x + width && y <= box[1] && box[1] <= y + height;
    if (photo.faces.some(hit)) choose(photo.faces.findIndex(hit) + 1);
  };
  const onPointerMove = (event) => from.current && setDrawn(boxTo(event));
  const style = { "--shape": photo.shape[0] / photo.shape[1] };
  const box = (own, className, n) =>
    h("div", { key: `${className}${n}`, className, style: placed(own) }, n && el("kbd", "", n));
  return h(
    "div",
    { className: "canvas", ref: frame, style, onPointerDown, onPointerMove, onPointerUp },
    h(Picture, { picture: photo.picture }),
    photo.faces.map((own, n) => box(own, "box", n + 1)),
    (drawn ?? photo.box) && box(drawn ?? photo.box, "box chosen"),
  );
}

export function Photo({ id }) {
  const [{ photo, saves }, setLoaded] = useState({});
  const { saves: savesNow, version } = state;
  useEffect(() => {
    let isLatest = true;
    attempt(async () => {
      const found = await request("photo", { id });
      if (isLatest) setLoaded({ photo: found, saves: savesNow });
    });
    return () => {
      isLatest = false;
    };
  }, [id, savesNow, version]);

  const isTrue = photo?.id === id && saves === savesNow && !state.pending.length;
  const about = () => [id, ...(current()?.about ?? [])];
  const change = (answer, tile = photo) =>
    isTrue && save({ ...answer, tile: { id: tile.id, mark: tile.mark } }, about());
  const choose = (face) => change({ type: "face", face });
  const turn = (degrees) => change({ type: "turn", degrees });
  const prefer = () =>
    photo?.files.some((own) => own.id === id && !own.kept) && change({ type: "prefer" });
  const label = () => setLabel("this photo", false, [id], about());
  const close = () => update({ photo: null });
  const toCopy = (step) => {
    const files = photo?.files ?? [];
    const next = files[files.findIndex((own) => own.id === id) + step];
    if (next) update({ photo: next.id });
  };
  useKeys(PHOTO, [
    { keys: ["Escape", "O", "Enter"], does: "Go back", run: close },
    {
      keys: DIGITS,
      does: "This face is the person's. Or drag a box round it",
      run: (n) => photo?.faces[n - 1] && choose(Number(n)),
    },
    { keys: ["0"], does: "It shows no face", run: () => choose(null) },
    {
      keys: ["T", "Shift+T"],
      does: "Turn it clockwise. With Shift, back",
      run: (key) => turn(key === "T" ? 90 : 270),
    },
    {
      keys: ["ArrowLeft", "ArrowRight"],
      does: "Look at another copy",
      run: (key) => toCopy(key === "ArrowLeft" ? -1 : 1),
    },
    { keys: ["K"], does: "Keep this copy in place of the kept one", run: prefer },
    { keys: ["E"], does: "Set a label on it", run: label },
    { keys: ["U", "Ctrl+Z"], does: "Undo", run: undo },
    { keys: ["Shift+U", "Ctrl+Shift+Z"], does: "Redo", run: redo },
    helpKey,
  ]);
  if (!photo) return el("div", "whole-photo");
  const file = (own) =>
    h(Tile, {
      key: own.id,
      tile: own,
      badge: own.kept && "kept",
      className: `${own.kept ? "them" : ""} ${own.id === id ? "cursor" : ""}`,
    });
  return h(
    "div",
    {
      className: "whole-photo",
      role: "region",
      "aria-label": "The whole photo",
      "aria-busy": !isTrue,
    },
    el(
      "header",
      "",
      el("h1", "", photo.title),
      el(
        "div",
        "facts",
        el("span", "quiet", photo.facts.join(" · ")),
        h(Labels, { labels: photo.labels }),
      ),
    ),
    el("div", "stage", h(Frame, { photo, choose })),
    photo.files.length > 0 && el("div", "tiles files", photo.files.map(file)),
    el(
      "footer",
      "",
      el("p", "about", photo.about),
      photo.files.some((own) => own.id === id && !own.kept) &&
        h(Button, { shortcut: "K", run: prefer }, "Keep this copy"),
      h(Button, { shortcut: "T", run: () => turn(90) }, "Turn"),
      h(Button, { shortcut: "0", run: () => choose(null) }, "No face"),
      h(Button, { shortcut: "E", run: label }, "Label"),
      h(Button, { shortcut: "Esc", run: close, className: "primary" }, "Back"),
    ),
  );
}
