// The form that announces, and its receipt.

const BUILT_IN = ["all", "project_schema", "project_data", "project_acl"];
const SETTLE_SECONDS = 60;

function showReceipt(tone, ...lines) {
  byId("receipt").className = tone;
  setText(byId("receipt"), ...lines);
}

// A receipt leaves out the nodes that were lost already, and cannot know of a slip in the entity's name.
async function doubtsAbout({entity, key}, stragglers) {
  try {
    const [{lost}, {events: [logged], warning}] = await Promise.all([ask("v1/status"), lookUp(entity, key)]);
    const mayBeBehind = (name) => !logged || logged.behind_count > logged.behind.length || logged.behind.includes(name);
    const missed = lost.filter(({name, id, replaced}) =>
      !replaced && mayBeBehind(name) && !stragglers.some((straggler) => straggler.node_id === id));
    const unknown = logged?.behind_known === false && "Nodes that the broker cannot name may have missed it.";
    return [...missed.map(({name}) => `${name} is lost, and has not applied it.`), unknown, warning].filter(Boolean);
  } catch (error) {
    return [`Whether a lost node missed it is not known: ${causeOf(error)}.`];
  }
}

function lineOfStraggler({node, outcome, reason, absent}) {
  return `${node} ${absent ? "is absent" : `was ${outcome}`}: ${reason}`;
}

async function send(event, title) {
  showReceipt("warn", title, "Waiting for it to settle…");
  const began = performance.now();
  try {
    const path = `v1/events?wait=settled&timeout=${SETTLE_SECONDS}s`;
    const patience = SETTLE_SECONDS * 1000 + PATIENCE_MS;
    const {applied, stragglers, stragglers_omitted: omitted} = await ask(path, {body: event, patience});
    const outcome = `Settled in ${duration(performance.now() - began)}: ${counted(applied, "node")} applied it.`;
    const lines = [...stragglers.map(lineOfStraggler), ...await doubtsAbout(event, stragglers)];
    const tone = stragglers.some(({absent}) => absent) ? "bad" : lines.length || !applied ? "warn" : "good";
    showReceipt(tone, title, outcome, ...lines, omitted && `and ${counted(omitted, "more node")}`);
  } catch (error) {
    showReceipt("bad", title, error.status ? error.message
      : "The broker gave no answer, so it may or may not have the event. Announcing again is safe.");
  }
}

async function announce(submission) {
  submission.preventDefault();
  // Not `disabled`, which would take the focus from the button.
  const button = byId("send");
  if (button.getAttribute("aria-disabled") === "true") return;
  const event = {entity: byId("entity").value, action: byId("action").value};
  if (!byId("key").disabled) event.key = byId("key").value;
  const subject = [event.entity, event.action, event.key !== undefined && `"${event.key}"`].filter(Boolean).join(" ");
  if (BUILT_IN.includes(event.entity) && !confirm(`${event.entity} empties every cache on every node. Go on?`)) {
    showReceipt("calm", `${clock(Date.now())} · ${subject}`, "Cancelled: nothing was announced.");
    return;
  }
  button.setAttribute("aria-disabled", "true");
  await send(event, `${clock(Date.now())} · ${subject}`);
  button.removeAttribute("aria-disabled");
}

function fitKeyToAction() {
  byId("key").disabled = byId("action").value === "reset";
}

byId("announce").addEventListener("submit", announce);
// An event can settle between the halves of a double click, or the repeats of a held key.
byId("send").addEventListener("click", (click) => { if (click.detail > 1) click.preventDefault(); });
byId("announce").addEventListener("keydown", (press) => {
  if (press.repeat && press.key === "Enter") press.preventDefault();
});
byId("action").addEventListener("change", fitKeyToAction);
// After Back, a browser may restore the form with no word of a change.
addEventListener("pageshow", fitKeyToAction);

