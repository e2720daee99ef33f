// One dropped file: how it was read, and the means to correct that.

import { Activity, send } from "./api.js";
import * as dom from "./dom.js";
import { drawSheet } from "./plot.js";

const { button, choice, count, field, fill, h, list, select } = dom;
const NAMES = { kappa: "Slip κ", Fz: "Load Fz", Fx: "Force Fx", mu: "Friction Fx/Fz" };
const LEVELS = { Fz: "Loads", p: "Pressures", gamma: "Cambers", alpha: "Slip angles" };

export class DataFile {
  #activity = new Activity();
  #facts = h("span.muted");
  #remarks = h("div");
  #channels = h("div");
  #preview = h("div.preview");
  #body;
  #headings = [];
  #added = [];
  #round = 0;
  /** What the server made of it, or null if it cannot be read as it is. */
  found = null;
  /** Settles when the latest reading has ended. */
  settled = Promise.resolve();

  constructor(choices, name, { onchange, onremove }) {
    Object.assign(this, { choices, name, onchange, upload: null, reading: {} });
    this.#body = h("div.file-body", { hidden: true });
    const remove = () => {
      this.#activity.cancel();
      if (this.upload) send("DELETE", `uploads/${this.upload}`).catch(() => {}); // It expires anyway.
      onremove(this);
    };
    this.element = h(
      "section.card.file",
      h(
        "div.title",
        h("h2", name),
        this.#facts,
        button("Remove", remove, { ariaLabel: `Remove ${name}` }),
      ),
      this.#activity.element,
      this.#remarks,
      this.#body,
    );
  }

  send(file) {
    this.settled = this.#activity
      .run((activity) => activity.upload(file, this.choices.limits.upload_bytes))
      .then((upload) => upload && this.open({ upload: upload.id, reading: {} }));
  }

