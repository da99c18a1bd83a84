// The item table. Only a page of its rows is in the document.

const itemTable = document.getElementById("item-table");
const collator = new Intl.Collator("en", { numeric: true });

// How far an effect is towards class C, which puts binary and polytomous items on one scale.
const reach = (flag, effect) => (effect === null ? null : effect / flag.limits.large[flag.scale]);
const unit = (flag) => (flag.scale === "smd" ? " SD" : "");

function expectedCell(flag) {
  if (flag.expected_effect === null) return "–";
  const range = `${signed(flag.expected_low)} to ${signed(flag.expected_high)}`;
  return [signed(flag.expected_effect) + unit(flag), html("span", { class: "hint" }, range)];
}

function effectCell(flag, name, effect, margin) {
  if (effect === null) return badge(name);
  return [badge(name), signed(effect), margin && html("span", { class: "hint" }, `± ${plain(margin)}${unit(flag)}`)];
}

function remarks(flag) {
  return [
    flag.nonuniform && "Depends on ability",
    flag.parent && `Echoes ${flag.parent.variable}`,
    byOneMethod(flag) && `No ${flag.lacking} result`,
    flag.card && warningsOn(flag).length > 0 && "See the warning",
    flag.about.role === "field_test" && ROLES.field_test,
    ...flag.about.labels.slice(0, 2).map(([, value]) => (value.length > 60 ? `${value.slice(0, 59)}…` : value)),
  ].filter(Boolean).join(" · ");
}

// A row with a card gives its reasons there.
const reason = (flag) =>
  !flag.card && html("details", { class: "reason" }, html("summary", {}, "Why"), flag.explanation);

const pooledOf = (flag) => details("pooled", flag).find((row) => row.listed) ?? details("pooled", flag)[0];
const pastText = (row) => `${row.cycle}: ${row.mh_class} ${signed(row.mh_effect)}${row.decision && `, ${row.decision}`}`;
const decisionOf = (flag) => details("decisions", flag)[0]?.decision ?? "";
const methodColumn = ([name, title]) => ({
  title,
  kind: "effect",
  show: (flag) => effectCell(flag, flag[`${name}_class`], flag[`${name}_effect`], flag[`${name}_margin`]),
  key: (flag) => reach(flag, flag[`${name}_effect`]),
  when: name === "mh" || FLAGS.some((flag) => flag.mimic_method),
});
const COLUMNS = [
  { title: "Item", key: (flag) => flag.item, show: (flag) => linked(flag, flag.item) },
  { title: "Test", key: (flag) => flag.test, when: TESTS.size > 1 },
  { title: "Comparison", key: (flag) => flag.comparison },
  { title: "Verdict", key: verdictName },
  { title: "Is it real?", key: (flag) => flag.probability, show: (flag) => [flag.sure, html("span", { class: "hint" }, flag.percent)], kind: "sure" },
  { title: "Favours", key: (flag) => (flag.harder ? flag.favours : "") },
  { title: "Expected effect", kind: "effect", key: (flag) => reach(flag, flag.expected_effect), show: expectedCell },
  {
    title: "In points",
    kind: "number",
    key: (flag) => flag.expected_score_difference,
    show: (flag) => signed(flag.expected_score_difference),
  },
  ...Object.entries(METHODS).map(methodColumn),
  { title: "Focal people", kind: "number", key: (flag) => flag.n_focal, show: (flag) => people(flag.n_focal) },
  { title: "Anchor rank", kind: "number screen", key: (flag) => flag.rank, when: "rank" in DATA.flags },
  {
    title: "Earlier cycles (MH)",
    kind: "past",
    key: (flag) => details("past", flag).map(pastText).join("; "),
    when: DATA.past.row.length > 0,
  },
  {
    title: "Pooled",
    kind: "effect",
    key: (flag) => reach(flag, pooledOf(flag)?.effect ?? null),
    show: (flag, row = pooledOf(flag)) => row && [effectCell(flag, row.dif_class, row.effect), row.method !== "mh" && " MIMIC"],
    when: DATA.pooled.row.length > 0,
  },
  { title: "Decision", key: decisionOf, when: DATA.decisions.row.length > 0 },
  { title: "Remarks", kind: "why", key: remarks, show: (flag) => [remarks(flag), reason(flag)] },
].filter((column) => column.when ?? true);

