// The small pieces that screens are made of. Text is always a child, and never markup.
import { usePicture } from "./pictures.js";
import { update } from "./store.js";

export const h = window.React.createElement;

export const el = (tag, className, ...children) => h(tag, { className }, ...children);

export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

/** It leaves the keyboard where it was, and takes a double click as one. */
export function Button({ shortcut, run, children, ...rest }) {
  const onClick = (event) => event.detail < 2 && run();
  const onMouseDown = (event) => event.preventDefault();
  const key = shortcut && h("kbd", { "aria-hidden": true }, shortcut);
  return h("button", { type: "button", onClick, onMouseDown, ...rest }, key, children);
}

export function Picture({ picture, onLoad }) {
  const src = usePicture(picture);
  if (src) return h("img", { src, alt: "", draggable: false, onLoad });
  return el("div", src === null ? "unreadable" : "loading", src === null && "cannot be read");
}

export function Tile({ tile, className = "", badge, onLoad, ...rest }) {
  const onClick = () => update({ photo: tile.id });
  const crop = tile.picture.split("/")[1];
  const stacked = tile.copies && ["face", "portrait"].includes(crop);
  return h(
    "figure",
    { className: `tile ${crop} ${className}`, title: tile.about, onClick, ...rest },
    h(Picture, { picture: tile.picture, onLoad }),
    stacked ? el("span", "copies", `×${tile.copies + 1}`) : null,
    badge && el("span", "badge", badge),
    tile.caption && el("figcaption", "", tile.caption),
  );
}

export const Labels = ({ labels }) =>
  labels.map(([name, value]) =>
    h("span", { key: name, className: "chip" }, el("i", "", name), " ", value),
  );

export const Facts = ({ person }) =>
  el(
    "div",
    "facts",
    el("span", "quiet", `${count(person.photos, "photo")} in ${person.sources.join(", ")}`),
    person.refused && el("span", "chip bad", "refused consent"),
    h(Labels, { labels: person.labels }),
  );

export const shownOf = ({ tiles, of }) =>
  of > tiles.length ? `${tiles.length} of ${of.toLocaleString("en")}` : `${tiles.length}`;
