// A card for each item that has a flag under review, a flag across cycles, or a decision.

const UNITS = { delta: "Delta", smd: "SMD" };

function inPoints(flag) {
  if (flag.score_difference === null) return null;
  const size = Math.abs(flag.score_difference);
  const inPercent = flag.item_type === "binary" ? ` (${Math.round(100 * size)} percentage points)` : "";
  return (
    `At the same ability, the group “${flag.focal}” scores ${size.toFixed(2)} out of ${flag.about.max_score}${inPercent} ` +
    `${flag.score_difference < 0 ? "lower" : "higher"} on average than “${flag.reference}”` +
    (flag.explained_away ? `, before allowing for ${flag.omitted_variable}.` : ".")
  );
}

function scoreChart(flag) {
  const curve = details("curves", flag);
  const series = ["reference", "focal"]
    .flatMap((group, style) => {
      const observed = details("levels", flag).filter((point) => point.group === group);
      const draw = (source, points, score, look) => ({
        name: `${flag[group]}, ${source}`,
        x: points.map((point) => 100 * point.position),
        y: points.map((point) => point[score]),
        style,
        ...look,
      });
      return [
        draw("observed", observed, "score", { line: "none" }),
        draw("model", curve, `${group}_score`, { line: style ? "dashed" : "solid", marker: false }),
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
  const deciding = ["MH", `MIMIC ${flag.mimic_method}`];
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

function heading(flag) {
  if (flag.by_pooling) {
    const { favours } = details("pooled", flag).find((row) => isFlag(row.dif_class));
    return `favours “${favours}” when cycles are pooled`;
  }
  if (flag.verdict !== "review") return VERDICTS[flag.verdict].toLowerCase();
  if (!isFlag(flag.mh_class) && !isFlag(flag.mimic_class)) return "the gap depends on ability";
  if (flag.explained_away) return `explained by ${flag.omitted_variable}`;
  return flag.favours ? `favours “${flag.favours}”` : "the methods disagree on the direction";
}

function finding(flag) {
  const sizes = `${people(flag.n_focal)} people in “${flag.focal}”, ${people(flag.n_reference)} in “${flag.reference}”.`;
  return html(
    "div",
    { class: "finding", id: `row-${flag.row}` },
    html("h4", {}, `${flag.item} · ${flag.comparison} — ${heading(flag)}`),
    warningsOn(flag).map(warningLine),
    details("decisions", flag).map((made) =>
      html("p", { class: "decision" }, html("b", {}, "Decision "), decisionText(made), made.decided_by && ` (${made.decided_by})`),
    ),
    html("p", {}, flag.explanation),
    html("p", {}, inPoints(flag), " ", flag.n_focal !== null && html("span", { class: "hint" }, sizes)),
    html(
      "div",
      { class: "panels" },
      scoreChart(flag),
      html("div", { class: "beside" }, evidenceTable(flag), optionsTable(flag), historyTable(flag)),
    ),
  );
}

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
    flags.map(finding),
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
