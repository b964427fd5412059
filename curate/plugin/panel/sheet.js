// A contact sheet. The reviewer changes the proposed outcomes, and Enter sends what was seen.
import { namePerson, pickPerson, setLabel } from "./asking.js";
import { isInView, moved } from "./cursor.js";
import { request, run } from "./fiftyone.js";
import { ARROWS, DIGITS, PAGE, useKeys } from "./keys.js";
import { Button, count, el, Facts, h, shownOf, Tile } from "./parts.js";
import { forward, isReady } from "./rounds.js";
import { save } from "./saving.js";
import { attempt, say, state, update } from "./store.js";

const { useEffect, useRef, useState } = window.React;

const WORDS = {
  ask: "?",
  them: "✓ them",
  drop: "drop",
  out: "left out",
  copy: "a copy",
  separate: "keep both",
  swap: "keep this one",
};
const FEW = 20; // Tiles that are drawn large.
const VERBS = { drop: "drop", move: "move", them: "confirm", copy: "leave out", swap: "swap" };
// These outlast a screen, so that a skip, a new name or a failed save loses no work.
const edits = new Map(); // By photo.
const drafts = new Map(); // By screen.

function draftOf(key) {
  if (!drafts.has(key)) drafts.set(key, { seen: new Set(), cursor: null });
  return drafts.get(key);
}

const sight = (tile) => `${tile.id} ${tile.mark} ${tile.outcomes[0]}`;

/** The screen with all its photos, once those are asked for. */
function useUnfolded(screen) {
  const [isAsked, ask] = useState(false);
  const [whole, setWhole] = useState(null);
  useEffect(() => {
    const args = { round: state.round, key: screen.key, unfolded: true };
    if (isAsked) attempt(async () => setWhole(await request("screen", args)));
  }, [isAsked, screen]);
  return [whole ?? screen, () => ask(true)];
}

