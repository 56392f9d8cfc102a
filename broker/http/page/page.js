"use strict";

const POLL_MS = 1000;
const PATIENCE_MS = 3000;
const CHART_SECONDS = 60;
const MOST_ROWS = 200;
const MOST_REASONS = 3;

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en", {maximumFractionDigits: value < 10 ? 1 : 0});
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function duration(ms) {
  const units = [[864e5, "d"], [36e5, "h"], [6e4, "min"], [1e3, "s"], [1, "ms"]];
  const [size, unit] = units.find(([least]) => ms >= least) ?? [1e-3, "µs"];
  return `${number(ms / size)} ${unit}`;
}

function size(bytes) {
  const [least, unit] = [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"]].find(([each]) => bytes >= each) ?? [1, "B"];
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

// Writing equal text would end a selection, and make a screen reader say it again.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// A row keeps its element for as long as its id is listed, and with it the focus and the selection.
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

// Sources

function showSources(sources) {
  const rows = sources.map((source) => {
    const [state, tone] = source.withheld.length ? ["lagging", "bad"] : ["current", "good"];
    const all = (names) => listed(names, names.length);
    return {
      id: `${state} ${source.name}`,
      tone,
      cells: [source.name, state, source.lag_ms ? duration(source.lag_ms) : "0", duration(source.max_lag_ms),
              number(source.backlog), all(source.processes) || "(none)", all(source.entities), all(source.withheld),
              source.reason],
    };
  });
  byId("sources-section").hidden = !rows.length;
  fillTable("sources", rows.sort((a, b) => (b.tone === "bad") - (a.tone === "bad")), "");
}

// Nodes and their caches

let nodeRows = [];
let cacheRows = [];

function rowOfCache(node, cache) {
  const reads = cache.hits + cache.misses + cache.bypasses;
  // Rounded down, so that 100% means every read.
  const rate = reads ? `${(Math.floor(1000 * cache.hits / reads) / 10).toFixed(1)}%` : "–";
  const counts = [cache.hits, cache.misses, cache.bypasses, cache.evictions, cache.entries].map(number);
  const checks = cache.verified || cache.unannounced ? [cache.verified, cache.unannounced].map(number) : ["", ""];
  const tone = cache.unannounced ? "bad" : "";
  const cells = [cache.entity, node.name, rate, ...counts, size(cache.bytes), ...checks];
  return {id: `${tone} ${node.id} ${cache.entity}`, tone, cells, entities: [], entity: cache.entity};
}

function rowOfNode(node) {
  const [state, tone] = node.observer ? ["observer", ""] : node.fresh ? ["fresh", "good"] : ["not fresh", "bad"];
  const behind = node.lag_events ? `${counted(node.lag_events, "event")}, ${duration(node.lag_ms)}` : "0";
  const entities = node.every_entity ? "(every)" : listed(node.entities, node.entity_count) || "(built-in)";
  const unheard = node.unheard_events &&
    `cannot hear events at ${node.unheard_events}; open that port, or give the broker --advertise-events`;
  const reason = [node.reason, unheard].filter(Boolean).join("; ");
  const cells = [node.name, state, behind, number(node.retransmissions), node.host, entities, reason];
  // A node that changes state gets a new row, so that no other row has to move.
  return {id: `${state} ${node.id}`, tone, cells, name: node.name, reason: node.reason, entities: node.entities};
}

function rowOfLost(node) {
  const reason = `went silent without a goodbye; last heard at ${clock(node.last_heard)}`;
  const cells = [node.name, "lost", "", "", node.host, "", reason];
  return {id: `lost ${node.id}`, tone: "bad", cells, name: node.name, reason, entities: []};
}

function showNodes() {
  const sought = byId("filter").value.toLowerCase();
  const matches = (row) => [...row.cells, ...row.entities].some((text) => text.toLowerCase().includes(sought));
  fillTable("nodes", nodeRows.filter(matches), nodeRows.length ? "No node matches." : "None.");
  byId("caches-section").hidden = !cacheRows.length;
  fillTable("caches", cacheRows.filter(matches), "No cache matches.");
}

function showVerdict(tone, headline, lines) {
  byId("verdict").className = tone;
  setText(byId("headline"), headline);
  setText(byId("why"), lines.filter(Boolean).join("\n"));
  document.title = `${headline} · Wipecast`;
}

function showBroker(broker) {
  const standby = broker.role === "standby";
  document.body.classList.toggle("standby", standby);
  // A broker that does not share its store leads in term 0, and has no role worth showing.
  setText(byId("role"), broker.term ? `${broker.role} · term ${broker.term}` : standby ? broker.role : "");
  const facts = [`broker ${broker.version}`, `up ${duration(broker.uptime_ms)}`, `lease ${duration(broker.lease_ms)}`];
  if (!standby) facts.push(counted(broker.events, "event"), counted(broker.resets, "reset"));
  setText(byId("broker"), facts.map((fact) => fact.replaceAll(" ", "\u00a0")).join(" · "));
  byId("fields").disabled = standby;
  setText(byId("announce-note"), standby ? "A standby takes no announcements. Use the leader's page." : "");
}

function showStandby({leader, reason}) {
  // While it takes over, or fails to, `leader` is this broker itself, and `reason` says something else.
  if (leader && reason.includes(leader)) {
    showVerdict("calm", "This broker stands by", [reason, "Only the leader knows whether the nodes are fresh."]);
  } else {
    showVerdict("warn", "This broker knows of no leader", [reason, "Unless another one leads, no node stays fresh."]);
  }
}

function showLeader({broker, nodes, lost, sources}) {
  const rows = [...nodes.map(rowOfNode), ...lost.map(rowOfLost)];
  const [ailing, fresh, observers] = ["bad", "good", ""].map((tone) => rows.filter((row) => row.tone === tone));
  nodeRows = [...ailing, ...fresh, ...observers];
  cacheRows = nodes.flatMap((node) => node.caches.map((cache) => rowOfCache(node, cache)))
    .sort((a, b) => (b.tone === "bad") - (a.tone === "bad") || (a.entity > b.entity) - (a.entity < b.entity));
  showNodes();
  showSources(sources);

  const trouble = broker.trouble && `The broker is not accepting announcements: ${broker.trouble}`;
  const unfresh = ailing.length - lost.length;
  const lagging = sources.filter((source) => source.withheld.length);
  const stale = [...new Set(cacheRows.filter((row) => row.tone === "bad").map((row) => row.entity))];
  const unannounced = stale.length && `Verifying has found unannounced writes to ${listed(stale, stale.length)}.`;
  if (ailing.length || lagging.length) {
    const counts = [lagging.length && `${counted(lagging.length, "source")} lagging`,
                    unfresh && `${counted(unfresh, "node")} not fresh`,
                    lost.length && `${counted(lost.length, "node")} lost`];
    // A node that only waits for a source would repeat the source's reason.
    const causes = lagging.map((source) => source.reason);
    const reasons = [...causes, ...ailing.filter((row) => !causes.includes(row.reason))
      .map((row) => `${row.name}: ${row.reason}`)];
    showVerdict("bad", counts.filter(Boolean).join(", "), [
      trouble,
      ...reasons.slice(0, MOST_REASONS),
      reasons.length > MOST_REASONS && `and ${number(reasons.length - MOST_REASONS)} more`,
      lagging.length && "Reads of a withheld entity go to the database until its source is current.",
      unannounced,
    ]);
  } else if (trouble) {
    showVerdict("bad", "The broker is not accepting announcements", [broker.trouble, unannounced]);
  } else if (fresh.length) {
    const bound = broker.lease_ms + Math.max(...sources.map((source) => source.max_lag_ms));
    const headline = fresh.length === 1 ? "The only node is fresh" : `All ${number(fresh.length)} nodes are fresh`;
    showVerdict(unannounced ? "warn" : "good", headline, [
      `Every event accepted more than ${duration(broker.lease_ms)} ago is applied, or covered by a reset.`,
      sources.length && `So is every commit to a guarded entity made more than ${duration(bound)} ago.`,
      unannounced,
    ]);
  } else {
    showVerdict("warn", "No node holds a lease", ["Start one with: wipecast listen"]);
  }
}

// Charts

let lastSample = null;
let spans = [];

function showCharts(broker) {
  const now = performance.now() / 1000;
  // Counters start again with each run, so a takeover or a restart leaves a gap.
  if (broker.role === "leader" && lastSample?.role === "leader" && lastSample.run === broker.run) {
    const grown = (counter) => broker[counter] - lastSample[counter];
    spans.push({
      end: now,
      seconds: grown("uptime_ms") / 1000,
      rate: grown("events") * 1000 / grown("uptime_ms"),
      settle: grown("settle_seconds") * 1000 / grown("settled"),
    });
  }
  lastSample = broker;
  const left = now - CHART_SECONDS;
  spans = spans.filter((span) => span.end - span.seconds >= left);
  drawChart("rate", left, number);
  drawChart("settle", left, duration);
}

function drawChart(measure, left, format) {
  const chart = byId(measure);
  const known = spans.filter((span) => Number.isFinite(span[measure]));
  const peak = Math.max(0, ...known.map((span) => span[measure]));
  const bar = (span) => {
    const height = span[measure] && Math.max(2, 100 * span[measure] / peak);
    return `M${span.end - left} 100v${-height}h${0.2 - span.seconds}V100z`;
  };
  chart.querySelector("path").setAttribute("d", known.map(bar).join(""));
  setText(chart.querySelector("b"), known.length ? format(known.at(-1)[measure]) : "–");
  setText(chart.querySelector("p"), peak ? `Last minute; peak ${format(peak)}` : "Nothing seen in the last minute");
}

// Failures and events

const newestFirst = (items) => items.sort((a, b) => b.time.localeCompare(a.time) || b.sequence - a.sequence);

function showFailures(failures) {
  fillTable("failures", newestFirst(failures).map((failure) => ({
    id: JSON.stringify(failure),
    cells: [clock(failure.time), failure.node || "(refused)", failure.entity, failure.key, number(failure.attempts),
            failure.reason],
  })), "None since the broker started.");
}

function showEvents(events) {
  fillTable("events", newestFirst(events).map((event) => ({
    id: `${event.sequence} ${event.entity}`,
    tone: event.behind_count ? "bad" : "",
    cells: [clock(event.time), event.entity, event.action, event.key, event.origin,
            listed(event.behind, event.behind_count) || "nobody"],
  })), "The log is empty.");
}

// Polling

let lastAnswer = null;

// The page's own address may hold a token, and fetch refuses an address that does.
const address = (path) => new URL(path, location.origin + location.pathname);

async function get(path) {
  const response = await fetch(address(path), {signal: AbortSignal.timeout(PATIENCE_MS)});
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? `HTTP ${response.status}`);
  return response.json();
}

async function poll() {
  try {
    const [status, {failures}, {events}] = await Promise.all(["v1/status", "v1/failures", "v1/recent"].map(get));
    showBroker(status.broker);
    if (status.broker.role === "standby") showStandby(status.broker);
    else showLeader(status);
    showCharts(status.broker);
    showFailures(failures);
    showEvents(events);
    lastAnswer = Date.now();
    document.body.classList.remove("outdated");
  } catch (error) {
    document.body.classList.add("outdated");
    showVerdict("warn", "The broker cannot be reached", [
      `${error.name === "TimeoutError" ? `No answer in ${duration(PATIENCE_MS)}` : error.message}. Still trying.`,
      lastAnswer && `What follows is from ${clock(lastAnswer)}, and may no longer be true.`,
    ]);
  }
  setTimeout(poll, POLL_MS);
}

// Announcing

function showReceipt(tone, lines) {
  byId("receipt").className = tone;
  setText(byId("receipt"), lines.join("\n"));
}

async function announce(submission) {
  submission.preventDefault();
  // Not `disabled`, which would take the focus from the button.
  const button = submission.target.querySelector("button");
  if (button.getAttribute("aria-disabled") === "true") return;
  const event = {entity: byId("entity").value, action: byId("action").value};
  if (event.action !== "reset") event.key = byId("key").value;
  if (event.entity === "all" && !confirm("This wipes every cache on every node. Go on?")) return;

  button.setAttribute("aria-disabled", "true");
  showReceipt("warn", ["Waiting for it to settle…"]);
  const began = performance.now();
  try {
    const response = await fetch(address("v1/events?wait=settled&timeout=60s"), {
      method: "POST",
      headers: {"Content-Type": "application/json"},
      body: JSON.stringify(event),
      signal: AbortSignal.timeout(60e3 + PATIENCE_MS),
    });
    const {error, applied, stragglers} = await response.json();
    if (!response.ok) return showReceipt("bad", [error]);
    showReceipt(stragglers.length ? "warn" : "good", [
      `Settled in ${duration(performance.now() - began)}: ${counted(applied, "node")} applied it.`,
      ...stragglers.map(({node, outcome, reason}) => `${node} was ${outcome}: ${reason}`),
    ]);
  } catch {
    showReceipt("bad", ["The broker gave no answer, so it may or may not have the event. Announcing again is safe."]);
  } finally {
    button.removeAttribute("aria-disabled");
  }
}

byId("announce").addEventListener("submit", announce);
byId("action").addEventListener("change", () => { byId("key").disabled = byId("action").value === "reset"; });
byId("filter").addEventListener("input", showNodes);
poll();
