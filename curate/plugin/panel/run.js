// One run: its tables and plots, and every mistake.
import { request } from "./fiftyone.js";
import { Button, count, el, h, Tile } from "./parts.js";
import { attempt, state } from "./store.js";

const { useEffect, useState } = window.React;

const A_PAGE = 24;

/** Python's answer, asked for again whenever the runs may have changed. Null asks nothing. */
export function useAnswer(name, args) {
  const [asked, [known, setKnown]] = [JSON.stringify(args), useState({})];
  useEffect(() => {
    let isLatest = true;
    if (args) {
      attempt(async () => {
        const answer = await request(name, args).catch((error) => {
          if (isLatest) throw error;
        });
        if (isLatest) setKnown({ asked, answer });
      });
    }
    return () => {
      isLatest = false;
    };
  }, [asked, state.runsVersion]);
  return known.asked === asked ? known.answer : undefined;
}

function table([header, rows]) {
  const row = (tag, cells) =>
    el("tr", "", ...cells.map((cell) => el(tag, "", cell?.toLocaleString("en"))));
  return el("table", "", el("tbody", "", row("th", header), ...rows.map((own) => row("td", own))));
}

const tiles = (own) => own.map((tile) => h(Tile, { key: tile.id, tile }));

function Mistakes({ run }) {
  const [page, setPage] = useState(0);
  const start = page * A_PAGE < run.stored ? page * A_PAGE : 0;
  const found = useAnswer("mistakes", { name: run.name, start, count: A_PAGE });
  const last = Math.min(start + A_PAGE, run.stored);
  const turn = (by, text) =>
    h(Button, { run: () => setPage(start / A_PAGE + by), className: "small" }, text);
  return el(
    "section",
    "mistakes",
    el(
      "h3",
      "",
      count(run.errors, "mistake"),
      run.stored < run.errors &&
        el("span", "quiet", `${run.stored.toLocaleString("en")} are stored`),
      run.stored > A_PAGE && el("span", "quiet", `${start + 1} to ${last}, the worst first`),
      start > 0 && turn(-1, "Earlier"),
      last < run.stored && turn(1, "Later"),
    ),
    el(
      "div",
      "tiles",
      ...(found?.mistakes ?? []).map((own) =>
        el("div", "mistake", el("div", "pair", tiles(own.tiles)), el("p", "", own.verdict)),
      ),
    ),
  );
}

export function Run({ name, against }) {
  const run = useAnswer("run", { name });
  const compared = useAnswer("compare", against ? { first: name, second: against } : null);
  if (!run) return el("main", "ending", el("p", "", "Loading…"));
  return el(
    "main",
    "run",
    el("h1", "", run.name),
    el("p", "quiet", run.about),
    run.stale_because && el("p", "error", `This run is stale: ${run.stale_because}. Run it again.`),
    compared &&
      el(
        "section",
        "compared",
        table(compared.table),
        el("p", "quiet", compared.remarks.join(" ")),
      ),
    el("section", "tables", ...run.tables.map(table)),
    el("p", "quiet", run.remarks.join(" ")),
    run.blamed.length > 0 &&
      el(
        "section",
        "blamed",
        el("h3", "", "The photos in most mistakes"),
        el("div", "tiles", tiles(run.blamed)),
      ),
    h(Mistakes, { run }),
    el(
      "section",
      "plots",
      Object.entries(run.plots).map(([alt, src]) => h("img", { key: alt, alt, src })),
    ),
  );
}
