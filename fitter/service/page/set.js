// One set: its verdict, figures and curves, and what can be done with it.

import { Activity } from "./activity.js";
import { choices, get, queryOf } from "./api.js";
import { coefficientsSection } from "./coefficients.js";
import { curvesSection, metricsSection } from "./curves.js";
import * as dom from "./dom.js";
import { vehicleSection } from "./drive.js";
import { exportSection } from "./export.js";
import { capital, count, error, number } from "./format.js";
import { ticked } from "./library.js";
import { NAME, TAGS, modelSpec } from "./options.js";
import { loadPlotly } from "./plot.js";
import { cardTable, tile } from "./result.js";
import { State } from "./state.js";
import { introduced, jobForm, tabbedSection } from "./task.js";

const { badge, button, fill, h, list } = dom;
const DAMAGED = 409; // The status of a reply about a set that cannot be read.

export async function setView(_, reference) {
  const set = await get(`sets/${reference}`, { card: true }).catch((fault) => fault);
  if (set.status === DAMAGED) return damagedView(reference, set);
  if (set instanceof Error) throw set;
  set.reference = set.id ?? set.name;
  loadPlotly().catch(() => {}); // Beside the request for the curves. A plot reports any failure.
  const [heading, tags, validated] = [h("h1"), h("span"), h("span")];
  const showLabels = ({ name, tags: labels = [] }) => {
    fill(heading, name);
    fill(
      tags,
      labels.map((tag) => h("span.tag", tag)),
    );
  };
  const showValidation = ({ verdict }) =>
    fill(validated, h(`span.badge.${verdict}`, `validation: ${verdict}`));
  showLabels(set);
  if (set.validation) showValidation(set.validation);
  const curves = curvesSection(set);
  const sections = {
    Metrics: metricsSection(set),
    Coefficients: coefficientsSection(set),
    Vehicle: vehicleSection(set, showValidation),
    Plan: planSection(set),
    Draws: set.has_uncertainty && drawsSection(set),
    Score: scoreSection(set),
    Derive: deriveSection(set),
    Export: exportSection(set),
  };
  const jumps = Object.entries(sections).map(([name, element]) => {
    const go = () => {
      element.scrollIntoView();
      element.querySelector("input, select")?.focus({ preventScroll: true });
    };
    return element && button(name, go, { ariaLabel: `Go to ${name}` });
  });
  const compare = `#/compare?${queryOf({ sets: [set.parent, set.id] })}`;
  return [
    h("div.title.pinned", heading, badge(set.verdict), validated, h("div.segments.jumps", jumps)),
    h(
      "p.muted",
      `${set.id ? `Set ${set.id}` : "Preset"}: ${set.description}. ${set.card.line}`,
      set.parent && [
        " Derived from ",
        dom.setLink(set.parent, `set ${set.parent}`),
        " (",
        h("a", { href: compare }, "compare"),
        ").",
      ],
      tags,
    ),
    h("div.overview", verdict(set, curves), curves),
    figures(set),
    set.options.model === "all" && dom.section("Ranking", cardTable(set.card.tables.at(-1))),
    Object.values(sections),
    set.id && housekeeping(set, showLabels),
  ];
}

function damagedView(reference, fault) {
  const activity = new Activity();
  const remove = deleteButton(activity, reference, () => `Delete set ${reference}`);
  return [
    h("h1", "This set is damaged"),
    h("section.card", dom.problem(fault), h("div.fields", remove), activity.element),
  ];
}

function deleteButton(activity, id, question) {
  const remove = () =>
    confirm(`${question()} for everyone? Its measurements stay.`) &&
    activity.run(async () => {
      await activity.send("DELETE", `sets/${id}`);
      ticked.set(id, false);
      document.querySelector("nav a[href^='#/library']").click();
    });
  return button("Delete set", remove, { className: "danger" });
}

function verdict(set, curves) {
  const { card } = set;
  const leftOut = Object.entries(set.left_out).map(
    ([why, rows]) => `${count(rows)} rows left out: ${why}.`,
  );
  // A finding about one force or moment leads to the plot in which it shows.
  const linked = (line) => {
    const found = set.findings.find(({ text }) => line.startsWith(text));
    const judges = found && !["note", "good"].includes(found.level);
    const output = found?.output ?? (judges && set.outputs.length === 1 && set.outputs[0]);
    const show = () => curves.show(output, found);
    return [line, output && [" ", button(`See ${output}`, show, { className: "link" })]];
  };
  const notes = [...card.notes, ...card.omitted, ...leftOut];
  const open = set.rows_used < set.rows_read / 2; // They say where most of the file went.
  return h(
    `section.card.verdict.${set.verdict ?? "none"}`,
    h("h2", set.verdict ? `Verdict: ${set.verdict}` : "No verdict"),
    !set.verdict && h("p", "It was not fitted to data here, so there is no evidence to judge."),
    card.headline && h("p", h("strong", card.headline), accuracies(set, curves)),
    list("reasons", card.reasons.map(linked)),
    list("warnings", card.warnings.map(linked)),
    card.advice && h("p", h("strong", "Measure next: "), card.advice),
    notes.length > 0 &&
      Object.assign(dom.more(`Notes (${notes.length})`, list("notes", notes.map(linked))), {
        open,
      }),
  );
}