export function Sheet({ screen: folded }) {
  const [screen, unfold] = useUnfolded(folded);
  const draft = draftOf(screen.key);
  const { seen } = draft;
  const scroller = useRef(null);
  const { groups, person } = screen;
  const tiles = groups.flatMap((group) => group.tiles);
  const tile =
    tiles.find(({ id }) => id === draft.cursor) ?? tiles.find((own) => own.doubted) ?? tiles[0];
  const group = groups.find((own) => own.tiles.includes(tile));
  const numbered = groups.filter((own) => own.tiles[0].outcomes[0] === "ask");
  const nodes = () => [...scroller.current.querySelectorAll("[data-tile]")];
  const answer = (own) => ({ outcome: own.outcomes[0], to: own.to, ...edits.get(own.id) });

  const look = () => {
    if (state.photo || state.dialog) return;
    nodes().forEach((node, n) => {
      if (isInView(node, scroller.current)) seen.add(sight(tiles[n]));
    });
  };
  useEffect(look);

  const pointAt = (n, block = "nearest") => {
    draft.cursor = tiles[n].id;
    nodes()[n].scrollIntoView({ block });
    update();
  };
  const set = (some, outcome, to) => {
    for (const own of some.filter(({ beside }) => !beside))
      edits.set(own.id, to ? { outcome, to } : { outcome });
    update();
  };
  const flip = (some) => {
    const next = (own) => {
      const cycle = own.outcomes.filter((outcome) => outcome !== "ask");
      return (cycle.indexOf(answer(own).outcome) + 1) % cycle.length;
    };
    const step = next(some[0]);
    for (const own of some) {
      const cycle = own.outcomes.filter((outcome) => outcome !== "ask");
      edits.set(own.id, { outcome: cycle[Math.min(step, cycle.length - 1)] });
    }
    update();
  };
  const chooseGroup = (chosen) => {
    if (!chosen) return;
    flip(chosen.tiles);
    for (const own of tiles.filter((one) => answer(one).outcome === "ask")) {
      edits.set(own.id, { outcome: own.outcomes.at(-1) });
    }
    update();
  };
  const move = async (some) => {
    const to = await pickPerson(`Move ${count(some.length, "photo")} to`);
    if (to) set(some, "move", to);
  };

  const settle = () => {
    if (!isReady()) return;
    if (tiles.some((own) => answer(own).outcome === "ask")) return say(screen.ask, true);
    look();
    const isUnseen = (own) => (own.doubted || edits.has(own.id)) && !seen.has(sight(own));
    if (tiles.some(isUnseen)) {
      say(`${count(tiles.filter(isUnseen).length, "more photo")} to see before this is settled.`);
      return pointAt(tiles.findIndex(isUnseen), "start");
    }
    const answers = tiles
      .filter((own) => seen.has(sight(own)))
      .map((own) => ({ id: own.id, mark: own.mark, anchor: own.anchor, ...answer(own) }));
    const targets = answers.filter(({ outcome }) => outcome === "move").map(({ to }) => to.id);
    const onSaved = () => {
      drafts.delete(screen.key);
      for (const { id } of answers) edits.delete(id);
    };
    save(
      { type: "sheet", tiles: answers, findings: screen.findings },
      [...screen.about, ...targets.filter(Boolean)],
      { key: screen.key, onSaved },
    );
    update({ message: null });
    forward(true);
  };

  const onTiles = (key, does, act) =>
    tile && {
      keys: [key, `Shift+${key}`],
      does: `${does} (Shift: the group)`,
      run: (name) => act(name === key ? [tile] : group.tiles),
    };
  const label = (some) =>
    setLabel(
      count(some.length, "photo"),
      false,
      some.map(({ id }) => id),
      screen.about,
    );
  useKeys(PAGE, [
    { keys: ["Enter"], does: "Settle the screen as it is drawn", run: settle },
    tile && {
      keys: ARROWS,
      does: "Go to another photo",
      run: (arrow) => pointAt(moved(nodes(), tiles.indexOf(tile), arrow)),
    },
    numbered.length && {
      keys: DIGITS,
      does: "This group is the person, or is not after all",
      run: (digit) => chooseGroup(numbered[digit - 1]),
    },
    onTiles("Space", "Change what becomes of the photo", flip),
    onTiles("Y", "Yes, this is them", (some) => set(some, "them")),
    onTiles("K", "Keep it, with no claim", (some) => set(some, "stay")),
    onTiles("X", "Drop it", (some) => set(some, "drop")),
    onTiles("M", "Move it to somebody", move),
    onTiles("E", "Set a label on it", label),
    tile && { keys: ["O"], does: "Open the whole photo", run: () => update({ photo: tile.id }) },
    tile && {
      keys: ["F"],
      does: "Find similar faces in the grid",
      run: () => run("curate/similar", { ids: [tile.id] }),
    },
    person && {
      keys: ["N"],
      does: "Name the person, or merge them",
      run: () => namePerson(person),
    },
    person && {
      keys: ["W"],
      does: "Set a label on the whole person",
      run: () => setLabel(person.name, true, [person.id], [person.id]),
    },
    screen.hidden && { keys: ["A"], does: "Show all their photos", run: unfold },
  ]);

  const drawn = (own) => {
    const { outcome, to } = answer(own);
    const stays = own.doubted || own.outcomes[0] !== "stay" ? "stays" : own.confirmed && "✓";
    const figure = h(Tile, {
      key: own.id,
      tile: own,
      className: `${outcome} ${own === tile ? "cursor" : ""}`,
      badge: outcome === "move" ? `→ ${to.name}` : outcome === "stay" ? stays : WORDS[outcome],
      "data-tile": own.id,
      "data-outcome": outcome,
      onLoad: (event) =>
        isInView(event.target.parentNode, scroller.current) && seen.add(sight(own)),
      onClick: () => {
        draft.cursor = own.id;
        flip([own]);
      },
    });
    if (!own.beside) return figure;
    return h("div", { key: own.id, className: "pair" }, h(Tile, { tile: own.beside }), figure);
  };
  const section = (own, n) => {
    const number = numbered.indexOf(own) + 1;
    const change = () => (number ? chooseGroup(own) : flip(own.tiles));
    return h(
      "section",
      { key: n, "aria-label": own.heading },
      el(
        "h3",
        "",
        el("span", "name", own.heading),
        el("span", "quiet", shownOf(own)),
        h(
          Button,
          { shortcut: number > 0 && number < 10 && `${number}`, run: change, className: "small" },
          number ? "This is them" : "Change all",
        ),
      ),
      el(
        "div",
        "tiles",
        own.tiles.map(drawn),
        own.compare?.length > 0 &&
          el(
            "div",
            "compare",
            own.compare.map((other) => h(Tile, { key: other.id, tile: other })),
          ),
      ),
    );
  };
  const effects = Object.entries(VERBS)
    .map(([outcome, verb]) => [verb, tiles.filter((own) => answer(own).outcome === outcome).length])
    .filter(([, number]) => number)
    .map((words) => words.join(" "));
  return h(
    window.React.Fragment,
    null,
    el(
      "header",
      "",
      el("h1", "", screen.title),
      person && h(Facts, { person }),
      screen.hidden > 0 &&
        h(Button, { shortcut: "A", run: unfold, className: "small" }, `${screen.hidden} more`),
    ),
    screen.ask && el("p", "question", screen.ask),
    h(
      "main",
      { ref: scroller, onScroll: look, className: tiles.length > FEW ? "sheet" : "sheet few" },
      groups.map(section),
    ),
    el(
      "footer",
      "",
      el("p", "about", tile?.about),
      tile && h(Button, { shortcut: "Space", run: () => flip([tile]) }, "Change"),
      tile && h(Button, { shortcut: "M", run: () => move([tile]) }, "Move"),
      tile && h(Button, { shortcut: "O", run: () => update({ photo: tile.id }) }, "Photo"),
      h(
        Button,
        { shortcut: "Enter", run: settle, className: "primary" },
        effects.length ? `Settle: ${effects.join(", ")}` : "Settle",
      ),
    ),
  );
}
