// Routing, and the controls that all pages share.
const PAGES = new Map([
  report.speed && ["speed", ["Speed", renderSpeedPage]],
  ["overview", ["Overview", renderOverviewPage]],
  ["accuracy", ["Accuracy", renderAccuracyPage]],
  ["coverage", ["Coverage", renderCoveragePage]],
  report.rules.length > 0 && ["rules", ["Rules", renderRulesPage]],
  ["scan", ["Scan", renderScanPage]],
].filter(Boolean));
const main = document.querySelector("main");
const search = document.getElementById("search");
const getOpenFinding = () => report.findings.find((finding) => getFindingHash(finding) === location.hash);

function renderCurrentPage() {
  const name = location.hash.slice(1);
  const page = PAGES.has(name) ? name : name.startsWith("finding/") ? "" : PAGES.keys().next().value;
  document.querySelector("nav").replaceChildren(...[...PAGES].map(([key, [title]]) =>
    h("a", {href: `#${key}`}, key === page && {"aria-current": "page"}, title)));
  main.replaceChildren(...[page ? PAGES.get(page)[1]() : renderFindingPage(getOpenFinding()?.id ?? name.slice(8))].flat());
}

function moveSelection(offset) {
  const finding = getOpenFinding();
  if (finding) {
    const shownGroups = filterGroups();
    const next = shownGroups[shownGroups.findIndex((group) => group.includes(finding)) + offset];
    if (next) location.hash = getFindingHash(next[0]);
    return;
  }
  const links = [...main.querySelectorAll(".findings a")];
  links[Math.max(links.indexOf(document.activeElement) + offset, 0)]?.focus();
}

function makeFilterHandler(name) {
  return ({target}) => {
    filters[name] = target.value;
    if (getOpenFinding()) history.pushState(null, "", "#overview");
    renderCurrentPage();
  };
}

const toggleTheme = () => document.documentElement.classList.toggle("dark");
const KEYS = {
  "/": () => search.focus(), "j": () => moveSelection(1), "k": () => moveSelection(-1), "t": toggleTheme,
  "Escape": () => { location.hash = "#overview"; },
};

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target === search)) main.focus({preventScroll: true});
  } else if (KEYS[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    KEYS[event.key]();
  }
});
addEventListener("hashchange", ({oldURL}) => {
  renderCurrentPage();
  scrollTo(0, 0);
  // After a return from a finding, focus its link so that keyboard navigation continues from there.
  ([...main.querySelectorAll(".findings a")].find((anchor) => anchor.href === oldURL) ?? main).focus({preventScroll: !oldURL.includes("#finding/")});
});
search.addEventListener("input", makeFilterHandler("text"));
fillSelect(document.getElementById("backend"), "All backends", report.backends.map((backend) => backend.name), "")
  .addEventListener("change", makeFilterHandler("backend"));
document.getElementById("theme").addEventListener("click", toggleTheme);
if (matchMedia("(prefers-color-scheme: dark)").matches) toggleTheme();
document.title = `${report.verdict} · autoscan`;
renderCurrentPage();
