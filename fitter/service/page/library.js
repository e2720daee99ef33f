// Searching the stored sets, and picking some to compare.

import { choices, get, queryOf } from "./api.js";
import * as dom from "./dom.js";
import { count, day, error, moment, number } from "./format.js";
import { NAME, modelSpec, specsOf } from "./options.js";
import { drawResult } from "./result.js";
import { Answer, State } from "./state.js";
import { introduced, jobForm, tabbedSection } from "./task.js";

const { button, fill, h, kept } = dom;
const PAGE = 50;
const FIRST = ["name", "tags", "tyre", "surface", "model", "verdict", "where", "load"];
const AS_TYPED = ["name", "tags", "tyre", "surface"]; // The others would be errors until whole.
const IN_PART = ["name", "tyre", "surface"];
const EXTRAPOLATED = "Extrapolated: it lies outside the measured slips.";
const PLACE = [
  { name: "sort", form: "text" },
  { name: "offset", form: "whole" },
];
const FIGURES = {
  peak_friction: "Peak friction",
  peak_slip: "Peak slip",
  slip_stiffness: "Stiffness / Fz",
  locked_friction: "Locked-wheel friction",
  lateral_friction: "Lateral friction",
  cornering_stiffness: "Cornering / Fz",
};

/** The ticked sets. They outlast a search, so that sets from several can be compared. */
export const ticked = {
  ids: () => kept.get("ticked") ?? [],
  set(id, on) {
    const others = this.ids().filter((each) => `${each}` !== `${id}`);
    kept.set("ticked", on ? [...others, id] : others);
  },
};

export async function libraryView(query) {
  const [results, pager, picks] = [h("div.stacks.library"), h("div.fields"), h("div.segments")];
  const { first, rest } = filterSpecs();
  const state = new State([...first, ...rest, ...PLACE], { given: Object.fromEntries(query) });
  let load; // That of the figures which are shown, if they are all at one.

  function showTicked() {
    const sets = ticked.ids();
    const compare = () => (location.hash = `#/compare?${queryOf({ sets, load })}`);
    const clear = () => {
      kept.set("ticked", []);
      for (const box of results.querySelectorAll("input")) box.checked = false;
      showTicked();
    };
    const few = sets.length < 2;
    fill(
      picks,
      sets.length > 0 && button("Untick all", clear),
      button(few ? "Tick sets to compare" : `Compare ${sets.length} sets`, compare, {
        className: "primary",
        disabled: few,
      }),
    );
  }

  function remember() {
    const address = `#/library?${queryOf(state.entries)}`;
    if (results.isConnected) history.replaceState(history.state, "", address);
    document.querySelector("nav a[href^='#/library']").href = address;
  }

  function ask({ ...given }) {
    for (const key of IN_PART) given[key] &&= `*${given[key]}*`;
    return get("sets", { ...given, limit: PAGE });
  }

  function draw(page, { sort, offset = 0, ...given }) {
    // That page's sets have been deleted.
    if (page.total && !page.sets.length) return state.set({ offset: "" });
    load = page.sets[0]?.load ?? given.load;
    dom.refill(pager, page.sets.length > 0 && turner(page, offset));
    dom.refill(results, listing(page.sets, queryOf(given).size > 0));
  }

  function turner({ sets, total, more }, offset) {
    const range = `${count(offset + 1)} to ${count(offset + sets.length)} of `;
    return [
      dom.pager({ offset, size: PAGE, more }, (to) => state.set({ offset: `${to || ""}` })),
      h(
        "span.muted",
        { role: "status" },
        total > sets.length && range,
        count(total),
        total > 1 ? " sets" : " set",
      ),
    ];
  }

  function listing(sets, filtered) {
    if (!sets.length) {
      const start = ["Nothing is stored yet. ", h("a", { href: "#/data" }, "Fit some data"), "."];
      return h("p.empty", filtered ? "No set passes these filters." : start);
    }
    const figures = Object.keys(FIGURES).filter((key) => sets.some((set) => set[key] != null));
    const titles = {
      name: "Name",
      id: "Id",
      model: "Model",
      verdict: "Verdict",
      rmse: "RMSE",
      nominal_load: "Load [N]",
      ...Object.fromEntries(figures.map((key) => [key, FIGURES[key]])),
      created: "Stored",
    };
    const sort = state.entries.sort || "-id";
    const headings = Object.entries(titles).map(([key, text]) => {
      const arrow = { [key]: " ↑", [`-${key}`]: " ↓" }[sort] ?? "";
      const order = () => state.set({ sort: sort === `-${key}` ? key : `-${key}` });
      return h("button.sort", { type: "button", name: key, onclick: order }, text + arrow);
    });
    const rows = sets.map((set) => row(set, figures));
    const table = dom.table(headings, rows, `lrllrr${"r".repeat(figures.length)}`);
    for (const cell of table.querySelectorAll("td")) {
      cell.dataset.label = Object.values(titles)[cell.cellIndex];
    }
    const remarks = [
      sets.some(isElsewhere) && "* Not measured at that load: this is the nearest.",
      sets.some((set) => figures.some((key) => isExtrapolated(set, key))) && `~ ${EXTRAPOLATED}`,
    ].filter(Boolean);
    return [remarks.length > 0 && h("p.muted.marks", remarks.join(" ")), table];
  }

  const isExtrapolated = (set, key) =>
    set[key] != null && Boolean(set.extrapolated?.split(",").includes(key));
  const isElsewhere = (set) => set.load_measured === false;

  function row(set, figures) {
    const onchange = ({ target }) => {
      ticked.set(set.id, target.checked);
      showTicked();
    };
    const labels = [set.tyre, set.surface, ...(set.tags?.split(",") ?? [])].filter(Boolean);
    if (set.parent_id) labels.unshift(`from set ${set.parent_id}`); // A refit keeps its name.
    const checked = ticked.ids().includes(set.id);
    const load = number(Math.round(set.at_load ?? set.load ?? set.nominal_load));
    return [
      [
        h("input", { type: "checkbox", checked, onchange, ariaLabel: `Compare set ${set.id}` }),
        dom.setLink(set.id, set.name),
        labels.map((label) => h("span.tag", { title: label }, label)),
      ],
      set.id,
      h("span.nowrap", set.model),
      dom.badge(set.verdict) ?? h("span.muted", set.origin),
      error(set.rmse, set.rmse_unit),
      isElsewhere(set) ? h("em", `${load}*`) : load,
      ...figures.map((key) => {
        const text = number(set[key], 3, true);
        return isExtrapolated(set, key) ? h("em", { title: EXTRAPOLATED }, `${text}~`) : text;
      }),
      h("span.nowrap", { title: moment(set.created) }, day(set.created)),
    ];
  }

  state.watch(({ changed, typing }) => {
    const isNewSearch = changed.length > 0 && !changed.includes("offset");
    if (isNewSearch && state.entries.offset) state.set({ offset: "" }, { typing });
    remember();
  });
  const answer = new Answer(state, { ask, draw, covers: [pager, results] });
  const fields = state.row(first, h("button", "Search"));
  fields.classList.add("filters");
  const search = () => answer.update({ again: true });
  const filters = dom.form(search, fields, state.folded("More filters", rest));
  showTicked();
  remember();
  await answer.update();
  const presets = choices.presets.flatMap((name) => [" ", dom.setLink(name, name)]);
  return [
    h("div.title.pinned", h("h1", "Library"), picks),
    h("section.card", filters, answer.element, pager, results),
    h("p.muted.presets", "Presets:", presets),
    dom.section("Type a set", typingForm()),
    storeSection(search),
  ];
}

