// A card for each item that is on the list, comes to light across cycles, or has a decision.

const UNITS = { delta: "Delta", smd: "SMD" };

function scoreChart(flag) {
  // The model's lines cannot cross, so they would hide a gap that depends on ability. The points are joined instead.
  const curve = flag.nonuniform ? [] : details("curves", flag);
  const series = ["reference", "focal"]
    .flatMap((group, style) => {
      const line = style ? "dashed" : "solid";
      const observed = details("levels", flag).filter((point) => point.group === group);
      const draw = (source, points, score, look) => ({
        name: `${flag[group]}, ${source}`,
        x: points.map((point) => 100 * point.position),
        y: points.map((point) => point[score]),
        style,
        ...look,
      });
      return [
        draw("observed", observed, "score", { line: flag.nonuniform ? line : "none" }),
        draw("model", curve, `${group}_score`, { line, marker: false }),
      ];
    })
    .filter((one) => one.y.some(Number.isFinite));
  if (!series.length) return null;
  return chart({
    title: "Item score by ability",
    x: { label: "Percentile of matching score (observed) or ability (model)", domain: [0, 100] },
    y: { label: "Mean item score", domain: [0, flag.about.max_score] },
    series,
  });
}

function evidenceTable(flag) {
  const rows = details("evidence", flag);
  const deciding = flag.limits.methods.map((name) => (name === "mimic" ? `MIMIC ${flag.mimic_method}` : METHODS[name]));
  const columns = [
    ["Method", (row) => (deciding.includes(row.method) ? html("b", {}, row.method) : row.method), "method"],
    ["Class", (row) => badge(row.dif_class)],
    [UNITS[flag.scale], (row) => signed(row.effect), "number"],
    ["SE", (row) => plain(row.se), "number"],
    ["p", (row) => probability(row.p), "number"],
    ["Adj. p", (row) => probability(row.p_adjusted), "number"],
  ];
  const notes = [...groupBy(rows.filter((row) => row.note), (row) => row.note)].map(
    ([note, noted]) => `${noted.map((row) => row.method).join(" and ")}: ${note} `,
  );
  return [table("Methods side by side; bold ones decide", columns, rows), html("p", { class: "hint" }, notes)];
}

function optionsTable(flag) {
  const options = details("options", flag).map((one) => [
    one.correct ? `${one.option} (key)` : one.option,
    (group) => `${Math.round(100 * one[`${group}_share`])}%`,
    "number",
  ]);
  const columns = [["Group", (group) => flag[group]], ...options];
  return options.length > 0 && table("Answers chosen, whatever the ability", columns, ["focal", "reference"]);
}

const decisionText = (made) => [made.decision, made.reason].filter(Boolean).join(": ");

function historyTable(flag) {
  const past = details("past", flag);
  if (!past.length) return null;
  const pooled = details("pooled", flag);
  const together = { cycle: html("b", {}, "Pooled") };
  for (const row of pooled) {
    together[`${row.method}_class`] = row.dif_class;
    together[`${row.method}_effect`] = row.effect;
  }
  if (pooled.some((row) => row.heterogeneity_p < 0.05)) together.reason = "The effect differs between cycles.";
  const method = ([name, title]) => [
    title,
    (row) => [badge(row[`${name}_class`] ?? ""), signed(row[`${name}_effect`] ?? null)],
    "effect",
  ];
  const columns = [
    ["Cycle", (row) => row.cycle ?? "This one"],
    ["Focal people", (row) => row.n_focal !== undefined && people(row.n_focal), "number"],
    ...Object.entries(METHODS).map(method),
    ["Decision", decisionText],
  ];
  return table("Across cycles", columns, [...past, flag, ...(pooled.length ? [together] : [])]);
}

function claim(flag) {
  if (!flag.by_pooling) return flag.claim;
  return `leans towards “${details("pooled", flag).find((row) => row.listed).favours}” when cycles are pooled`;
}

function sizes(flag) {
  if (flag.n_focal === null) return null;
  const answered = `${people(flag.n_focal)} people in “${flag.focal}” answered, and ${people(flag.n_reference)} in “${flag.reference}”.`;
  const [matched] = details("matched", flag);
  if (!matched?.matched_focal) return answered;
  return `${answered} MH matched ${people(matched.matched_focal)} and ${people(matched.matched_reference)}.`;
}

const decision = (flag) =>
  details("decisions", flag).map((made) =>
    html("p", { class: "decision" }, html("b", {}, "Decision "), decisionText(made), made.decided_by && ` (${made.decided_by})`),
  );

const heading = (flag) => html("h4", {}, `${flag.item} ${claim(flag)} `, html("span", { class: "hint" }, flag.comparison));

function finding(flag) {
  const sure = flag.sure && !flag.parent && !flag.by_pooling && ["A real difference is ", html("b", {}, `${flag.sure} (${flag.percent})`), ". "];
  return html(
    "div",
    { class: "finding", id: `row-${flag.row}` },
    heading(flag),
    decision(flag),
    html("p", {}, sure, flag.size),
    warningsOn(flag).map(warningLine),
    html("p", { class: flag.size && "hint" }, flag.size && "In detail: ", flag.explanation, " ", sizes(flag)),
    html(
      "div",
      { class: "panels" },
      scoreChart(flag),
      html("div", { class: "beside" }, evidenceTable(flag), optionsTable(flag), historyTable(flag)),
    ),
    // On paper, an undecided finding has room for the committee's answer.
    toReview(flag) && !decisionOf(flag) && html("p", { class: "paper answer" }, "☐ keep  ☐ revise  ☐ drop  ☐ defer  Reason:"),
  );
}

const echo = (flag) =>
  html(
    "div",
    { class: "echo", id: `row-${flag.row}` },
    heading(flag),
    html("p", { class: "hint" }, "This is not a second finding. ", flag.explanation),
    decision(flag),
  );

function card(item, flags) {
  const facts = [
    ...(TESTS.size > 1 ? [["test", item.test]] : []),
    ["scored", `0 to ${item.max_score}${item.role === "field_test" ? ", field test" : ""}`],
    ...item.labels,
  ];
  return html(
    "article",
    { class: "card" },
    html(
      "div",
      { class: "card-head" },
      html("h3", {}, item.item),
      html("dl", {}, facts.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
    ),
    flags.filter((flag) => !flags.includes(flag.parent)).map((flag) => [
      finding(flag),
      flags.filter((other) => other.parent === flag).map((other) => (other.verdict === "review" ? finding : echo)(other)),
      shownUnder(flag).map(echo),
    ]),
  );
}

// The card that the address names is drawn even if it lies beyond the first `most`.
function drawCards(flags, most) {
  const items = [...groupBy(flags.filter((flag) => flag.card), (flag) => flag.about)];
  const named = flagAt(view.at)?.about;
  const drawn = items.filter(([item], k) => k < most || item === named);
  document.getElementById("card-list").replaceChildren(...drawn.map((entry) => card(...entry)));
  document.getElementById("cards-shown").textContent = items.length
    ? `${plural(items.length, "card")}, in the order of the table.`
    : "No row of the table has a card.";
  offerMore("more-cards", items.length - drawn.length, "cards");
}
