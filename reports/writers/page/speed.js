// The speed page, which shows the measurements of `bench`.
const formatRatio = (ratio) => `${ratio.value.toFixed(2)} (${ratio.low.toFixed(2)} to ${ratio.high.toFixed(2)})`;
const formatTime = (seconds) => seconds < 1e-3 ? `${Number((seconds * 1e6).toPrecision(3))} µs` : `${Number((seconds * 1e3).toPrecision(3))} ms`;

// Plots time against operation count, on logarithmic axes.
function renderTimePlot(timings) {
  const makeLogAxis = (values, start, end) => {
    const low = Math.floor(Math.log10(Math.min(...values)));
    const decadeCount = Math.max(1, Math.ceil(Math.log10(Math.max(...values))) - low);
    return {at: (value) => start + (Math.log10(value) - low) / decadeCount * (end - start),
      ticks: Array.from({length: decadeCount + 1}, (_, i) => 10 ** (low + i))};
  };
  const x = makeLogAxis(timings.map((timing) => timing.work), 60, 500);
  const y = makeLogAxis(timings.flatMap((timing) => timing.seconds), 230, 12);
  const renderPoint = (timing, backendIndex) => {
    const center = {cx: x.at(timing.work), cy: y.at(timing.seconds[backendIndex])};
    return [h(`svg:circle.${backendIndex ? "second" : "first"}`, center, {r: backendIndex ? 2.5 : 4},
      h("svg:title", `${timing.case}: ${formatTime(timing.seconds[backendIndex])}, ${timing.kernels[backendIndex]}`)),
    timing.cliffs[backendIndex] > 0 && h("svg:circle.cliff", center, {r: 8})];
  };
  return h("svg:svg", {viewBox: "0 0 520 266", width: 520, role: "img", "aria-label": "Time against operation count"},
    y.ticks.map((tick) => [h("svg:line", {x1: 60, x2: 500, y1: y.at(tick), y2: y.at(tick)}),
      h("svg:text", {x: 54, y: y.at(tick) + 4, "text-anchor": "end"}, formatTime(tick))]),
    x.ticks.map((tick) => h("svg:text", {x: x.at(tick), y: 246, "text-anchor": "middle"}, tick.toExponential(0))),
    h("svg:text", {x: 280, y: 262, "text-anchor": "middle"}, "operations"),
    timings.map((timing) => [renderPoint(timing, 0), renderPoint(timing, 1)]));
}

function renderSpeedPage() {
  const {backends, operators, timings, threshold} = report.speed;
  const renderOperator = ({op, cases, ratio, slower}) => {
    const operatorTimings = timings.filter((timing) => timing.op === op);
    return renderCard([op, " ", h(`span.tag.${slower ? "failed" : "passed"}`, slower ? "✕ slower " : "✓ ", formatRatio(ratio)), h("span.faint", ` ${formatCount(cases, "case")}`)],
      renderTimePlot(operatorTimings), operatorTimings.flatMap((timing) => [0, 1].filter((backendIndex) => timing.cliffs[backendIndex]).map((backendIndex) =>
        h("p", `◯ Cliff on ${backends[backendIndex]}, ${Math.round(timing.cliffs[backendIndex])} times as slow as its neighbors: `, h("code", timing.case)))));
  };
  return [renderVerdict(),
    h("p.faint", `Ratios are the time of ● ${backends[1]} divided by the time of ○ ${backends[0]}, with a 99% confidence interval. ` +
      `An operator fails if its whole interval is above ${(1 + threshold).toFixed(2)}.`),
    h("div.columns", operators.filter((speed) => matchesFilters(filters.backend, speed.op)).map(renderOperator))];
}
