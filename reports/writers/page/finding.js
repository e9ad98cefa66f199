// The page of one finding.
function getCoordinates(shape, index) {
  return shape.map((size, axis) => Math.floor(index / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % size);
}

// Renders a table whose rows follow the last axis if that axis is short. Each row starts with the
// coordinates of its first element.
function renderTensor(tensor, highlightedIndices = [], highlightClass = "") {
  const values = tensor.data ? tensor.data.split(" ") : [];
  const size = tensor.shape.reduce((a, b) => a * b, 1);
  const lastDimension = tensor.shape.findLast((length) => length > 1) ?? 1;
  const width = lastDimension <= 9 && tensor.from % lastDimension === 0 ? lastDimension : 8;
  const rows = [];
  for (let rowStart = 0; rowStart < values.length; rowStart += width) {
    rows.push(h("tr", h("th", `[${getCoordinates(tensor.shape, tensor.from + rowStart)}]`),
      values.slice(rowStart, rowStart + width).map((value, i) => h(`td.${highlightedIndices.includes(rowStart + i) ? highlightClass : ""}`, value))));
  }
  return h("div.tensor", h("h3", tensor.name, h("span.faint", ` ${tensor.dtype}[${tensor.shape}]`)),
    size === 0 ? h("span.faint", "no elements") : renderTable("table.mono", null, rows),
    values.length < size && h("span.faint", `${values.length} of ${formatNumber(size)} elements`));
}

function renderHeatGrid(rows, label) {
  const grid = h("div.heat", {role: "img", "aria-label": label}, rows.map((digits) => [...digits].map((level) =>
    level === "0" ? h("i") : h("i.hot", {style: `opacity: ${0.3 + level * 0.7 / 9}`}))));
  grid.style.gridTemplateColumns = `repeat(${rows[0].length}, minmax(0, 26px))`;
  return grid;
}

function renderHeatMap(title, map) {
  if (!map?.wrong) return null;
  const size = map.shape.reduce((a, b) => a * b, 1);
  const text = `${formatNumber(map.wrong)} of ${formatCount(size, "element")} of ${map.output}[${map.shape}]`;
  return renderCard([title, h("span.faint", ` ${text}`)], renderHeatGrid(map.rows, text),
    h("p.faint", "Columns are the last axis, and rows are the other axes. A more intense cell has more mismatches."),
    map.shape.length > 1 && renderTable("table.axis-maps", null, map.axes.map((digits, axis) =>
      renderRow([`axis ${axis}`, h("span.faint", ` of ${map.shape[axis]}`)], renderHeatGrid([digits], `Mismatches along axis ${axis}`)))));
}

function renderCommand(text) {
  const commandElement = h("pre", text);
  const copyCommand = (event) => {
    getSelection().selectAllChildren(commandElement);
    // Unlike navigator.clipboard, execCommand also works on a page that is served without TLS.
    event.target.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  return h("div.command", commandElement, h("button", {click: copyCommand}, "Copy"));
}

const renderCode = (text) => text && h("code", text);
const renderCondition = (finding) => finding.needs && [renderCode(finding.needs), h("div.faint", finding.validation)];

function renderOtherGroupMembers(finding) {
  const others = groups.find((group) => group.includes(finding)).filter((other) => other !== finding);
  return others.length > 0 && renderCard(finding.known ? "Other findings of this rule" : "Probably the same cause",
    renderTable("table.ruled.members", ["Finding", "Cases", "Condition", "Replay"], others.map((other) =>
      renderRow(h("a.mono", {href: getFindingHash(other)}, other.id), formatNumber(other.count), renderCondition(other), renderCommand(other.replay)))));
}

function renderFindingPage(id) {
  const finding = findingsById.get(id);
  if (!finding) return renderCard("No such finding", h("p", `This report has no finding ${id}.`));
  const {evidence} = finding;
  return [
    h("div.bar", h("a", {href: "#overview"}, "← All findings"), h("span.grow"), renderKindTag(finding),
      h("a.mono", {id: "permalink", href: getFindingHash(finding)}, finding.id)),
    h("h1", finding.description),
    renderCard(null, renderFields([
      ["Known", finding.known && [finding.reason, " ", finding.link && renderLink(finding.link)]],
      ["Shrunk case", renderCode(finding.case)],
      ["Condition", renderCondition(finding)],
      ["Nearest passing case", renderCode(finding.nearest_pass)],
      [finding.untriaged ? "Examples" : "Variants", finding.variants.length > 0 && finding.variants.map((variant) => h("div", renderCode(variant)))],
      ["Unfused", finding.unfused],
      ["Failing node", renderCode(finding.failing_node)],
      ["Patterns", finding.patterns?.join(", ")],
      ["Kernel", renderCode(finding.kernel)],
      ["Failures", formatCount(finding.count, "case")],
      ["Other backends", Object.entries(finding.others).map((pair) => pair.join(" ")).join(", ")]])),
    renderCard("Values", h("div.tensors", finding.inputs.map((input) => renderTensor(input)),
      evidence && h("div.tensors", renderTensor(evidence.expected, evidence.wrong, "expected"), renderTensor(evidence.actual, evidence.wrong, "failed")))),
    (evidence?.map.wrong > 0 || finding.first_map) && h("div.columns",
      renderHeatMap("Mismatches in the shrunk case", evidence?.map), renderHeatMap("Mismatches in the first failing case", finding.first_map)),
    finding.message.includes("\n") && renderCard(finding.kind === "build-error" ? "Build log" : "Message", h("pre", finding.message)),
    finding.log && renderCard("Worker output", h("pre", finding.log)),
    renderCard("Commands", renderFields([["Replay", renderCommand(finding.replay)], ["Export", renderCommand(finding.export)],
      ["Accept", !finding.known && renderCommand(finding.accept)]])),
    renderOtherGroupMembers(finding),
  ].filter(Boolean);
}
