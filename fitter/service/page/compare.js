// Several sets side by side, at one load.

import { Activity, send } from "./api.js";
import * as dom from "./dom.js";
import { drawSheet } from "./plot.js";

const { h, number } = dom;

export async function compareView(choices, query) {
  const [sets, load] = [query.getAll("sets"), query.get("load")];
  const without = (index) => address(sets.toSpliced(index, 1), load);
  const activity = new Activity();
  const change = (values) =>
    activity.run(async () => {
      const all = [...sets, values.another].filter(Boolean);
      await send("POST", "compare", { sets: all, load: values.load }); // A typo must not lose the view.
      location.hash = address(all, values.load);
    });
  const controls = dom.form(
    change,
    h(
      "div.fields",
      dom.field("Load", "load", { value: load ?? "", placeholder: "the first set's own" }),
      dom.field("Add a set", "another", { placeholder: "id, name or preset" }),
      h("button", { type: "submit" }, "Update"),
    ),
    activity.element,
  );
  const heading = h("h1", `${sets.length} sets compared`);
  const comparison = await send("POST", "compare?plot=true", { sets, load });
  const picture = h("div.picture");
  drawSheet(picture, comparison.plot);
  return [
    heading,
    dom.section(
      `At ${number(comparison.load)} N`,
      controls,
      dom.list("warnings", comparison.notes),
      figures(choices, comparison.sets, without),
    ),
    dom.section("Curves", picture),
  ];
}

function address(sets, load) {
  const query = new URLSearchParams(sets.map((set) => ["sets", set]));
  if (load) query.set("load", load);
  return `#/compare?${query}`;
}

function figures(choices, sets, without) {
  const row = (label, cell) => [label, ...sets.map(cell)];
  const table = (rows) => {
    const links = sets.map((set, index) => [
      dom.setLink(set.id ?? set.name, set.id ? `${set.name} (${set.id})` : set.name),
      sets.length > 2 && h("small", h("a", { href: without(index) }, "Leave out")),
    ]);
    return dom.table([h("span.unseen", "Figure"), ...links], rows, `l${"r".repeat(sets.length)}`);
  };
  const estimate = (figure) =>
    figure
      ? [
          figure.extrapolated && h("em", "extrapolated "),
          number(figure.value),
          h("small", dom.interval(figure.low, figure.high)),
        ]
      : "–";
  const shared = Object.entries(choices.figures).filter(([name]) =>
    sets.some((set) => set.characteristics[name]),
  );
  const coefficients = new Set(sets.flatMap((set) => Object.keys(set.coefficients)));
  const difference = ({ largest_difference: size, at_slip: slip }) =>
    size === null
      ? "–"
      : [`${size > 0 ? "+" : ""}${number(size, 2)}`, h("small", `at slip ${number(slip, 2)}`)];
  return [
    table([
      row("Model", (set) => set.model),
      row("Verdict", (set) => dom.badge(set.verdict) ?? "–"),
      row("RMSE", (set) => dom.error(set.rmse, set.rmse_unit)),
      ...shared.map(([name, label]) =>
        row(dom.capital(label), (set) => estimate(set.characteristics[name])),
      ),
      row("Largest difference in friction from the first", difference),
    ]),
    dom.more(
      "Coefficients",
      table(
        [...coefficients].map((name) =>
          row(h("code", name), (set) => number(set.coefficients[name], 5)),
        ),
      ),
    ),
  ];
}
