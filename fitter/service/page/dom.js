// Builds elements. Strings only ever become text nodes, so no name or heading can be markup.

/** h("td.number", {title: "…"}, child, …). Children may be nested arrays, or false to skip. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const button = (text, onclick, more) =>
  h("button", { type: "button", onclick, ...more }, text);
export const submit = (text) => h("button.primary", { type: "submit" }, text);
export const badge = (verdict) => verdict && h(`span.badge.${verdict}`, verdict);
export const section = (title, ...children) => h("section.card", h("h2", title), children);
export const more = (title, ...children) => h("details", h("summary", title), children);
export const setLink = (id, text) => h("a", { href: `#/sets/${encodeURIComponent(id)}` }, text);

export function field(label, name, properties = {}) {
  const input = h("input", { name, autocomplete: "off", spellcheck: false, ...properties });
  return h(input.type === "checkbox" ? "label.tick" : "label", h("span", label), input);
}

/** Each option is a value, or [value, text]. */
export function select(options, value, properties = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const items = pairs.map(([own, text]) =>
    h("option", { value: own, selected: own === value }, text),
  );
  return h("select", properties, items);
}

export const choice = (label, name, options, value) =>
  h("label", h("span", label), select(options, value, { name }));

/** Returns what has been filled in, by name. */
export function valuesOf(element) {
  const values = {};
  for (const input of element.querySelectorAll("[name]")) {
    const special = { checkbox: input.checked, file: input.files?.[0] };
    const value = input.type in special ? special[input.type] : input.value.trim();
    if (value) values[input.name] = value;
  }
  return values;
}

/** A form that does not run `action` again while it is still running. */
export function form(action, ...children) {
  const element = h("form", children);
  let busy = false;
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    element.classList.add("busy");
    try {
      await action(valuesOf(element));
    } finally {
      busy = false;
      element.classList.remove("busy");
    }
  };
  return element;
}

/** `right` has an "r" at the place of each column of numbers. */
export function table(headings, rows, right = "") {
  const kind = (tag, index) => (right[index] === "r" ? `${tag}.number` : tag);
  const head = h(
    "tr",
    headings.map((text, i) => h(kind("th", i), { scope: "col" }, text)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      row.map((cell, i) => h(kind("td", i), cell)),
    ),
  );
  return h("div.scroll", h("table", h("thead", head), h("tbody", body)));
}

/** Buttons of which one is pressed. `onchange` also gets the first choice. */
export function tabs(names, onchange, first) {
  const pick = (name) => {
    buttons.forEach((each, index) => (each.ariaPressed = String(names[index] === name)));
    onchange(name);
  };
  const buttons = names.map((name) => button(capital(name), () => pick(name)));
  pick(first ?? names[0]);
  return names.length > 1 && h("div.segments", buttons);
}

export function swatch(colour) {
  const element = h("span.swatch");
  element.style.background = colour;
  return element;
}

export const problem = (error) => h("p.problem", { role: "alert" }, sentence(error.message));
export const list = (kind, lines) =>
  lines?.length > 0 &&
  h(
    `ul.${kind}`,
    lines.map((line) => h("li", sentence(line))),
  );

const OPTION = /(?<=^|\s)--((?:column|unit)(?: \w+=[\w/*-]+)?|[a-z][a-z-]+)/;
const FIELD_OF = { property: "properties" };

/** Messages name the command line's options. Here each becomes a way to the field of that name. */
function sentence(text) {
  return text.split(OPTION).map((part, index) => {
    if (index % 2 === 0) return part;
    const [option, quantity] = part.split(/[ =]/);
    const name = FIELD_OF[option] ?? option.replaceAll("-", "_");
    const words = quantity ? `the ${quantity} ${option}` : `“${option.replaceAll("-", " ")}”`;
    return button(words, goToField, { className: "option", value: name });
  });
}

function fieldOf(option) {
  const name = option.value;
  for (let around = option; around; around = around.parentElement) {
    const input = around.querySelector(`[name="${name}"], select.${name}, input.${name}`);
    if (input) return input;
  }
}

function goToField({ target }) {
  const input = fieldOf(target);
  input?.closest("details")?.setAttribute("open", "");
  input?.focus();
}

/** A set's notes may name a reading option, which its view has no field for. */
export function unlinkMissingFields(element) {
  for (const option of element.querySelectorAll("button.option")) {
    if (!fieldOf(option)) option.replaceWith(option.textContent);
  }
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const count = (value) => value.toLocaleString("en");
export const moment = (text) =>
  new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function number(value, digits = 4, keepZeros = false) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  if (size >= 10 ** digits && size < 1e9) return value.toFixed(0).replace("-", "−");
  const rounded = Number(value.toPrecision(digits));
  const plain =
    keepZeros && size < 10 ** (digits - 1) ? value.toPrecision(digits) : String(rounded);
  return (size && size < 1e-4 ? rounded.toExponential() : plain).replace("-", "−");
}

/** Writes enough digits to tell the ends apart. */
export function interval(low, high) {
  if (low === null || low === undefined) return "";
  const digits = [4, 5, 6].find((n) => number(low, n) !== number(high, n)) ?? 7;
  return `${number(low, digits)} to ${number(high, digits)}`;
}

export const percent = (share) => (share === null ? "–" : `${number(+(100 * share).toFixed(1))} %`);

export const error = (value, unit) =>
  value === null ? "–" : `${number(value, 3)}${unit === "-" ? "" : ` ${unit}`}`;

const DISPLAY = { rad: ["°", 180 / Math.PI], Pa: [" kPa", 1e-3], "-": ["", 1], degC: [" °C", 1] };

/** Writes SI values as engineers read them: angles in degrees, and pressure in kPa. */
export function quantities(values, unit, separator) {
  const [symbol, factor] = DISPLAY[unit] ?? [` ${unit.replace("*", "·")}`, 1];
  const shown = values.map((x) =>
    number(unit === "rad" ? +(x * factor).toFixed(1) : x * factor, 3),
  );
  return [...new Set(shown)].join(separator) + symbol;
}

const SPINNING = 1e4; // The slip that stands for a wheel spinning on the spot.

export const span = (name, [low, high], unit) =>
  name === "kappa" && high >= SPINNING
    ? `${number(low, 3)} to wheelspin`
    : quantities([low, high], unit, " to ");
