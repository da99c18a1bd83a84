// The address holds the view, so that Back, reload and a copied link all show the same thing.
// It uses names and no row numbers, which a rerun would change.

const FILTERS = ["test", "comparison", "verdict", "harder", "class", "role", "search"];
const DEFAULTS = {
  ...Object.fromEntries([...FILTERS, "sort", "reverse", "map", "plot", "at"].map((name) => [name, ""])),
  verdict: FLAGS.some(toReview) ? "review" : "all",
  rows: 25,
  cards: 8,
};
const view = { ...DEFAULTS };
const only = (names, source) => Object.fromEntries(names.map((name) => [name, source[name]]));
const UNFILTERED = only([...FILTERS, "rows", "cards"], DEFAULTS);

function address(state) {
  const changed = Object.keys(DEFAULTS).filter((name) => `${state[name]}` !== `${DEFAULTS[name]}`);
  return `#${new URLSearchParams(only(changed, state))}`;
}

// What a fragment asks for. A bare one, such as #methods, is a place.
function asked(fragment) {
  const given = fragment.includes("=") ? [...new URLSearchParams(fragment.slice(1))] : [["at", fragment.slice(1)]];
  return Object.fromEntries(given.filter(([name]) => Object.hasOwn(DEFAULTS, name)));
}

// Each entry of the history holds its scrolling, which Firefox would otherwise lose on a reload.
const keepScrolling = () => history.replaceState({ top: scrollY }, "");

function go(changes, how = "pushState") {
  if (how === "pushState") keepScrolling();
  Object.assign(view, { at: "" }, changes);
  history[how](null, "", address(view));
  draw();
  goToPlace();
  keepScrolling();
}

function readAddress() {
  const left = history.state;
  Object.assign(view, DEFAULTS, asked(location.hash));
  for (const name of ["rows", "cards"]) view[name] = Math.max(+view[name] || 0, DEFAULTS[name]);
  if (!left) return go(reaching(view.at), "replaceState");
  draw();
  scrollTo(left);
}

// The changes that bring a place into view. A finding may be one that the filters hide.
function reaching(at) {
  const flag = flagAt(at);
  if (!flag || (flag.card && inView(flag))) return { at };
  if (flag.card) return { ...UNFILTERED, verdict: toReview(flag) || flag.parent ? "review" : "all", at };
  return inView(flag) && matching().indexOf(flag) < view.rows
    ? { at }
    : { ...UNFILTERED, verdict: "all", test: TESTS.size > 1 ? flag.test : "", comparison: flag.comparison, search: flag.item, at };
}

function goToPlace() {
  const flag = flagAt(view.at);
  const target = document.getElementById(flag ? `${flag.card ? "row" : "line"}-${flag.row}` : view.at);
  if (!target) return;
  if (target.matches("details")) target.open = true;
  if (flag && !flag.card) target.querySelector("details").open = true;
  (target.matches(".card-head + .finding") ? target.parentNode : target).scrollIntoView();
  focusOn(target);
}

// A link to a place keeps the filters. A link that names filters replaces them.
function follow(event) {
  const fragment = event.target.closest("a")?.getAttribute("href");
  if (!fragment?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const wanted = asked(fragment);
  go(FILTERS.some((name) => name in wanted) ? { ...UNFILTERED, ...wanted } : reaching(wanted.at ?? ""));
}
