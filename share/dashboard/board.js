// The board: every task as a card, in a column by what it waits for.

import { h, icon } from "./dom.js";
import { avatar, badge, blank, meter } from "./parts.js";
import {
  groupOf,
  latestFirst,
  liveOf,
  newsOf,
  oldestFirst,
  scene,
  toneOf,
  unlisted,
} from "./scene.js";
import { ago, shortId } from "./words.js";

const COLUMNS = [
  ["waiting", "Waiting", "Nothing is queued."],
  ["running", "Running", "Nothing is running."],
  ["yours", "Needs you", "Nothing waits for you."],
  ["finished", "Finished", "Nothing has finished yet."],
];
const TICKER_LENGTH = 100;

function ticker(row, live) {
  const words = (live.text || live.thinking || "").trim();
  const call = scene.steps.get(row.id)?.findLast((step) => step.kind === "call");
  if (live.call) return h("p.ticker.code", `${live.call} …`);
  if (words.length > TICKER_LENGTH)
    return h("p.ticker", words.slice(-TICKER_LENGTH).replace(/^\S*/, "…"));
  if (words) return h("p.ticker", words);
  if (live.tool && live.stage !== "ov-agent") return h("p.ticker.code", live.tool);
  return !row.private && h("p.ticker.code", call ? `${call.tool} ${call.text}` : "…");
}

function card(row) {
  const live = liveOf(row);
  const parent = scene.rows.get(row.parent_task_id);
  const note = newsOf(row);
  return h(
    "a.card",
    { href: `#/board/${row.id}`, class: toneOf(row), "data-key": row.id, "data-task": row.id },
    parent && h("p.parent", `Part of ${parent.title}`),
    h("h3", { class: row.private && "private" }, row.private && icon("lock"), row.title),
    live ? [ticker(row, live), meter(live)] : note && h("p.note", note),
    h(
      "footer",
      badge(row),
      h("code", row.commit?.slice(0, 8) ?? shortId(row.id)),
      h("time", { datetime: row.updated_at }, ago(row.updated_at)),
      scene.party && avatar(row.by),
    ),
  );
}

export function board() {
  if (!scene.rows.size)
    return blank(
      "The queue is empty",
      h("p", "Say what you want changed. You get a tested commit, or the reason why not."),
      h("button.primary", { "data-click": "compose" }, icon("plus"), "New request"),
    );
  const groups = Map.groupBy(scene.rows.values(), groupOf);
  const columns = COLUMNS.map(([group, title, none]) => {
    const rows = (groups.get(group) ?? []).sort(group === "finished" ? latestFirst : oldestFirst);
    const more = group === "waiting" ? unlisted() : 0;
    return h(
      `section.column.${group}`,
      { "aria-label": title, class: !rows.length && "vacant" },
      h("h2", title, h("span.count", `${rows.length + more}`)),
      rows.length ? rows.map(card) : h("p.none", none),
    );
  });
  return h("div.board", { "data-key": "board" }, columns);
}
