// One dropped file: how it was read, and the means to correct that.

import { Activity } from "./activity.js";
import { choices, send } from "./api.js";
import { ColumnTable, columnSpecs } from "./columns.js";
import { button, fill, form, h, list, newId, same, submit } from "./dom.js";
import { capital, count, quantities } from "./format.js";
import { specsOf } from "./options.js";
import { discardPlots, drawSheet } from "./plot.js";
import { linkTo, placeOf } from "./result.js";
import { State } from "./state.js";

const LEVELS = { Fz: "Loads", p: "Pressures", gamma: "Cambers", alpha: "Slip angles" };
const BROKEN = "The page was reloaded before this file had been sent. Drop it again.";

function readingSpecs() {
  const titles = Object.fromEntries(
    Object.entries(choices.slip_definitions).map(([name, form]) => [name, `${name}: ${form}`]),
  );
  const specs = specsOf("inspect", { without: ["columns", "units"] });
  return specs.map((spec) => ({ ...spec, titles, unset: "(automatic)" }));
}

export class DataFile {
  #id;
  #activity;
  #facts = h("span.muted");
  #remarks = h("div");
  #levels = h("p.muted.lines");
  #preview = h("div.preview");
  #body;
  #table;
  #owner;
  #importing; // The state of its form, if it is imported.
  #headings = [];
  #asked = null; // What the latest reading is of, though it may not have ended.
  #answered = null; // What the screen shows the reading of.
  /** Its kind as it was last read, so that a correction does not change the form. */
  source;
  /** How it is to be read. */
  state;
  upload = null;
  /** What the server made of it, or null if it cannot be read as it is. */
  found = null;
  /** Settles when it has been sent, and the latest reading has ended. */
  settled = Promise.resolve();
  /** Whether it holds a set, and no data. */
  imports = false;
  /** Whether that set has been stored. */
  stored = false;
  /** Whether a reload has cut off its upload. */
  broken = false;