// Distinct values are compared once each, and rows with no value go last in both directions.
function sorted(key, direction) {
  const keys = FLAGS.map(key);
  const values = [...new Set(keys)].filter((value) => value !== null && value !== "");
  values.sort((a, b) => direction * (typeof a === "string" ? collator.compare(a, b) : a - b));
  const places = new Map(values.map((value, place) => [value, place]));
  const place = keys.map((value) => places.get(value) ?? values.length);
  return [...FLAGS].sort((a, b) => place[a.row] - place[b.row]);
}

const orders = new Map();
function ordered() {
  const column = COLUMNS.find(({ title }) => title === view.sort);
  const name = `${view.sort} ${view.reverse}`;
  if (!orders.has(name)) orders.set(name, column ? sorted(column.key, view.reverse ? -1 : 1) : FLAGS);
  return orders.get(name);
}

function offerMore(id, left, noun) {
  Object.assign(document.getElementById(id), { hidden: left <= 0, textContent: `Show more ${noun} (${count(left)} left)` });
}

function listInWords(flags) {
  const items = plural(new Set(flags.map((flag) => flag.about)).size, "item");
  const listed = flags.filter((flag) => flag.verdict === "review");
  const real = listed.reduce((sum, flag) => sum + flag.probability, 0).toFixed(1);
  const expected = listed.length === flags.length ? "Of these" : `Of the ${count(listed.length)} to review`;
  return (
    `${plural(flags.length, view.verdict === "review" ? "finding" : "row")}, on ${items}.` +
    (listed.length > 1 ? ` ${expected}, about ${real} are expected to be real.` : "")
  );
}

// An `extra` row is one that the filters would not show by itself.
function line(flag, under = false, extra = false) {
  const cell = ({ kind, show, key }) => html("td", { class: kind }, (show ?? key)(flag));
  return html("tr", { id: `line-${flag.row}`, class: under && (extra ? "under extra" : "under") }, COLUMNS.map(cell));
}

// Paper is narrow, so it does without a column that the packet's title gives, or that is empty.
function markIdleColumns(flags) {
  const given = { Test: view.test, Comparison: COMPARISONS.has(view.comparison), Verdict: view.verdict in VERDICTS };
  COLUMNS.forEach(({ title, key }, k) => {
    if (given[title] || flags.every((flag) => key(flag) === "")) {
      for (const row of itemTable.rows) row.cells[k].classList.add("idle");
    } else itemTable.tHead.rows[0].cells[k].classList.remove("idle");
  });
}

function drawRows(flags, most) {
  const together = view.sort ? () => false : passes(FILTERS); // Sorting puts each row in its own place.
  const leading = flags.filter((flag) => !(flag.parent && together(flag.parent)));
  const lines = leading.slice(0, most).flatMap((flag) => [
    line(flag),
    ...echoesOf(flag).filter(together).map((echo) => line(echo, true)),
    ...shownUnder(flag).map((echo) => line(echo, true, true)),
  ]);
  itemTable.tBodies[0].replaceChildren();
  fill(itemTable.tBodies[0], {}, lines);
  COLUMNS.forEach(({ title }, k) => {
    itemTable.tHead.rows[0].cells[k].ariaSort = title !== view.sort ? null : view.reverse ? "descending" : "ascending";
  });
  document.getElementById("shown").textContent = [listInWords(flags), ...unknownChoices()].join(" ");
  offerMore("more-rows", leading.length - most, "rows");
}

itemTable.tHead.append(
  html("tr", {}, COLUMNS.map(({ title, kind }) => {
    const button = html("button", { type: "button", class: "screen" }, title);
    const cell = html("th", { class: kind, scope: "col" }, button, html("span", { class: "paper" }, title));
    cell.addEventListener("click", () => go({ sort: title, reverse: view.sort === title && !view.reverse ? "yes" : "" }));
    return cell;
  })),
);
