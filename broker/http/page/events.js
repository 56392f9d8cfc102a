// Failures, recent events, and the search of the log.

const MOST_FOUND = 50;
const MOST_LOOKUPS = 256;

const newestFirst = (items) => items.sort((a, b) => b.time.localeCompare(a.time) || b.sequence - a.sequence);

function showFailures(failures) {
  fillTable("failures", newestFirst(failures).map((failure) => ({
    id: JSON.stringify(failure),
    cells: [clock(failure.time), failure.node || "(refused)", failure.entity, failure.key, number(failure.attempts),
            failure.reason],
  })), "None since the broker started.");
}

function rowOfEvent(event) {
  const names = listed(event.behind, event.behind_count);
  const behind = event.behind_known ? names || "nobody" : names ? `${names}; others unknown` : "unknown";
  return {
    id: `${event.sequence} ${event.entity}`,
    tone: names ? "bad" : event.behind_known ? "" : "warn",
    cells: [clock(event.time), event.entity, event.action, event.key, event.origin, behind],
  };
}

function fillEvents(name, events, whenEmpty) {
  fillTable(name, newestFirst(events).map(rowOfEvent), whenEmpty);
  if (events.every((event) => event.behind_known)) return;
  setText(byId(`${name}-note`), "Unknown: a node may have missed it that the broker cannot name, because the broker " +
          "has restarted, or the node has left or was lost long ago. A durable node is always named.");
}

// One request reads only a share of the log. An empty entity or key matches any.
function lookUp(entity, key, before) {
  return ask(`v1/log?${new URLSearchParams(Object.entries({entity, key, before}).filter(([, value]) => value))}`);
}

let latestSearch = 0;

async function findAll(entity, key, turn) {
  const found = {...await lookUp(entity, key), entity, key};
  const goesOn = () => found.before && found.events.length < MOST_FOUND && turn === latestSearch;
  for (let lookups = 1; lookups < MOST_LOOKUPS && goesOn(); ++lookups) {
    const older = await lookUp(entity, key, found.before);
    if (older.history !== found.history) throw new Error("the broker has begun a new history; search again");
    found.events.push(...older.events);
    found.before = older.before;
    found.back_to = older.back_to ?? found.back_to;
  }
  return found;
}

function showFound({events, entity, key, before, back_to: backTo, warning}) {
  const count = events.length >= MOST_FOUND ? `The newest ${MOST_FOUND} events`
    : events.length ? counted(events.length, "event") : "No event";
  const extent = !backTo ? "The log is empty."
    : before ? `The search stopped at ${clock(backTo)}; wipecast log reads the rest.`
      : events.length < MOST_FOUND && `The log goes back to ${clock(backTo)}.`;
  setText(byId("search-note"), `${count} for ${describe(entity, key)}, as of ${clock(Date.now())}.`, extent, warning);
  fillEvents("found", events.slice(0, MOST_FOUND), "");
}

async function search(submission) {
  submission.preventDefault();
  const turn = ++latestSearch;
  const [entity, key] = [byId("sought-entity").value, byId("sought-key").value];
  fillEvents("found", [], "");
  setText(byId("search-note"), "Searching…");
  try {
    let found = await findAll(entity, key, turn);
    // Spaces around a name are usually a slip of pasting, but may be part of it.
    const hasSpaces = entity !== entity.trim() || key !== key.trim();
    if (hasSpaces && !found.events.some((event) => !key || event.key === key)) {
      found = await findAll(entity.trim() || entity, key.trim() || key, turn);
    }
    if (turn === latestSearch) showFound(found);
  } catch (error) {
    if (turn === latestSearch) setText(byId("search-note"), `The search failed: ${causeOf(error)}.`);
  }
}

byId("search").addEventListener("submit", search);

