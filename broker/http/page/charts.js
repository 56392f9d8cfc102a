// The two charts of the last minute.

const CHART_SECONDS = 60;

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