  /**
   * The `owner` has `onchange` and `onremove`, and a `wayTo` its own fields. It says whether it fits
   * each sheet of a file on its own with `bySheet`, and how many `imports` it shows.
   */
  constructor(name, owner, id = newId()) {
    const specs = readingSpecs();
    [this.name, this.#owner, this.#id] = [name, owner, id];
    this.#activity = Activity.named(`file ${id}`);
    this.state = new State([...specs, ...columnSpecs()]);
    this.#table = new ColumnTable(this.state);
    this.#activity.keepsError = true;
    this.#activity.wayTo = (field) => this.wayTo(field) ?? (!this.imports && owner.wayTo(field));
    this.state.watch(({ typing }) => {
      if (!typing) this.read();
      this.#dim();
      owner.onchange(this);
    });
    this.#body = h(
      "div.file-body",
      { hidden: true },
      h("div", this.#table.element, this.#levels),
      this.#preview,
      this.state.folded("Reading options and test conditions", specs),
    );
    const remove = button("Remove", () => this.remove(), { ariaLabel: `Remove ${name}` });
    this.element = h(
      "section.card.file",
      h("div.title", h("h2", name), this.#facts, this.#activity.progress, remove),
      this.#activity.element,
      this.#remarks,
      this.#body,
    );
  }

  /** Returns a file as `record` left it. It is read again by `read`. */
  static restored({ name, id, upload, imports, entries }, owner) {
    const file = new DataFile(name, owner, id);
    file.state.entries = { ...file.state.blank, ...entries };
    file.state.show();
    Object.assign(file, { upload, imports, broken: !upload });
    if (file.broken) file.#activity.run(() => Promise.reject(new Error(BROKEN)));
    else if (imports) {
      file.#beImport();
      file.#activity.resume().then((job) => file.#imported(job));
    }
    return file;
  }

  get record() {
    const { name, upload, imports } = this;
    return { name, id: this.#id, upload, imports, entries: this.state.changesSince() };
  }

  get isLog() {
    return this.source === "log";
  }

  /** Returns its part of a request. */
  request(entries = this.state.entries) {
    return { upload: this.upload, reading: this.state.options(entries) };
  }

  wayTo(name) {
    if (this.#importing) return this.#importing.wayTo(name);
    return this.#table.wayTo(name) ?? this.state.wayTo(name);
  }

  remove() {
    this.#activity.cancel();
    const forget = () => this.upload && send("DELETE", `uploads/${this.upload}`);
    this.settled.then(forget).catch(() => {}); // A job may need it. It expires anyway.
    discardPlots(this.element);
    this.#owner.onremove(this);
  }

  send(file) {
    this.#activity.retry = () => this.send(file);
    this.settled = this.#activity
      .run((activity) => activity.upload(file))
      .then((upload) => {
        this.upload = upload ?? null;
        this.#owner.onchange(this);
        return upload && this.#read((this.#asked = this.#question));
      });
  }

  /** Stores the set that it holds, and shows that. `file` is needed unless it has been sent. */
  async import(file) {
    this.#beImport();
    const { entries } = this.#importing;
    this.#activity.retry = () => this.import(file);
    const work = async (activity) => {
      this.upload ??= await activity.upload(file);
      this.#owner.onchange(this);
      return activity.job("import", { upload: this.upload, ...this.#importing.options(entries) });
    };
    this.#imported(await this.#activity.run(work));
  }

  /** Makes it a file of coefficients, with a form for what it may leave open. */
  #beImport() {
    if (this.#importing) return;
    const specs = specsOf("import");
    this.#importing = new State(specs, { memory: `import ${this.#id}` });
    [this.imports, this.#body.hidden, this.#remarks.hidden] = [true, true, true];
    const again = () => (this.#activity.retry ?? (() => this.import()))();
    fill(this.#remarks, form(again, this.#importing.row(specs, submit("Import"))));
  }

  #imported(job) {
    this.#remarks.hidden = false;
    if (!job) return;
    this.stored = true;
    fill(this.#remarks, h("p", "Stored as ", linkTo(placeOf(job)), "."));
    // To go to its set would hide what becomes of the others.
    if (job.recalled || !this.element.isConnected || this.#owner.imports() > 1) return;
    this.remove();
    location.hash = placeOf(job).address;
  }

  get #question() {
    return { entries: this.state.entries, bySheet: this.#owner.bySheet() };
  }

  /** Reads it as its entries now say. Of several quick changes, only the last is read to the end. */
  read() {
    const question = this.#question;
    if (this.upload && !this.imports && !same(question, this.#asked)) {
      this.#asked = question;
      this.#activity.cancel({ superseded: true });
      this.settled = this.settled.then(() => question === this.#asked && this.#read(question));
    }
    return this.settled;
  }

  async #read(question) {
    const { entries, bySheet } = question;
    this.#activity.retry = () => ((this.#asked = null), this.read());
    const inspect = async (activity) => {
      const { upload, reading } = this.request(entries);
      const together = bySheet && { sheet: "all" }; // The fit parts them again.
      return activity.job("inspect", { upload, reading: { ...together, ...reading } });
    };
    const found = (await this.#activity.run(inspect))?.result ?? null;
    const { error } = this.#activity;
    this.#body.hidden = this.imports; // An error leads to its fields before the headings have come.
    if (question !== this.#asked) return;
    if (found) [this.#headings, this.source] = [found.headings, found.source];
    else if (error) this.#headings = (await this.#columns(entries)) ?? this.#headings;
    [this.found, this.#answered] = [found, question];
    this.#show();
    this.#owner.onchange(this);
  }

  /** Returns the headings of a file that cannot be understood as it is. */
  async #columns(entries) {
    const plain = ["sheet", "decimal", "encoding"].map((name) => [name, entries[name]]);
    const request = this.request({ ...this.state.blank, ...Object.fromEntries(plain) });
    return (await new Activity().run((quiet) => quiet.job("columns", request)))?.result.columns;
  }

  #dim() {
    const stale = !same(this.#answered?.entries, this.state.entries);
    for (const part of [this.#preview, this.#levels]) part.classList.toggle("stale", stale);
    this.#table.element.classList.toggle("unread", stale);
  }

  #show() {
    const { found, isLog } = this;
    fill(this.#facts, found && facts(found));
    const holdsSet = this.#activity.error?.code === "is-a-set";
    fill(
      this.#remarks,
      list("warnings", found?.warnings),
      list("notes", found?.notes),
      holdsSet &&
        h(
          "p",
          button("Import it", () => this.import()),
        ),
    );
    fill(this.#levels, found && levels(found));
    this.#table.show({ found, headings: this.#headings, isLog });
    this.#activity.offerFields();
    this.#dim();
    this.redraw();
  }

  redraw() {
    discardPlots(this.#preview);
    if (this.found) drawSheet(this.#preview, this.found.preview);
    else fill(this.#preview);
  }
}

function levels(found) {
  const lines = Object.entries(found.levels).map(([name, values]) => {
    const { meaning, unit } = choices.channels[name];
    return `${LEVELS[name] ?? capital(meaning)}: ${quantities(values, unit, ", ")}.`;
  });
  const left = Object.entries(found.left_out).map(([why, rows]) => `${count(rows)} for ${why}`);
  if (left.length) lines.push(`Rows left out: ${left.join("; ")}.`);
  return lines.join("\n");
}

function facts({ rows_kept: kept, rows_read: read, sweeps, format, source, other_tables: more }) {
  const rows = kept === read ? count(read) : `${count(kept)} of ${count(read)}`;
  const swept = `${count(sweeps.length)} sweep${sweeps.length === 1 ? "" : "s"}`;
  const kind = source === "log" ? "a vehicle's log" : `${swept} · ${source} data`;
  return `${rows} rows · ${kind} · ${format}${more ? ` · the first of ${more + 1} tables` : ""}`;
}