function filterSpecs() {
  const own = {
    tags: { label: "Tag" },
    model: { form: "choice", choices: [...Object.keys(choices.models), "flexible", "formula"] },
    where: { placeholder: "peak_friction > 1.1" },
    load: { label: "Figures at", placeholder: "each set's own" },
  };
  const adapted = (spec) => {
    const wholeOnly = !AS_TYPED.includes(spec.name);
    return { ...spec, unset: "any", wholeOnly, ...own[spec.name] };
  };
  const rest = specsOf("sets", { without: [...FIRST, "limit", "offset", "sort"] });
  return { first: specsOf("sets", { only: FIRST }).map(adapted), rest: rest.map(adapted) };
}

/** `onmerged` is called once another store's sets have been added. */
function storeSection(onmerged) {
  const file = (label) => ({ name: "upload", label, form: "file", required: true });
  const label = { name: "label", label: "Label", form: "text", placeholder: "the file's name" };
  const merge = jobForm({
    kind: "merge",
    action: "Merge",
    first: [file("The other store"), label],
    draw(job) {
      if (!job.recalled) onmerged();
      return drawResult(job);
    },
  });
  return tabbedSection("The store", "", {
    "trace a file": introduced(
      "The set, data and options behind an exported file, and whether it was edited.",
      jobForm({ kind: "trace", action: "Trace", first: [file("Exported file")] }),
    ),
    "merge a store": introduced(
      "Adds the sets, data, tags and validations of a colleague's .db file. A name that is taken becomes NAME@LABEL.",
      merge,
    ),
    damage: jobForm({ kind: "check", action: "Check for damage", first: [] }),
  });
}

function typingForm() {
  const coefficients = {
    name: "coefficients",
    label: "Coefficients",
    form: "quantity",
    many: "mapping",
    placeholder: "B=10 C=1.9 D=1 E=0.97",
  };
  return jobForm({
    kind: "add",
    action: "Store",
    first: [coefficients, { ...modelSpec("add"), unset: "as the names imply" }, "fz_nom", NAME],
    shape: (options) => ({ coefficients: {}, ...options }),
  });
}
