// Searching the stored sets, and picking some to compare.

import { get } from "./api.js";
import * as dom from "./dom.js";

const { button, field, fill, h, number } = dom;
const PAGE = 50;
const COLUMNS = {
  id: "Id",
  name: "Name",
  model: "Model",
  verdict: "Verdict",
  rmse: "RMSE",
  nominal_load: "Load [N]",
  peak_friction: "Peak friction",
  peak_slip: "Peak slip",
  slip_stiffness: "Stiffness / Fz",
  locked_friction: "Locked friction",
  created: "Stored",
};
const picked = new Set(); // It outlasts a search, so that sets from several can be compared.

export async function libraryView(choices, query) {
  const results = h("div");
  const compare = button("", () => {
    location.hash = `#/compare?${new URLSearchParams([...picked].map((id) => ["sets", id]))}`;
    picked.clear();
  });
  compare.className = "primary";
  const showPicked = () => {
    compare.disabled = picked.size < 2;
    compare.textContent = compare.disabled ? "Tick sets to compare" : `Compare ${picked.size} sets`;
  };
  let state = Object.fromEntries(query);
  let latest;

  async function search(changes) {
    const mine = (latest = state = { ...state, offset: "", ...changes });
    const given = Object.fromEntries(Object.entries(state).filter(([, value]) => value));
    if (results.isConnected)
      history.replaceState(null, "", `#/library?${new URLSearchParams(given)}`);
    const patterns = ["name", "tags", "surface", "tyre"].filter((key) => given[key]);
    const contains = Object.fromEntries(patterns.map((key) => [key, `*${given[key]}*`]));
    const content = await get("sets", { ...given, ...contains, limit: PAGE }).then(
      (page) =>
        listing(
          page,
          Object.keys(given).some((key) => key !== "sort"),
        ),
      dom.problem,
    );
    if (mine !== latest) return;
    const focused = results.contains(document.activeElement) && document.activeElement.name;
    fill(results, content);
    if (focused) results.querySelector(`[name="${focused}"]`)?.focus();
  }

  function listing({ sets, more }, filtered) {
    if (!sets.length) {
      const start = ["Nothing is stored yet. ", h("a", { href: "#/data" }, "Fit some data"), "."];
      return h("p.empty", filtered ? "No set passes these filters." : start);
    }
    const [sort, offset] = [state.sort || "-id", Number(state.offset) || 0];
    const headings = Object.entries(COLUMNS).map(([key, text]) => {
      const arrow = { [key]: " ↑", [`-${key}`]: " ↓" }[sort] ?? "";
      const order = () => search({ sort: sort === `-${key}` ? key : `-${key}` });
      return h("button.sort", { type: "button", name: key, onclick: order }, text + arrow);
    });
    const turn = (name, to, enabled) =>
      button(name, () => search({ offset: to }), { name, disabled: !enabled });
    return [
      dom.table([h("span.unseen", "Compare"), ...headings], sets.map(row), "lrlllrrrrrr"),
      h(
        "div.fields",
        h("span.muted", { role: "status" }, `Sets ${offset + 1} to ${offset + sets.length}`),
        (offset > 0 || more) && [
          turn("Previous", Math.max(offset - PAGE, 0), offset),
          turn("Next", offset + PAGE, more),
        ],
      ),
    ];
  }

  function row(set) {
    const onchange = ({ target }) => {
      picked[target.checked ? "add" : "delete"](set.id);
      showPicked();
    };
    const labels = [set.tyre, set.surface, ...(set.tags?.split(",") ?? [])].filter(Boolean);
    if (set.parent_id) labels.unshift(`from set ${set.parent_id}`); // A refit keeps its name.
    return [
      h("input", {
        type: "checkbox",
        checked: picked.has(set.id),
        onchange,
        ariaLabel: `Compare set ${set.id}`,
      }),
      set.id,
      [dom.setLink(set.id, set.name), labels.map((label) => h("span.tag", label))],
      h("span.nowrap", set.model),
      dom.badge(set.verdict) ?? h("span.muted", set.origin),
      dom.error(set.rmse, set.rmse_unit),
      number(Math.round(set.load ?? set.nominal_load)),
      ...["peak_friction", "peak_slip", "slip_stiffness", "locked_friction"].map((key) =>
        number(set[key], 3, true),
      ),
      h("span.nowrap", dom.moment(set.created)),
    ];
  }

  const text = (label, name, placeholder = "") =>
    field(label, name, { value: state[name] ?? "", placeholder });
  const pick = (label, name, options) =>
    dom.choice(label, name, [["", "any"], ...options], state[name]);
  const apply = () => search(Object.fromEntries(new FormData(filters)));
  const filters = dom.form(
    apply,
    h(
      "div.fields.filters",
      text("Name", "name"),
      text("Tag", "tags"),
      text("Tyre", "tyre"),
      text("Surface", "surface"),
      pick("Model", "model", Object.keys(choices.models)),
      pick("Verdict", "verdict", ["good", "caution", "poor"]),
      text("Where", "where", "e.g. peak_friction > 1.1"),
      text("Figures at load", "load", "each set's own"),
      h("button", { type: "submit" }, "Search"),
    ),
  );
  // A half-typed comparison or load would only be an error, so those wait for Enter.
  filters.oninput = ({ target }) => ["where", "load"].includes(target.name) || apply();
  showPicked();
  await search({ offset: state.offset });
  const presets = choices.presets.flatMap((name) => [" ", dom.setLink(name, name)]);
  return [
    h("div.title", h("h1", "Library"), compare),
    h("section.card", filters, results),
    h("p.muted.presets", "Presets:", presets),
  ];
}
