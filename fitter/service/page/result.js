// A result as the library describes it, and a section that runs a job and shows one.

import { Activity } from "./activity.js";
import * as dom from "./dom.js";
import { interval, number } from "./format.js";
import { fieldGrid, fieldRow, optionsIn, specsOf } from "./options.js";
import { discardPlots, drawSheet } from "./plot.js";

const { fill, h, list } = dom;
const TITLES = { log: "replay of the log" };
const VERDICTS = ["good", "caution", "poor"];

export function cardTable({ header, rows, right }) {
  const cell = (text, column) => (VERDICTS.includes(text) && column > 0 ? dom.badge(text) : text);
  return dom.table(
    header,
    rows.map((row) => row.map(cell)),
    right,
  );
}

/** Returns one figure. `figure` has a value, and may have an interval and a mark. */
export const tile = (label, { value, low, high, extrapolated }, scale = 1, ...details) =>
  h(
    "div.tile",
    h("span", label),
    h(
      "strong",
      value !== null
        ? number(scale * value, 4, true)
        : low
          ? `over ${number(scale * low)}`
          : "none",
      extrapolated && h("em", "extrapolated"),
    ),
    high !== null && h("span.muted", interval(scale * low, scale * high)),
    details,
  );

export function drawCard(card) {
  return [
    card.title && h("h3", card.title, " ", dom.badge(card.verdict)),
    card.line && h("p", card.line),
    card.headline && h("p", h("strong", card.headline)),
    list("reasons", card.reasons),
    list("warnings", card.warnings),
    card.advice && h("p", h("strong", "Measure next: "), card.advice),
    h("div.side-by-side", card.tables.map(cardTable)),
    card.footnotes.length > 0 && h("p.muted.lines", card.footnotes.join("\n")),
    card.details.map((table) => dom.more(table.header[0], cardTable(table))),
    list("notes", card.notes),
    card.omitted.length > 0 && dom.more("More findings", list("notes", card.omitted)),
  ];
}

/** Returns a job's card, with its pictures if it has any. */
export function drawResult({ card, plot, plots = plot && { plot } }) {
  const picture = h("div");
  const titled = Object.entries(plots ?? {}).map(([name, sheet]) => [TITLES[name] ?? name, sheet]);
  const draw = (name) => drawSheet(picture, new Map(titled).get(name));
  const names = titled.map(([name]) => name);
  return [card && drawCard(card), names.length > 0 && [dom.tabs(names, draw), picture]];
}

/**
 * Returns a form for the job of a `kind`, with its outcome beneath. The options in `first`,
 * by name or as changes to their specs, stand beside the button. The others are folded away.
 * `shape` may turn the options into the rest of the request. A route that answers `atOnce` has no job.
 */
export function jobForm({ kind, route = kind, action, first, without = [], request, ...rest }) {
  const {
    before,
    atOnce,
    shape = (options) => options,
    ondone = (result) => show(drawResult(result)),
  } = rest;
  const activity = new Activity({ memory: `${kind} ${JSON.stringify(request)}` });
  const outcome = h("div.outcome", before);
  const show = (content) => {
    discardPlots(outcome);
    fill(outcome, content);
  };
  const finish = (job) => job && element.isConnected && ondone(job.result, show);
  const start = async (form) => {
    const job = await activity.run(async () => {
      const options = await activity.uploaded(optionsIn(form));
      const body = { ...request, ...shape(options) };
      return atOnce
        ? { result: await activity.send("POST", kind, body) }
        : activity.job(kind, body);
    });
    // What is shown must never seem to be the outcome of the fields as they now are.
    if (!job && !before) show([]);
    finish(job);
  };
  const specs = first.map((each) => {
    const own = each.name ? each : { name: each };
    return { ...specsOf(route, { only: [own.name] })[0], ...own };
  });
  const others = specsOf(route, { without: [...specs.map((spec) => spec.name), ...without] });
  const element = h(
    "div",
    dom.form(
      start,
      fieldRow(specs, {}, dom.submit(action)),
      activity.element,
      others.length > 0 && dom.more("More options", fieldGrid(others)),
    ),
    outcome,
  );
  activity.resume().then(finish);
  return element;
}

/** Returns a section that holds several forms, of which one is shown. All keep what is typed. */
export function tabbedSection(title, parts) {
  const entries = Object.entries(parts).filter(([, part]) => part);
  const show = (name) => entries.forEach(([own, part]) => (part.hidden = own !== name));
  const names = entries.map(([name]) => name);
  const heading = h("div.title.left", h("h2", title), names.length > 0 && dom.tabs(names, show));
  return names.length > 0 && h("section.card", heading, Object.values(parts));
}
