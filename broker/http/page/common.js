"use strict";

// Text, tables and requests. The broker serves the scripts of this folder as one, which begins here.

const PATIENCE_MS = 3000;
const MOST_ROWS = 200;

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en", {maximumFractionDigits: value < 10 ? 1 : 0});
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function duration(ms) {
  const units = [[864e5, "d"], [36e5, "h"], [6e4, "min"], [1e3, "s"], [1, "ms"]];
  const [size, unit] = units.find(([least]) => ms >= least) ?? [1e-3, "µs"];
  return `${number(ms / size)}\u00a0${unit}`;
}

function size(bytes) {
  const units = [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"]];
  const [least, unit] = units.find(([each]) => bytes >= each) ?? [1, "B"];
  return `${number(bytes / least)} ${unit}`;
}

function clock(time) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? "" : `${date.toLocaleDateString()} `;
  return day + date.toTimeString().slice(0, 8);
}

function listed(names, total) {
  const shown = names.slice(0, 4);
  return shown.join(", ") + (total > shown.length ? ` and ${number(total - shown.length)} more` : "");
}

// As in the terminal: a character that hides or reorders text is shown as an escape.
function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0);
    const [mark, digits] = code < 0x80 ? ["\\x", 2] : ["\\u", 4];
    return {"\n": "\\n", "\r": "\\r", "\t": "\\t"}[character] ?? mark + code.toString(16).padStart(digits, "0");
  });
}

// Empty lines are left out. Writing equal text would end a selection, and make a screen reader say it again.
function setText(element, ...lines) {
  const text = lines.filter(Boolean).map(printable).join("\n");
  if (element.textContent !== text) element.textContent = text;
}

// A row keeps its element for as long as its id is listed, and with it the focus and the selection.
// A column with nothing in it is hidden.
function fillTable(name, rows, whenEmpty) {
  const table = byId(name);
  const body = table.tBodies[0];
  const wanted = new Map(rows.slice(0, MOST_ROWS).map((row) => [row.id, row]));
  const kept = new Map();
  for (const element of [...body.rows]) {
    if (wanted.has(element.dataset.id)) kept.set(element.dataset.id, element);
    else element.remove();
  }
  let next = body.firstElementChild;
  for (const row of wanted.values()) {
    const element = kept.get(row.id) ?? newRow(table, row.id);
    if (element === next) next = next.nextElementSibling;
    else body.insertBefore(element, next);
    element.className = row.tone ?? "";
    row.cells.forEach((text, column) => setText(element.cells[column].firstChild, text));
  }
  [...table.tHead.rows[0].cells].forEach((heading, column) => {
    heading.hidden = [...wanted.values()].every((row) => !row.cells[column]);
    for (const element of body.rows) element.cells[column].hidden = heading.hidden;
  });
  const cut = rows.length > MOST_ROWS ? `The first ${MOST_ROWS} of ${number(rows.length)}.` : "";
  setText(byId(`${name}-note`), rows.length ? cut : whenEmpty);
}

function newRow(table, id) {
  const row = document.createElement("tr");
  row.dataset.id = id;
  for (const heading of table.tHead.rows[0].cells) {
    const cell = row.insertCell();
    cell.dataset.label = heading.textContent;
    cell.append(document.createElement("div"));
  }
  return row;
}

// The page's own address may hold a token, and fetch refuses an address that does.
const address = (path) => new URL(path, location.origin + location.pathname);

// Gives the answer's JSON. An error that the broker itself gave has a `status`.
async function ask(path, {body, patience = PATIENCE_MS} = {}) {
  const response = await fetch(address(path), {
    method: body ? "POST" : "GET",
    headers: {"X-Requested-With": "wipecast-page", ...body && {"Content-Type": "application/json"}},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(patience),
  });
  if (response.ok) return response.json();
  const {error} = await response.json().catch(() => ({}));
  const message = response.status === 401 ? "the token is no longer right; sign in again" : error;
  throw Object.assign(new Error(message ?? `HTTP ${response.status}`), message && {status: response.status});
}

const causeOf = (error) => error.name === "TimeoutError" ? `No answer in ${duration(PATIENCE_MS)}` : error.message;
const describe = (entity, key) => [entity || "any entity", key && `key "${key}"`].filter(Boolean).join(", ");

