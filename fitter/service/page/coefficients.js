// A set's coefficients, the evidence for them, and fixing or bounding some to fit again.

import * as dom from "./dom.js";
import { interval, number } from "./format.js";
import { modelSpec, specsOf } from "./options.js";
import { cardTable } from "./result.js";
import { State } from "./state.js";
import { task } from "./task.js";

const { h } = dom;
const HELD_BY = { fix: (name) => `Fix ${name} at`, bounds: (name) => `Bounds of ${name}` };

export function coefficientsSection(set) {
  const { tables } = set.card;
  const errors =
    tables.length > 0 && dom.more("Errors in detail", h("div.side-by-side", tables.map(cardTable)));
  if (!set.declared.length) return errors && dom.section("Errors", errors);
  const refits = set.origin === "fit" && set.id !== null;
  return dom.section("Coefficients", refits ? refitForm(set) : listed(set, set.declared), errors);
}

/** Returns the tables. With the `state` of a refit, each row has its fields. */
function listed(set, coefficients, state) {
  const doubts = state || Object.keys(set.intervals).length > 0;
  const holders = (name) => (state ? Object.keys(HELD_BY).map((by) => `${by}.${name}`) : []);
  const row = ({ name, meaning, unit }) => {
    const held = set.held[name] && h("span.muted", { title: set.held[name] }, "fixed");
    const doubt = held || interval(...(set.intervals[name] ?? []));
    return [
      h("code", name),
      number(set.coefficients[name], 5),
      ...(doubts ? [doubt] : []),
      ...holders(name).map((field) => state.control(field)),
      [unit === "-" ? meaning : `${meaning} [${unit}]`, held && h("small", set.held[name])],
    ];
  };
  const headings = [
    "Coefficient",
    "Value",
    ...(doubts ? ["95 % interval"] : []),
    ...(state ? ["Fix at", "Bounds, low:high"] : []),
    "Meaning",
  ];
  const table = (part) => h("div.long", dom.table(headings, part.map(row), "lr"));
  // A whole tyre has over a hundred, and many of them do nothing.
  const idle = coefficients.filter((k) => k.idle && !holders(k.name).some((x) => state.entries[x]));
  return [
    table(coefficients.filter((k) => !idle.includes(k))),
    idle.length > 0 && dom.more(`${idle.length} more, at their defaults`, table(idle)),
  ];
}

/** Returns the coefficients that have fields, the specs of those, and what is recorded for them. */
function holding(set) {
  const specs = specsOf("refit", { only: Object.keys(HELD_BY) });
  const declared = new Map(set.declared.map((k) => [k.name.toLowerCase(), k]));
  const [aliases, recorded] = [new Map(), {}];
  for (const spec of specs) {
    for (const [name, value] of Object.entries(set.options[spec.name] ?? {})) {
      // A name from the command line may stand for a coefficient of another name, as C for pCx1.
      const known = set.declared.find((k) => k.name === name) ?? declared.get(name.toLowerCase());
      if (!known) aliases.set(name, { name, meaning: "as it was given", unit: "-" });
      recorded[`${spec.name}.${known?.name ?? name}`] = value;
    }
  }
  const coefficients = [...aliases.values(), ...set.declared];
  const fields = coefficients.flatMap((k) =>
    specs.map((spec) => {
      const [name, label] = [`${spec.name}.${k.name}`, HELD_BY[spec.name](k.name)];
      return { ...spec, name, label, many: null, help: "", sentEmpty: name in recorded };
    }),
  );
  return { coefficients, fields, recorded };
}

function refitForm(set) {
  const { coefficients, fields, recorded } = holding(set);
  // An empty field is sent too, as it frees what was recorded.
  const all = specsOf("refit", { without: ["model", ...Object.keys(HELD_BY)] }).map((spec) =>
    spec.form === "set"
      ? { ...spec, placeholder: set.options[spec.name] && "as before" }
      : { ...spec, sentEmpty: spec.form !== "whole" },
  );
  const model = modelSpec("refit");
  const first = [model, ...all.filter(({ name }) => name === "formula")];
  const rest = all.filter((spec) => !first.includes(spec));
  const given = {
    ...set.options,
    ...recorded,
    model: model.choices.includes(set.model) ? set.model : set.options.model,
  };
  const memory = `refit ${set.id}`;
  const state = new State([...first, ...rest, ...fields], { given, memory });
  const work = (activity, entries) =>
    activity.job("refit", { set: set.id, options: state.options(entries) });
  const { start, button, activity, outcome } = task({ memory, state, action: "Refit", work });
  return dom.form(
    start,
    h("div.holding", listed(set, coefficients, state)),
    state.row(first, button, h("span.muted", "A refit is stored as a new set. This one stays.")),
    activity,
    outcome,
    state.folded("What you already know, and how to fit", rest),
  );
}
