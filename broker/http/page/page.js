// The verdict, the sources and the nodes, and the poll that keeps the page current.

const POLL_MS = 1000;
const MOST_REASONS = 3;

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
  const [state, tone] = node.observer ? ["observer", ""] : node.absent ? ["absent", "bad"]
    : node.fresh ? ["fresh", "good"] : ["not fresh", "bad"];
  const behind = node.lag_events ? `${counted(node.lag_events, "event")}, ${duration(node.lag_ms)}` : "0";
  const entities = node.every_entity ? "(every)" : listed(node.entities, node.entity_count) || "(built-in)";
  const unheard = node.unheard_events &&
    `cannot hear events at ${node.unheard_events}; open that port, or give the broker --advertise-events`;
  const reason = [node.reason, unheard].filter(Boolean).join("; ");
  const name = node.name + (node.durable ? " (durable)" : "");
  const cells = [name, state, behind, number(node.retransmissions), node.host, entities, reason];
  // A node that changes state gets a new row, so that no other row has to move.
  return {id: `${state} ${node.id}`, tone, cells, name: node.name, reason: node.reason, entities: node.entities};
}

function rowOfLost(node) {
  const reason = `went silent without a goodbye; last heard at ${clock(node.last_heard)}`;
  const name = node.name + (node.replaced ? " (earlier process)" : "");
  const cells = [name, "lost", "", "", node.host, "", reason];
  return {id: `lost ${node.id}`, tone: "bad", cells, name, reason, entities: []};
}

function showNodes() {
  const sought = byId("filter").value.trim().toLowerCase();
  const holdsIt = (text) => printable(text).toLowerCase().includes(printable(sought));
  const matches = (row) => [...row.cells, ...row.entities].some(holdsIt);
  fillTable("nodes", nodeRows.filter(matches), nodeRows.length ? "No node matches." : "None.");
  byId("caches-section").hidden = !cacheRows.length;
  fillTable("caches", cacheRows.filter(matches), "No cache matches.");
}

function showVerdict(tone, headline, lines) {
  byId("verdict").className = tone;
  setText(byId("headline"), headline);
  setText(byId("why"), ...lines);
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

function showLeader({broker, nodes, lost, sources}, events) {
  const absent = nodes.filter((node) => node.absent);
  const rows = [...[...absent, ...nodes.filter((node) => !node.absent)].map(rowOfNode), ...lost.map(rowOfLost)];
  const [ailing, fresh, observers] = ["bad", "good", ""].map((tone) => rows.filter((row) => row.tone === tone));
  nodeRows = [...ailing, ...fresh, ...observers];
  cacheRows = nodes.flatMap((node) => node.caches.map((cache) => rowOfCache(node, cache)))
    .sort((a, b) => (b.tone === "bad") - (a.tone === "bad") || (a.entity > b.entity) - (a.entity < b.entity));
  showNodes();
  showSources(sources);

  const trouble = broker.trouble && `The broker is not accepting announcements: ${broker.trouble}`;
  const unfresh = ailing.length - lost.length - absent.length;
  const lagging = sources.filter((source) => source.withheld.length);
  const stale = [...new Set(cacheRows.filter((row) => row.tone === "bad").map((row) => row.entity))];
  const unannounced = stale.length && `Verifying has found unannounced writes to ${listed(stale, stale.length)}.`;
  if (ailing.length || lagging.length) {
    const counts = [lagging.length && `${counted(lagging.length, "source")} lagging`,
                    absent.length && `${counted(absent.length, "node")} absent`,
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
  } else if (broker.uptime_ms < broker.lease_ms) {
    showVerdict("warn", "The broker has just started", ["It does not know yet which nodes there are."]);
  } else if (fresh.length) {
    const bound = broker.lease_ms + Math.max(...sources.map((source) => source.max_lag_ms));
    const headline = fresh.length === 1 ? "The only node is fresh" : `All ${number(fresh.length)} nodes are fresh`;
    const unknown = events.filter((event) => !event.behind_known).length;
    showVerdict(unannounced || unknown ? "warn" : "good", headline, [
      `On each, every event accepted more than ${duration(broker.lease_ms)} ago is applied, or covered by a reset.`,
      sources.length && `So is every commit to a guarded entity made more than ${duration(bound)} ago.`,
      unknown && `The broker does not know whether other nodes missed ${counted(unknown, "recent event")}.`,
      unannounced,
    ]);
  } else {
    showVerdict("warn", "No node holds a lease", ["Start one with: wipecast listen"]);
  }
}

// Polling

let lastAnswer = null;

function showSilence(error) {
  const refused = error.status === 401;
  document.body.classList.add("outdated");
  byId("sign-in").hidden = !refused;
  showVerdict("warn", refused ? "Sign in again" : "The broker cannot be reached", [
    refused ? "The broker no longer takes this page's token." : `${causeOf(error)}. Still trying.`,
    lastAnswer && `What follows is from ${clock(lastAnswer)}, and may no longer be true.`,
  ]);
}

async function poll() {
  try {
    const answers = ["v1/status", "v1/failures", "v1/recent"].map((path) => ask(path));
    const [status, {failures}, {events}] = await Promise.all(answers);
    showBroker(status.broker);
    if (status.broker.role === "standby") showStandby(status.broker);
    else showLeader(status, events);
    showCharts(status.broker);
    showFailures(failures);
    fillEvents("events", events, "The log is empty.");
    lastAnswer = Date.now();
    document.body.classList.remove("outdated");
    byId("sign-in").hidden = true;
  } catch (error) {
    showSilence(error);
  }
  setTimeout(poll, POLL_MS);
}

byId("sign-in").href = address("");
byId("filter").addEventListener("input", showNodes);
poll();
