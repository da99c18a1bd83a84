// The report's data as records, and the words and figures that several sections share.

const DATA = JSON.parse(document.getElementById("data").textContent);
const RULES = new Map(DATA.tests);

const decode = (column) => (column.codes ? column.codes.map((code) => column.values[code]) : column);

function records(table) {
  const columns = Object.entries(table).map(([name, column]) => [name, decode(column)]);
  return columns[0][1].map((_, k) => {
    const record = {};
    for (const [name, values] of columns) record[name] = values[k];
    return record;
  });
}

function groupBy(list, key) {
  const groups = new Map();
  for (const entry of list) {
    const name = key(entry);
    if (groups.has(name)) groups.get(name).push(entry);
    else groups.set(name, [entry]);
  }
  return groups;
}

// A flag's rows in one of the tables of details, which are only unpacked when first needed.
const unpacked = {};
function details(name, flag) {
  unpacked[name] ??= groupBy(records(DATA[name]), (record) => record.row);
  return unpacked[name].get(flag.row) ?? [];
}

const LABELS = DATA.labels.map(([name, column]) => [name, decode(column)]);
const ITEMS = new Map(
  records(DATA.items).map((item, k) => {
    const labels = LABELS.map(([name, values]) => [name, values[k]]).filter(([, value]) => value);
    const text = [item.item, ...labels.map(([, value]) => value)].join("\n").toLowerCase();
    return [`${item.test}\0${item.item}`, { ...item, labels, text, flags: [] }];
  }),
);
const FLAGS = records(DATA.flags);
FLAGS.forEach((flag, row) => {
  flag.row = row;
  flag.comparison = `${flag.variable}: ${flag.focal} vs ${flag.reference}`;
  flag.text = `${flag.test}\n${flag.comparison}`.toLowerCase();
  flag.parent = FLAGS[flag.parent];
  flag.limits = RULES.get(flag.test);
  flag.about = ITEMS.get(`${flag.test}\0${flag.item}`);
  flag.about.flags.push(flag);
});
const TESTS = groupBy(FLAGS, (flag) => flag.test);
const COMPARISONS = new Map(DATA.comparisons.map((name) => [name, []]));
for (const flag of FLAGS) COMPARISONS.get(flag.comparison).push(flag);

const VERDICTS = { review: "Review", inconclusive: "Inconclusive", not_analysed: "Not analysed", clear: "Clear" };
const METHODS = { mh: "MH", mimic: "MIMIC" };
const ROLES = { operational: "Operational", field_test: "Field test" };

const toReview = (flag) => flag.verdict === "review" || flag.by_pooling;
const echoesOf = (flag) => flag.about.flags.filter((other) => other.parent === flag);
const largerClass = (flag) =>
  ["C", "B", "A"].map((size) => [flag.mh_class, flag.mimic_class].find((name) => name[0] === size)).find(Boolean) ?? "";

// A row's place in the address, as `words.place` writes it.
const placeOf = (flag) => [flag.test, flag.item, flag.variable, flag.focal].join("/");
const flagAt = (place) => (place.includes("/") ? FLAGS.find((flag) => placeOf(flag) === place) : undefined);
const linkTo = (flag) => `#${new URLSearchParams({ at: placeOf(flag) })}`;

const warningsOn = (flag) => details("warnings", flag).map(({ message }) => message);
const warningLine = (message) => html("p", { class: "alert" }, html("b", {}, "Warning "), message);

const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const people = (number) => (number === null ? "withheld" : count(number));
const plain = (value) => (value === null ? "–" : value.toFixed(2));
const probability = (p) => (p === null ? "–" : p < 0.001 ? "<.001" : p.toFixed(3).replace(/^0/, ""));
const isFlag = (name) => /^[BC]/.test(name);
const verdictName = (flag) => VERDICTS[flag.verdict] + (flag.by_pooling ? "; listed when pooled" : "");

function signed(value) {
  if (value === null) return "–";
  const size = Math.abs(value) >= DATA.infinite ? "∞" : Math.abs(value).toFixed(2);
  return (size === "0.00" ? "" : value < 0 ? "−" : "+") + size;
}

const badge = (name) => html("span", { class: `class size-${name[0] ?? "none"}` }, name || "–");
const linked = (flag, content) => (flag.card ? html("a", { href: linkTo(flag) }, content) : content);

// `columns` is a list of [title, record => content, class].
function table(caption, columns, rows) {
  const cell = (tag, kind, content) => html(tag, { class: kind }, content);
  return html(
    "div",
    { class: "scroll" },
    html(
      "table",
      {},
      html("caption", {}, caption),
      html("thead", {}, html("tr", {}, columns.map(([title, , kind]) => cell("th", kind, title)))),
      html("tbody", {}, rows.map((row) => html("tr", {}, columns.map(([, get, kind]) => cell("td", kind, get(row)))))),
    ),
  );
}

function focusOn(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

function setOptions(select, options) {
  select.replaceChildren(...options.map(([value, text]) => html("option", { value }, text)));
}
