// The map of items by comparisons, and the effect plots, for one test.

const PRINT_WIDTH = 680;
const MAP_CELL = 28;
const PLOT_ITEM = 13;
const SIGNS = { inconclusive: ["?", "unsure"], not_analysed: ["×", "unsure"], clear: ["·", "quiet"] };
const testChoice = document.getElementById("picture-test").elements.test;
const comparisonChoice = document.getElementById("picture-comparison").elements.comparison;

// The pictures follow the filters until the reader chooses otherwise.
const chosenTest = () => TESTS.get(view.map) ?? TESTS.get(view.test) ?? TESTS.values().next().value;
const comparisonsOf = (flags) => {
  const present = new Set(flags.map((flag) => flag.comparison));
  return [...COMPARISONS.keys()].filter((name) => present.has(name));
};
const itemsOf = (flags) => [...ITEMS.values()].filter((item) => item.test === flags[0].test);

// The fewest blocks of about equal length that hold at most `most` entries each.
function inBlocks(list, most) {
  const number = Math.ceil(list.length / Math.max(1, Math.floor(most)));
  const length = Math.ceil(list.length / number);
  return Array.from({ length: Math.ceil(list.length / length) }, (_, k) => list.slice(k * length, (k + 1) * length));
}

function mapCell(flag) {
  if (!flag) return html("td");
  const largest = isFlag(largerClass(flag)) ? largerClass(flag) : "R";
  const [text, kind] = flag.unlisted ? [largest[0].toLowerCase(), "unsure"] : (SIGNS[flag.verdict] ?? [largest, `size-${largest[0]}`]);
  const name = `${flag.item}, ${flag.comparison}: ${verdictName(flag)}`;
  const link = html("a", { href: linkTo(flag), "aria-label": name, tabindex: flag.card ? null : -1 }, text);
  return html("td", { class: kind, title: name }, link);
}

// The items run across in as many blocks as the page's width needs.
function drawMap(width) {
  const flags = chosenTest();
  const items = itemsOf(flags);
  const comparisons = comparisonsOf(flags).map((name) => COMPARISONS.get(name)[0]);
  const side = Math.min(210, Math.round(width / 3));
  const blocks = inBlocks(items, (width - side) / MAP_CELL).map((block) => {
    const row = (first) =>
      html(
        "tr",
        {},
        html("th", { scope: "row", title: first.comparison }, `${first.variable}: ${first.focal}`),
        block.map((item) => mapCell(item.flags.find((flag) => flag.comparison === first.comparison))),
      );
    const names = block.map((item) => html("th", { scope: "col", title: item.item }, html("span", {}, item.item)));
    const head = html("thead", {}, html("tr", {}, html("th", { style: `width:${side}px` }), names));
    return html("table", { style: `width:${side + MAP_CELL * block.length}px` }, head, html("tbody", {}, comparisons.map(row)));
  });
  document.getElementById("map-title").textContent = `Items by comparison${TESTS.size > 1 ? `, ${flags[0].test}` : ""}`;
  document.getElementById("map").replaceChildren(...blocks);
}

function effectPlot(flags, width, reach) {
  const { scale, limits, item_type: kind } = flags[0];
  const [moderate, large] = [limits.moderate[scale], limits.large[scale]];
  const methods = Object.entries(METHODS).filter(([name]) => flags.some((flag) => flag[`${name}_effect`] !== null));
  const series = methods.map(([name, title], style) => {
    const effects = flags.map((flag) => flag[`${name}_effect`]);
    const end = (side) => flags.map((flag, k) => flag[`${name}_margin`] && effects[k] + side * flag[`${name}_margin`]);
    return {
      name: title,
      x: flags.map((_, k) => k + 1 + 0.3 * (style - (methods.length - 1) / 2)),
      y: effects,
      low: end(-1),
      high: end(1),
      line: "none",
      hollow: style > 0,
      titles: flags.map((flag, k) => `${flag.item}: ${title} ${signed(effects[k])} ${flag[`${name}_class`]}`),
      links: flags.map((flag) => linkTo(flag)),
    };
  });
  const names = flags.map(({ item }) => (item.length > 16 ? `${item.slice(0, 15)}…` : item));
  const upright = 7.5 * Math.max(...names.map((name) => name.length)) - 7;
  return chart({
    title: `${flags[0].comparison}, ${kind} items`,
    width: Math.min(width, Math.max(320, 72 + 32 * flags.length)),
    height: 260 + upright,
    x: { domain: [0.3, flags.length + 0.7], ticks: flags.map((_, k) => k + 1), tickLabels: names, upright },
    y: { label: scale === "delta" ? "ETS delta" : "Difference in item SDs", domain: [-reach, reach] },
    rules: [-1, 1].flatMap((side) => [
      { y: side * moderate, label: "B", line: "dashed", nudge: -2 * side },
      { y: side * large, label: "C", line: "solid", nudge: 2 * side },
    ]),
    series,
  });
}

// One comparison's items of one type, on as many charts as it takes to name each item. They share one axis.
function effectPlots(flags, width) {
  const large = flags[0].limits.large[flags[0].scale];
  const ends = flags.flatMap((flag) => [Math.abs(flag.mh_effect) + flag.mh_margin, Math.abs(flag.mimic_effect) + flag.mimic_margin]);
  const reach = Math.min(3.5 * large, 1.05 * Math.max(1.3 * large, ...ends));
  return inBlocks(flags, (width - 72) / PLOT_ITEM).map((block) => effectPlot(block, width, reach));
}

function drawPlots(width, comparisons) {
  const flags = groupBy(itemsOf(chosenTest()).flatMap((item) => item.flags), (flag) => flag.comparison);
  const groups = comparisons.flatMap((name) => [...groupBy(flags.get(name), (flag) => flag.scale).values()]);
  document.getElementById("plots").replaceChildren(...groups.flatMap((group) => effectPlots(group, width)));
}

let drawnPictures = "";

function drawPictures(printing = false) {
  const width = printing ? PRINT_WIDTH : document.getElementById("pictures").clientWidth;
  const [{ test }] = chosenTest();
  const comparisons = comparisonsOf(chosenTest());
  const comparison = [view.plot, view.comparison].find((name) => comparisons.includes(name)) ?? comparisons[0];
  const wanted = [width, printing, test, comparison].join("\0");
  if (wanted === drawnPictures || !width) return;
  drawnPictures = wanted;
  setOptions(comparisonChoice, comparisons.map((name) => [name, name]));
  [testChoice.value, comparisonChoice.value] = [test, comparison];
  drawMap(width);
  drawPlots(width, printing ? comparisons : [comparison]);
}

setOptions(testChoice, [...TESTS.keys()].map((name) => [name, name]));
testChoice.addEventListener("change", () => go({ map: testChoice.value }));
comparisonChoice.addEventListener("change", () => go({ plot: comparisonChoice.value }));
