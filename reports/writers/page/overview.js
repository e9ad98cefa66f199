// The overview page: the verdict, the findings, and the matrix of operators by backend.
const LAYOUTS = ["row-major", "channels-last", "permuted", "blocked", "gapped", "image2d", "any", "zero-strides"];

function renderVerdict() {
  const state = {0: "passed", 1: "failed"}[report.status] ?? "known";
  const warningCount = report.notes.length;
  return h(`section.verdict.${state}`, {role: "status"},
    h("h1", `${STATES[state][0]} ${report.verdict}`),
    h("p", `${report.totals}. `, warningCount > 0 && h("a", {href: "#rules"}, `${formatCount(warningCount, "warning")} about known-divergence rules`)),
    report.gate_failures.map((line) => h("p", `▲ ${line}`)),
    report.warnings.map((line) => h("p", `Warning: ${line}`)),
    report.losses.map((line) => h("p", `✕ Lost support: ${line}`)));
}

function renderGroupEntry(group) {
  const [first] = group;
  return h("li", h("a", {href: getFindingHash(first)},
    h("span.count.faint", group.length > 1 && `${formatCount(group.length, "finding")}, `, formatCount(sum(group.map((finding) => finding.count)), "case")),
    renderKindTag(first), " ", h("strong", listOperators(group).join(", ")), " on ", first.backend,
    h("span.mono", first.known ? first.reason : first.untriaged ? first.description : first.message), h("span.mono", first.case)));
}

function renderFindingList() {
  const list = h("ul.findings");
  const updateList = () => {
    list.replaceChildren(...filterGroups().map(renderGroupEntry));
    if (list.children.length === 0) list.append(h("li.faint", h("p", report.findings.length ? "No finding matches." : "No findings.")));
  };
  const renderSelect = (name, defaultLabel, values) => fillSelect(
    h("select", {id: name, "aria-label": name, change: (event) => { filters[name] = event.target.value; updateList(); }}),
    defaultLabel, values, filters[name]);
  updateList();
  return renderCard(null, h("div.bar", h("h2", "Findings ", h("span.faint", "most severe first")),
    renderSelect("status", "New and known", ["new", "known"]),
    renderSelect("kind", "All kinds", [...new Set(report.findings.map((finding) => finding.kind))])), list);
}

function renderBreakdown(result) {
  const cells = Object.entries(result.cells);
  const layouts = LAYOUTS.filter((layout) => cells.some(([, countsByLayout]) => countsByLayout[layout]));
  const renderTopCounts = (counts) => Object.entries(counts).sort((a, b) => b[1] - a[1]).slice(0, 8)
    .map(([name, count]) => h("div", name, h("span.faint", ` ${formatNumber(count)}`)));
  const findings = report.findings.filter((finding) => listOperators([finding]).includes(result.op) && finding.backend === result.backend);
  return [
    h("h3", `${result.op} on ${result.backend} `, h("span.faint", formatCounts(result))),
    cells.length > 0 && renderTable("table.matrix", ["", ...layouts], cells.map(([dtype, countsByLayout]) => renderRow(dtype,
      ...layouts.map((layout) => h(`span.cell.${getState(countsByLayout[layout])}`, {title: formatCounts(countsByLayout[layout])}, formatCell(countsByLayout[layout])))))),
    renderFields([
      ["Findings", findings.length && findings.map((finding) => h("div", h("a", {href: getFindingHash(finding)}, finding.id)))],
      ["Accepts", result.accepts === "false" ? "no case of this operator" : result.accepts],
      ["Kernels", Object.keys(result.kernels).length && renderTopCounts(result.kernels)],
      ["Unsupported reasons", Object.keys(result.refusals).length && renderTopCounts(result.refusals)]]),
  ];
}

function toggleBreakdown(button, result) {
  const line = button.closest("tr");
  const wasOpen = button.getAttribute("aria-expanded") === "true";
  if (line.nextSibling?.className === "expanded") line.nextSibling.remove();
  for (const other of line.querySelectorAll("button")) other.setAttribute("aria-expanded", other === button && !wasOpen);
  if (!wasOpen) line.after(h("tr.expanded", h("td", {colspan: line.children.length}, renderBreakdown(result))));
}

function renderMatrix() {
  const backends = report.backends.map((backend) => backend.name).filter((name) => !filters.backend || name === filters.backend);
  const rows = new Map();
  for (const result of filterResults()) rows.set(result.op, (rows.get(result.op) ?? new Map()).set(result.backend, result));
  const getSeverityRank = ([, results]) => Math.min(...[...results.values()].map((result) => Object.keys(STATES).indexOf(getState(result))));
  const renderCell = (result) => result
    ? h(`button.cell.${getState(result)}`, {title: formatCounts(result), "aria-expanded": false, click: (event) => toggleBreakdown(event.currentTarget, result)}, formatCell(result))
    : h("span.cell.untested", formatCell());
  return renderCard(["Operators by backend ", h("span.faint", "select a cell for its counts by dtype and layout")],
    renderTable("table.matrix", ["Operator", ...backends], [...rows].sort((a, b) => getSeverityRank(a) - getSeverityRank(b))
      .map(([op, results]) => renderRow(op, ...backends.map((name) => renderCell(results.get(name)))))));
}

const renderOverviewPage = () => [renderVerdict(), h("div.columns", report.findings.length > 0 && renderFindingList(), renderMatrix())];
