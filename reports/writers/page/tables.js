// The accuracy, coverage, rules and scan pages.
const ULP_BUCKETS = ["0", "≤ 0.5", ...[0, 1, 2, 3, 4, 5, 6, 7, 8].map((n) => `≤ ${2 ** n}`), "> 256"];

function renderHistogram(counts, label) {
  const maxCount = Math.max(...counts);
  const texts = counts.map((count, i) => `${label(i)}: ${formatCount(count, "case")}`);
  return h("div.histogram", {role: "img", "aria-label": texts.filter((_, i) => counts[i]).join("; ")},
    counts.map((count, i) => h("i", {title: texts[i], style: `height: ${count && 2 + 20 * Math.sqrt(count / maxCount)}px`})));
}

function renderAccuracyPage() {
  const results = filterResults().filter((result) => sum(result.accuracy.ulps) > 0)
    .sort((a, b) => b.accuracy.worst_share - a.accuracy.worst_share);
  const renderScaleHeader = (title, ...ticks) => [title, h("div.scale", ticks.map((tick) => h("span", tick)))];
  return renderCard("Accuracy",
    h("p.faint", "Each passed case counts once, by its element with the largest error. The fraction refers to the error that the tolerance allows " +
      "in addition to the output's rounding error. A sum with cancellation can have an error of many ULP and still be well within its tolerance."),
    renderTable("table.ruled", ["Operator", "Backend", renderScaleHeader("Error in ULP", "0", "2", "16", "> 256"), "Maximum",
      renderScaleHeader("Fraction of the tolerance", "0%", "50%", "100%"), "Maximum"],
    results.map(({op, backend, accuracy}) => renderRow(op, backend,
      renderHistogram(accuracy.ulps, (i) => `${ULP_BUCKETS[i]} ULP`), accuracy.worst_ulps.toPrecision(3),
      renderHistogram(accuracy.shares, (i) => `${10 * i}% to ${10 * i + 10}%`), `${Math.round(100 * accuracy.worst_share)}%`))));
}

function renderFeaturePairs({traits, pairs, holes}) {
  const symbols = {"#": ["passed", "✓"], "o": ["known", "○"], ".": ["", ""]};
  return [h("p", holes.join(" · ")), h("p.faint", "✓ compared together, ○ generated together but never compared"),
    renderTable("table.pairs", ["", ...traits], pairs.map((symbolRow, i) =>
      h("tr", h("th", traits[i]), [...symbolRow].map((letter) => h(`td.${symbols[letter][0]}`, symbols[letter][1])))))];
}

function renderCoveragePage() {
  const renderGaps = (coverage) => h("details", {toggle: ({target}) => target.children.length > 1 || target.append(...renderFeaturePairs(coverage))},
    h("summary", coverage.holes.length ? `${formatCount(coverage.holes.length, "gap")}: ${coverage.holes.slice(0, 5).join(" · ")}` : "No gaps"));
  return renderCard("Coverage",
    h("p.faint", "Pairs of dtype, layout, rank, edge case and attribute value. A gap is a feature or pair that was generated but never compared."),
    renderTable("table.ruled", ["Operator", "Backend", "Pairs compared", "Kernels", "Gaps"],
      filterResults().filter((result) => result.coverage.traits.length).map(({op, backend, coverage, kernels}) => {
        const symbolRow = coverage.pairs.join("").replaceAll(".", "");
        return renderRow(op, backend, `${Math.floor(100 * symbolRow.replaceAll("o", "").length / symbolRow.length)}%`,
          Object.keys(kernels).length, renderGaps(coverage));
      })));
}

function renderRulesPage() {
  const isCompleteScan = report.generated && !report.partial && report.shard[1] === 1;
  const renderWarning = (rule) => rule.warning && (isCompleteScan || rule.expired) ? h("span.tag.known", `▲ ${rule.warning}`) : "";
  return renderCard("Known-divergence rules",
    h("p.faint", "The rules that apply to this scan. An expired rule suppresses no failure, a stale rule matched only passing cases, " +
      "a broad rule matched mostly passing cases, and an unreached rule matched no case."),
    renderTable("table.ruled", ["Rule", "", "Failing", "Passing", "Reason and condition"],
      report.rules.filter((rule) => matchesFilters(filters.backend, rule.reason, rule.when, rule.warning)).map((rule) =>
        renderRow(rule.number, renderWarning(rule), formatNumber(rule.failing), formatNumber(rule.passing),
          [rule.reason, " ", rule.link && renderLink(rule.link), rule.expires && ` Expires after ${rule.expires}.`, h("div.mono.faint", rule.when)]))));
}

function renderScanPage() {
  const renderWaivers = (backend) => backend.waivers.length > 0 && renderTable("table.ruled", ["Waiver", "Cases", "Source and condition"],
    backend.waivers.map((waiver) => renderRow(waiver.name, formatNumber(sum(Object.values(waiver.cases))), [waiver.source, h("div.mono.faint", waiver.when)])));
  return [
    renderCard("This scan", renderFields([
      ["autoscan", report.autoscan], ["Seed", report.generated && report.seed],
      ["Cases", report.cases && `${formatNumber(report.cases)} per operator`], ["Where", report.where],
      ["Shard", report.shard[1] > 1 && report.shard.join("/")], ["Reference", report.reference ?? "built in"],
      ["Waivers", report.strict && "ignored (--strict)"], ["Support", report.probes && formatCount(report.probes, "probe")],
      ...report.tolerances.map((override) => ["Tolerance", `${override.scope}: ${override.tolerance}`]),
      ...report.left_out.map((item) => ["Skipped", `${item.name}: ${item.reason}`])])),
    ...report.backends.map((backend) => renderCard(backend.name, renderFields([["Device", backend.description], ["Version", backend.version]]), renderWaivers(backend))),
  ];
}
