// A set's coefficients, the evidence for them, and fixing some to fit again.

import { Activity } from "./api.js";
import * as dom from "./dom.js";
import { fitFields, modelOptions } from "./options.js";

const { h, number } = dom;

const findFixed = ({ options }, name) =>
  Object.entries(options.fix ?? {}).find(([given]) => given.toLowerCase() === name.toLowerCase());

export function coefficientsSection(choices, set) {
  const model = choices.models[set.model];
  if (!model) return null;
  const refits = set.origin === "fit" && set.id !== null;
  const inputs = new Map();
  const row = ({ name, meaning, unit }) => {
    const value = findFixed(set, name)?.[1] ?? "";
    const input = h("input.fix", { value, ariaLabel: `Fix ${name} at`, inputMode: "decimal" });
    inputs.set(name, input);
    const held = set.held[name] && h("span.muted", `held: ${set.held[name]}`);
    return [
      h("code", name),
      number(set.coefficients[name], 5),
      ...(refits ? [held || dom.interval(...(set.intervals[name] ?? [])), input] : []),
      unit === "-" ? meaning : `${meaning} [${unit}]`,
    ];
  };
  // A whole tyre has over a hundred, and many of them do nothing.
  const idle = (k) =>
    model.whole && set.coefficients[k.name] === k.default && !set.intervals[k.name];
  const headings = [
    "Coefficient",
    "Value",
    ...(refits ? ["95 % interval", "Fix at"] : []),
    "Meaning",
  ];
  const table = (part) => h("div.long", dom.table(headings, part.map(row), "lr"));
  const rest = model.coefficients.filter(idle);
  const tables = [
    table(model.coefficients.filter((k) => !idle(k))),
    rest.length > 0 && dom.more(`${rest.length} more, at their defaults`, table(rest)),
  ];
  return dom.section(
    "Coefficients",
    refits ? refitForm(choices, set, tables, inputs) : tables,
    evidence(set),
  );
}

function refitForm(choices, set, tables, inputs) {
  const activity = new Activity();
  const refit = async (given) => {
    // An empty field is sent too, as it frees what was recorded.
    const fix = {};
    for (const [name, { value }] of inputs) {
      if (value.trim() || findFixed(set, name)) fix[name] = value.trim().replace("−", "-");
    }
    const emptied = [...element.querySelectorAll("input[name]:not([name=start])")];
    const options = {
      ...Object.fromEntries(
        emptied.map((input) => [input.name, input.type === "checkbox" ? false : ""]),
      ),
      ...given,
      fix,
    };
    const job = await activity.run(() => activity.job("refit", { set: set.id, options }));
    if (job && element.isConnected) location.hash = `#/sets/${job.result.id}`;
  };
  const element = dom.form(
    refit,
    tables,
    h(
      "div.fields",
      dom.choice("Model", "model", modelOptions(choices), set.model),
      dom.submit("Refit"),
      h("span.muted", "A refit is stored as a new set. This one stays."),
    ),
    activity.element,
    dom.more(
      "What you already know, and how to fit",
      h("div.fields", fitFields(choices, set.options)),
    ),
  );
  return element;
}

function evidence(set) {
  const parts = (heading, rows) =>
    rows.length > 0 &&
    dom.table(
      [heading, "Rows", "RMSE", "Data over curve", rows.some((part) => part.verdict) && "Verdict"],
      rows.map((part) => [
        part.label,
        dom.count(part.rows),
        dom.error(part.rmse, part.unit),
        dom.percent(part.bias),
        dom.badge(part.verdict),
      ]),
      "lrrr",
    );
  const tried =
    set.comparison.length > 0 &&
    dom.table(
      ["Model tried", "Fitted", "RMSE", "Held out"],
      set.comparison.map((each) => [
        each.chosen ? h("strong", `${each.model} (chosen)`) : each.model,
        each.coefficients,
        dom.error(each.rmse, set.rmse_unit),
        dom.error(each.held_out_rmse, set.rmse_unit),
      ]),
      "lrrr",
    );
  const tables = [
    parts("Output", set.by_output),
    parts("Source", set.by_source),
    parts("Load", set.by_load),
    tried,
  ];
  return tables.some(Boolean) && dom.more("Errors in detail", h("div.side-by-side", tables));
}
