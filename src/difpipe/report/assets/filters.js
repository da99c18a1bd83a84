// The filters: what each offers, and which rows it lets through.

const filters = document.getElementById("filters").elements;
const distinct = (key) => [...new Set(FLAGS.flatMap(key))];
const wholeVariable = (flag) => `${flag.variable}: every group`;
const groupName = (flag, side) => `${flag.variable}: ${flag[side]}`;
const hasMimic = FLAGS.some((flag) => flag.mimic_method);
const byOneMethod = (flag) => flag.lacking === "MH" || flag.lacking === "MIMIC";
const byName = (names, of) => names.map((name) => [name, name, (flag) => of(flag).includes(name)]);

function comparisonChoices() {
  const variables = groupBy([...COMPARISONS.values()], ([flag]) => flag.variable).values();
  const names = [...variables].flatMap((groups) => [
    ...(groups.length > 1 ? [wholeVariable(groups[0][0])] : []),
    ...groups.map(([flag]) => flag.comparison),
  ]);
  return byName(names, (flag) => [flag.comparison, wholeVariable(flag)]);
}

// Each filter's choices, as [value, text, test of a row].
const CHOICES = {
  test: byName([...TESTS.keys()], (flag) => [flag.test]),
  comparison: comparisonChoices(),
  verdict: [
    ["all", "All", () => true],
    ["review", "To review", toReview],
    ["unlisted", "Class B or C, not listed", (flag) => flag.unlisted],
    ...["inconclusive", "clear", "not_analysed"].map((name) => [name, VERDICTS[name], (flag) => flag.verdict === name]),
    ["one_method", "Analysed by one method only", byOneMethod],
  ],
  harder: [
    ...["focal", "reference"].map((side) => [side, `The ${side} group`, (flag) => flag.harder === side]),
    ["neither", "No one direction", (flag) => !flag.harder],
    ...byName(
      [...new Set([...COMPARISONS.values()].flatMap(([flag]) => [groupName(flag, "focal"), groupName(flag, "reference")]))],
      (flag) => (flag.harder ? [groupName(flag, flag.harder)] : []),
    ),
  ],
  class: [
    ...["C", "B or C", "B", "A"].map((name) => [name, name, (flag) => name.split(" ").includes(largerClass(flag)[0])]),
    ...(hasMimic ? ["C", "B or C"] : []).map((name) => [
      `${name} by MH`,
      `${name} by MH`,
      (flag) => name.split(" ").includes(flag.mh_class[0]),
    ]),
  ],
  role: Object.entries(ROLES).map(([role, text]) => [role, text, (flag) => flag.about.role === role]),
};
const TITLES = { test: "Test", comparison: "Comparison", verdict: "Verdict", harder: "Harder for", class: "Class", role: "Role", search: "Search" };

// An address may name a choice that this report lacks. It then matches nothing, and says so.
const choice = (name) => CHOICES[name].find(([value]) => value === view[name]);
const chosen = (name) => choice(name) ?? [view[name], view[name], () => false];
const unknownChoices = () =>
  Object.keys(CHOICES).filter((name) => view[name] && !choice(name)).map((name) => `This report has no ${name} “${view[name]}”.`);

function passes(names) {
  const tests = names.filter((name) => name in CHOICES && view[name] !== "").map((name) => chosen(name)[2]);
  const words = view.search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = (flag) => words.every((word) => flag.about.text.includes(word) || flag.text.includes(word));
  return (flag) => tests.every((test) => test(flag)) && found(flag);
}

// An explained row is no finding of its own. It goes under the row that explains it, unless another comparison is asked for.
const shownUnder = (flag) => echoesOf(flag).filter((echo) => !passes(FILTERS)(echo) && passes(["comparison"])(echo));
const inView = (flag) => passes(FILTERS)(flag) || (flag.parent && inView(flag.parent) && shownUnder(flag.parent).includes(flag));
const matching = () => ordered().filter(passes(FILTERS));
const isFiltered = () => FILTERS.some((name) => view[name].trim() !== DEFAULTS[name]);

// The filters in force, as [title, text].
const filtersInWords = () =>
  FILTERS.filter((name) => view[name].trim() !== "" && !(name === "verdict" && view.verdict === "all")).map((name) => [
    TITLES[name],
    name === "search" ? `“${view.search.trim()}”` : chosen(name)[1],
  ]);

function drawFilters() {
  for (const name of FILTERS) if (filters[name].value !== view[name]) filters[name].value = view[name];
  document.getElementById("reset").hidden = !isFiltered();
}

for (const [name, choices] of Object.entries(CHOICES)) {
  setOptions(filters[name], name === "verdict" ? choices : [["", "All"], ...choices]);
}
filters.role.closest("label").hidden = distinct((flag) => flag.about.role).length < 2;

// Typing makes one step of the history, and not one for each letter.
document.getElementById("filters").addEventListener("input", ({ target: { name, value } }) => {
  const typing = name === "search" && view.search !== "" && view.at === "";
  go({ ...only(["rows", "cards"], DEFAULTS), [name]: value }, typing ? "replaceState" : "pushState");
});
document.getElementById("reset").addEventListener("click", () => {
  go(UNFILTERED);
  filters.comparison.focus();
});
