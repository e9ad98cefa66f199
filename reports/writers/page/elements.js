// The DOM and formatting functions that all pages use. Report text is inserted only as text nodes,
// never as HTML.
const report = JSON.parse(document.getElementById("data").textContent);
const filters = {text: "", backend: "", kind: "", status: ""};

// Creates an element, as in h("td.failed", {title: "…"}, ...children). The name is hyperscript's.
function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const part of parts.flat(Infinity)) {
    if (part === null || part === undefined || part === false) continue;
    if (typeof part !== "object" || part instanceof Node) {
      element.append(part);
      continue;
    }
    for (const [name, value] of Object.entries(part)) {
      if (typeof value === "function") element.addEventListener(name, value);
      else element.setAttribute(name, value);
    }
  }
  return element;
}

const formatNumber = (n) => n.toLocaleString("en-US");
const formatCount = (n, noun) => `${formatNumber(n)} ${noun}${n === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const renderCard = (title, ...parts) => h("section.card", title && h("h2", title), parts);
const renderLink = (url) => /^https?:\/\//.test(url) ? h("a", {href: url, rel: "noreferrer"}, url) : url;
const getFindingHash = (finding) => `#finding/${encodeURIComponent(finding.id)}`;

function renderTable(selector, headers, rows) {
  return h(selector, headers && h("thead", h("tr", headers.map((header) => h("th", {scope: "col"}, header)))),
    h("tbody", rows));
}

const renderRow = (first, ...cells) => h("tr", h("th", {scope: "row"}, first), cells.map((cell) => h("td", cell)));
const renderFields = (pairs) => renderTable("table.facts", null, pairs.filter((pair) => pair[1]).map((pair) => renderRow(...pair)));

function fillSelect(select, defaultLabel, values, selected) {
  select.append(h("option", {value: ""}, defaultLabel), ...values.map((value) => h("option", {value}, value)));
  select.value = selected;
  return select;
}

// Each state has a symbol and a label, so that color is not the only indicator.
const STATES = {
  failed: ["✕", "failed"], known: ["▲", "known"], passed: ["✓", "passed"],
  unsupported: ["–", "unsupported"], untested: ["○", "not run"],
};

function getState(counts) {
  return ["failed", "known", "passed", "unsupported"].find((state) => counts?.[state]) ?? "untested";
}

function formatCell(counts) {
  const state = getState(counts);
  const [symbol, word] = STATES[state];
  if (state === "untested") return `${symbol} ${counts?.undecided ? "undecided" : word}`;
  return state === "unsupported" ? `${symbol} ${word}` : `${symbol} ${formatNumber(counts[state])} ${word}`;
}

function formatCounts(counts) {
  return ["passed", "failed", "known", "unsupported", "undecided", "skipped"]
    .filter((key) => counts?.[key]).map((key) => `${formatNumber(counts[key])} ${key}`).join(", ");
}

function matchesFilters(backend, ...texts) {
  const text = [backend, ...texts].join(" ").toLowerCase();
  return (!filters.backend || backend === filters.backend) &&
    filters.text.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

const findingsById = new Map(report.findings.map((finding) => [finding.id, finding]));
// Each group is a list of findings that probably have one cause. The most severe group is first.
const groups = report.groups.map((group) => group.findings.map((id) => findingsById.get(id)));
const listOperators = (group) => [...new Set([...group.map((finding) => finding.op), ...group.flatMap((finding) => finding.patterns ?? [])])];

// Returns the groups, each reduced to its findings that match the filters.
function filterGroups() {
  const matches = (finding) =>
    (!filters.kind || finding.kind === filters.kind) &&
    (!filters.status || finding.known === (filters.status === "known")) &&
    matchesFilters(finding.backend, finding.id, finding.description, finding.case, finding.kernel, finding.needs, finding.reason, finding.patterns);
  return groups.map((group) => group.filter(matches)).filter((group) => group.length > 0);
}

const filterResults = () => report.results.filter((result) => matchesFilters(result.backend, result.op));
const renderKindTag = (finding) => finding.known
  ? h("span.tag.known", `▲ known ${finding.kind}`) : h("span.tag.failed", `✕ ${finding.untriaged ? "not triaged" : finding.kind}`);
