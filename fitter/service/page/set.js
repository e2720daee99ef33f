// One set: its verdict, figures and curves, and what can be done with it.

import { Activity, get, send } from "./api.js";
import { coefficientsSection } from "./coefficients.js";
import * as dom from "./dom.js";
import { exportSection } from "./export.js";
import { drawSheet, loadPlotly } from "./plot.js";
import { validationSection } from "./validation.js";

const { badge, button, count, field, fill, h, list, number } = dom;
const RANGES = { kappa: "slip", alpha: "slip angle", Fz: "load", gamma: "camber", p: "pressure" };

export async function setView(choices, _, reference) {
  const set = await get(`sets/${reference}`);
  set.reference = set.id ?? set.name;
  loadPlotly().catch(() => {}); // Beside the request for the curves. A plot reports any failure.
  const validated = h("span");
  const showValidation = ({ verdict }) =>
    fill(validated, h(`span.badge.${verdict}`, `validation: ${verdict}`));
  if (set.validation) showValidation(set.validation);
  const sections = {
    Coefficients: coefficientsSection(choices, set),
    Validation: validationSection(choices, set, showValidation),
    Export: exportSection(choices, set),
  };
  const jumps = Object.entries(sections).map(([name, element]) => {
    const go = () => {
      element.scrollIntoView();
      element.querySelector("input, select")?.focus({ preventScroll: true });
    };
    return element && button(name, go, { ariaLabel: `Go to ${name}` });
  });
  const compare = `#/compare?sets=${set.parent}&sets=${set.id}`;
  return [
    h(
      "div.title",
      h("h1", set.name),
      badge(set.verdict),
      validated,
      h("div.segments.jumps", jumps),
    ),
    h(
      "p.muted",
      facts(choices, set),
      set.parent && [
        " Derived from ",
        dom.setLink(set.parent, `set ${set.parent}`),
        " (",
        h("a", { href: compare }, "compare"),
        ").",
      ],
      set.tags?.map((tag) => h("span.tag", tag)),
    ),
    h("div.overview", verdict(set), figures(choices, set)),
    curves(choices, set),
    ...Object.values(sections),
    set.id && housekeeping(set),
  ];
}

function facts(choices, set) {
  const model = choices.models[set.model]?.description ?? "table tyre";
  const spans = Object.entries(RANGES)
    .filter(([name]) => set.ranges[name])
    .map(
      ([name, label]) =>
        `${label} ${dom.span(name, set.ranges[name], choices.channels[name].unit)}`,
    );
  return [
    set.id ? `Set ${set.id}: ${model}.` : `Preset: ${model}.`,
    set.rows_used !== null && `${count(set.rows_used)} of ${count(set.rows_read)} rows used.`,
    spans.length > 0 && `Holds for ${spans.join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function verdict(set) {
  const warnings = set.warnings.filter((line) => !set.reasons.includes(line));
  const leftOut = Object.entries(set.left_out).map(
    ([why, rows]) => `${count(rows)} rows left out: ${why}.`,
  );
  const notes = [...set.notes, ...leftOut];
  const open = set.rows_used < set.rows_read / 2; // They say where most of the file went.
  return h(
    `section.card.verdict.${set.verdict ?? "none"}`,
    h("h2", set.verdict ? `Verdict: ${set.verdict}` : "No verdict"),
    !set.verdict && h("p", "It was not fitted to data here, so there is no evidence to judge."),
    list("reasons", set.reasons),
    list("warnings", warnings),
    set.advice && h("p", h("strong", "Measure next: "), set.advice),
    notes.length > 0 &&
      Object.assign(dom.more(`Notes (${notes.length})`, list("notes", notes)), { open }),
  );
}

function figures(choices, set) {
  const tile = (label, value, detail, flag) =>
    h(
      "div.tile",
      h("span", label),
      h("strong", value, flag && h("em", flag)),
      h("span.muted", detail),
    );
  const tiles = Object.entries(set.characteristics)
    .filter(([, figure]) => figure.value !== null || set.nominal_traction)
    .map(([name, { value, low, high, extrapolated }]) => {
      return tile(
        // The plots may use another definition of slip.
        dom.capital(choices.figures[name]) + (name === "peak_slip" ? ", as κ" : ""),
        number(value, 4, true),
        value === null ? "The curve has none." : dom.interval(low, high),
        extrapolated && "extrapolated",
      );
    });
  const own = { label: "", rmse: set.rmse, unit: set.rmse_unit, held_out_rmse: set.held_out_rmse };
  const errors = (set.by_output.length ? set.by_output : [own])
    .filter((part) => part.rmse !== null)
    .map(({ label, rmse, unit, held_out_rmse: held }) =>
      tile(
        `RMSE ${label}`,
        dom.error(rmse, unit),
        held !== null && `${dom.error(held, unit)} held out`,
      ),
    );
  const doubt = Object.values(set.characteristics).some((figure) => figure.low !== null);
  const title = `At ${number(set.Fz_nom)} N${doubt ? ", with 95 % intervals" : ""}`;
  return dom.section(title, h("div.tiles", tiles, errors));
}

function curves(choices, set) {
  const [views, picture] = [h("div"), h("div.picture")];
  const path = `sets/${set.reference}`;
  let current;
  const load = async (definition) => {
    const query = definition ? { slip_definition: definition } : {};
    fill(views, h("progress", { ariaLabel: "Drawing" }));
    try {
      const sheets = await get(`${path}/plots`, query);
      const draw = (view) => {
        current = view;
        axisField.hidden = view === "cornering";
        const closer = (panel, low, high) =>
          get(`${path}/dots`, { ...query, view, panel, low, high });
        drawSheet(picture, sheets[view], closer);
      };
      fill(views, dom.tabs(Object.keys(sheets), draw, current));
    } catch (error) {
      fill(views, dom.problem(error));
    }
  };
  const slips = [["", "as measured"], ...Object.keys(choices.slip_definitions)];
  const axis = dom.select(slips, "", { onchange: ({ target }) => load(target.value) });
  const axisField = h("label.inline", "Slip axis", axis);
  load();
  const title = h("div.title", h("h2", "Curves"), views, axisField);
  return h("section.card", title, picture);
}

function housekeeping(set) {
  const activity = new Activity();
  const path = `sets/${set.id}`;
  const save = ({ name, tags }) =>
    activity.run(async () => {
      const wanted =
        tags
          ?.split(",")
          .map((tag) => tag.trim())
          .filter(Boolean) ?? [];
      const gone = set.tags?.filter((tag) => !wanted.includes(tag));
      await send("PATCH", path, { name, add_tags: wanted, remove_tags: gone });
      dispatchEvent(new HashChangeEvent("hashchange"));
    });
  const remove = () =>
    confirm(`Delete set ${set.id}, ${set.name}, for everyone? Its measurements stay.`) &&
    activity.run(async () => {
      await send("DELETE", path);
      location.hash = "#/library";
    });
  const fields = h(
    "div.fields",
    field("Name", "name", { value: set.name }),
    field("Tags", "tags", { value: set.tags?.join(", ") ?? "", placeholder: "comma, separated" }),
    h("button", { type: "submit" }, "Save"),
    button("Delete set", remove, { className: "danger" }),
  );
  return dom.section("Name and tags", dom.form(save, fields, activity.element));
}