/** Returns a link for each output, to where the set is least accurate. */
function accuracies(set, curves) {
  return Object.entries(set.accuracy).map(([output, { load }]) => {
    const place = set.findings.find((each) => each.output === output && each.load === load);
    const show = () => curves.show(output, place ?? { load });
    return [" ", button(`Worst ${output}`, show, { className: "link" })];
  });
}

function figures(set) {
  const tiles = Object.entries(set.characteristics)
    .filter(([, figure]) => (figure.value ?? figure.low) !== null || set.nominal_traction)
    .map(([name, figure]) => {
      // The plots may use another definition of slip.
      const label = capital(choices.figures[name] ?? name) + (name === "peak_slip" ? ", as κ" : "");
      return tile(label, figure);
    });
  const own = { label: "", rmse: set.rmse, unit: set.rmse_unit, held_out_rmse: set.held_out_rmse };
  const errors = (set.by_output.length ? set.by_output : [own])
    .filter((part) => part.rmse !== null)
    .map(({ label, rmse, unit, held_out_rmse: held }) =>
      h(
        "div.tile",
        h("span", `RMSE ${label}`, set.origin === "converted" && " against its parent"),
        h("strong", error(rmse, unit)),
        held !== null && h("span.muted", `${error(held, unit)} cross-validated`),
      ),
    );
  const doubt = Object.values(set.characteristics).some((figure) => figure.low !== null);
  const title = `At ${number(set.Fz_nom)} N${doubt ? ", with 95 % intervals" : ""}`;
  return dom.section(title, h("div.tiles", tiles, errors));
}

function planSection(set) {
  const form = jobForm({
    kind: "plan",
    about: { set: set.reference },
    action: "Plan",
    first: [
      { name: "sweeps", placeholder: "12" },
      { name: "loads", placeholder: "as tested" },
      "fresh",
    ],
  });
  const about = "The sweeps that would improve its accuracy most, of those that your rig can set.";
  return dom.section("Plan a test", introduced(about, form));
}

function drawsSection(set) {
  const form = jobForm({
    kind: "draws",
    about: { set: set.reference },
    action: "Draw sets",
    first: [
      { name: "count", placeholder: "100" },
      { name: "seed", placeholder: "0" },
    ],
  });
  const about = "Other sets that its data allows, for a design that must suit them all.";
  return dom.section("Possible tyres", introduced(about, form));
}

function scoreSection(set) {
  const form = jobForm({
    kind: "score",
    route: "inspect",
    action: "Score",
    first: [{ name: "upload", label: "Measurements that it has not seen", form: "file" }],
    about: { set: set.reference },
    shape: ({ upload, ...reading }) => ({ files: upload ? [{ upload, reading }] : [] }),
  });
  return dom.section("Against new data", form);
}

function deriveSection(set) {
  const about = { set: set.reference };
  const model = { ...modelSpec("convert"), required: true };
  return tabbedSection("Derive a set", set.reference, {
    "for another road": jobForm({
      kind: "scale",
      action: "Scale",
      first: ["factor", "peak_friction", NAME],
      about,
    }),
    "in another model": jobForm({
      kind: "convert",
      action: "Convert",
      first: [model, NAME],
      about,
    }),
  });
}

function housekeeping(set, onsaved) {
  const activity = new Activity();
  const path = `sets/${set.id}`;
  const state = new State([NAME, TAGS], { given: set });
  let shown = set;
  // Only what this user has changed is sent, so that what others have changed meanwhile stays.
  const save = () =>
    activity.run(async () => {
      const { name = "", tags = [] } = state.options();
      const { entries } = state;
      const before = shown.tags ?? [];
      shown = await activity.send("PATCH", path, {
        name: name === shown.name ? undefined : name,
        add_tags: tags.filter((tag) => !before.includes(tag)),
        remove_tags: before.filter((tag) => !tags.includes(tag)),
      });
      // What has been typed meanwhile stays.
      state.set({
        name: shown.name,
        tags: shown.tags?.join(", ") ?? "",
        ...state.changesSince(entries),
      });
      onsaved(shown);
    });
  const fields = state.row(
    [NAME, TAGS],
    h("button", { type: "submit" }, "Save"),
    deleteButton(activity, set.id, () => `Delete set ${set.id}, ${shown.name},`),
  );
  return dom.section("Name and tags", dom.form(save, fields, activity.element));
}