  /** Returns the stored set, for a .tir file or exported JSON. */
  import(file) {
    return this.#activity.run(async (activity) => {
      const upload = await activity.upload(file, this.choices.limits.upload_bytes);
      return (await activity.job("import", { upload: upload.id })).result;
    });
  }

  open({ upload, reading }) {
    Object.assign(this, { upload, reading });
    fill(this.#body, h("div", this.#channels, this.#options()), this.#preview);
    return (this.settled = this.#read());
  }

  get request() {
    return { upload: this.upload, reading: this.reading };
  }

  /** Reads again after a change. Of several quick changes, only the last is read to the end. */
  #inspect() {
    const round = ++this.#round;
    this.#activity.cancel();
    this.settled = this.settled.then(() => round === this.#round && this.#read());
  }

  async #read() {
    const inspect = (activity) => activity.job("inspect", this.request);
    const found = (this.found = (await this.#activity.run(inspect))?.result ?? null);
    if (found) {
      const used = found.channels.map((c) => c.column).filter((name) => name && name[0] !== "(");
      this.#headings = [...new Set([...this.#headings, ...used, ...found.unused_columns])];
    } else if (this.#activity.error) {
      const request = { upload: this.upload, reading: { sheet: this.reading.sheet } };
      const job = await new Activity().run((quiet) => quiet.job("columns", request));
      this.#headings = job?.result.columns ?? this.#headings;
    }
    this.#show();
    this.onchange();
  }

  #show() {
    const { found } = this;
    this.#body.hidden = false;
    fill(this.#facts, found && facts(found));
    fill(this.#remarks, list("warnings", found?.warnings), list("notes", found?.notes));
    // The table is rebuilt, and the keyboard should stay where it was.
    const focused = this.#channels.contains(document.activeElement) && document.activeElement;
    const typed = focused?.tagName === "INPUT" && focused.value;
    fill(this.#channels, this.#headings.length > 0 && this.#table(), found && this.#levels());
    const controls = [...this.#channels.querySelectorAll("input, select")];
    const same = controls.find((control) => control.ariaLabel === focused?.ariaLabel);
    same?.focus();
    if (same && typed) same.value = typed;
    this.redraw();
  }

  redraw() {
    if (this.found) drawSheet(this.#preview, this.found.preview);
    else fill(this.#preview);
  }

  #table() {
    const { channels } = this.choices;
    const read = new Map(this.found?.channels.map((channel) => [channel.name, channel]));
    const given = [
      ...Object.keys({ ...this.reading.columns, ...this.reading.units }),
      ...this.#added,
    ];
    const needed = this.found ? [] : Object.keys(NAMES);
    const shown = (name) => read.has(name) || [...needed, ...given].includes(name);
    const rows = Object.keys(channels)
      .filter(shown)
      .map((name) => this.#row(name, read.get(name)));
    const others = Object.keys(channels).filter((name) => !shown(name));
    const adder = select(
      [["", "Add a quantity…"], ...others.map((name) => [name, this.#title(name)])],
      "",
      {
        ariaLabel: "Add a quantity",
        onchange: ({ target }) => (this.#added.push(target.value), this.#show()),
      },
    );
    return [dom.table(["Quantity", "Column", "Unit in the file", "Read as"], rows), h("p", adder)];
  }

  #title(name) {
    return NAMES[name] ?? dom.capital(this.choices.channels[name].meaning);
  }

  #row(name, channel) {
    const title = this.#title(name);
    const change =
      (option) =>
      ({ target }) => {
        const all = { ...this.reading[option], [name]: target.value.trim() };
        if (!all[name]) delete all[name];
        this.reading = { ...this.reading, [option]: all };
        this.#inspect();
      };
    const chosen = this.reading.columns?.[name] ?? "";
    const automatic = !chosen && channel ? `${channel.column ?? "computed"}` : "(automatic)";
    // A heading that is blank or repeated can be named only by its number.
    const unique = (heading) => heading && this.#headings.filter((x) => x === heading).length === 1;
    const columns = this.#headings
      .map((heading, i) =>
        unique(heading) ? heading : [`${i + 1}`, `${heading} (column ${i + 1})`],
      )
      .filter((option) => option !== automatic);
    return [
      title,
      select([["", automatic], ...columns], chosen, {
        className: "column",
        ariaLabel: `${title}: column`,
        onchange: change("columns"),
      }),
      h("input.unit", {
        value: this.reading.units?.[name] ?? "",
        placeholder: channel?.read_as ?? "",
        ariaLabel: `${title}: unit`,
        onchange: change("units"),
      }),
      channel && h("span.nowrap", dom.span(name, [channel.low, channel.high], channel.unit)),
    ];
  }

  #levels() {
    const lines = Object.entries(this.found.levels).map(([name, values]) => {
      return `${LEVELS[name]}: ${dom.quantities(values, this.choices.channels[name].unit, ", ")}.`;
    });
    const left = Object.entries(this.found.left_out).map(
      ([why, rows]) => `${count(rows)} for ${why}`,
    );
    if (left.length) lines.push(`Rows left out: ${left.join("; ")}.`);
    return h("p.muted.lines", lines.join("\n"));
  }

  #options() {
    const { choices, reading } = this;
    const text = (label, name, placeholder = "") =>
      field(label, name, { placeholder, value: [reading[name] ?? ""].flat()[0] });
    const pick = (label, name, options) =>
      choice(label, name, [["", "(automatic)"], ...options], reading[name]);
    const slips = Object.entries(choices.slip_definitions).map(([name, form]) => [
      name,
      `${name}: ${form}`,
    ]);
    const fields = h(
      "div.fields",
      pick("Slip definition", "slip_definition", slips),
      pick("Axes", "axes", choices.axes),
      text("Load, if it has none", "load", "e.g. 4 kN"),
      text("Radius, for wheel speed", "radius", "e.g. 310 mm"),
      text("Only rows where", "where", "e.g. Fz > 500"),
      text("Skip sweeps", "skip_sweeps", "e.g. 1-3,7"),
      pick("Decimal mark", "decimal", [
        [".", "point"],
        [",", "comma"],
      ]),
      text("Sheet", "sheet"),
      pick("Source", "source", choices.sources),
      text("Tyre", "tyre"),
      text("Size", "size", "e.g. 205/55 R16"),
      text("Surface", "surface"),
      text("Pressure", "pressure", "e.g. 2.2 bar"),
      text("Speed", "speed", "e.g. 60 km/h"),
      text("Temperature", "temperature", "°C"),
    );
    fields.onchange = () => {
      const { where, ...values } = dom.valuesOf(fields);
      const { columns, units } = this.reading;
      this.reading = { ...values, where: where && [where], columns, units };
      this.#inspect();
    };
    return dom.more("Reading options and test conditions", fields);
  }
}

function facts({ rows_kept: kept, rows_read: read, sweeps, format, source }) {
  const rows = kept === read ? count(read) : `${count(kept)} of ${count(read)}`;
  const swept = `${count(sweeps.length)} sweep${sweeps.length === 1 ? "" : "s"}`;
  return `${rows} rows · ${swept} · ${source} data · ${format}`;
}
