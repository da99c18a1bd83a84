// Printing. A filtered list prints as a packet of those rows alone, and an unfiltered one as the whole report.

let wantsPacket = false;
let unfolded = [];

// What the list leaves open, among the rows that the filters on test, comparison and role allow.
function leftOpen() {
  const rows = FLAGS.filter(passes(["test", "comparison", "role"]));
  const parts = [
    [(flag) => flag.verdict === "inconclusive", "inconclusive"],
    [(flag) => flag.verdict === "not_analysed", "not analysed"],
    [byOneMethod, "analysed by one method only"],
  ].map(([test, words]) => [rows.filter(test).length, words]).filter(([number]) => number);
  const noun = new Set(rows.map((flag) => flag.comparison)).size > 1 ? "pairs of item and comparison" : "items";
  const said = parts.map(([number, words]) => `${count(number)} ${number === 1 ? "was" : "were"} ${words}`);
  return said.length ? `Of all ${count(rows.length)} ${noun}, ${new Intl.ListFormat("en").format(said)}.` : "";
}

function drawCover(flags) {
  const named = filtersInWords().filter(([title]) => title !== TITLES.verdict || view.verdict !== "review");
  const subject = named.map(([title, text]) => (title === TITLES.comparison ? text : `${title}: ${text}`)).join(" · ");
  const rules = [...new Set((flags.length ? flags : FLAGS).map((flag) => flag.limits.rule))];
  const write = (name, text) => (document.getElementById(`packet-${name}`).textContent = text);
  write("title", subject || "All comparisons");
  write("count", `${listInWords(flags)} ${leftOpen()}`);
  write("rule", rules.join("; or, in another test, when "));
  return subject;
}

// A bundle is no row, so it joins a packet only if the filters ask nothing more than whose list it is.
function chooseBundles() {
  const whose = ["test", "comparison", "role"];
  const wanted = FILTERS.every((name) => whose.includes(name) || view[name] === DEFAULTS[name]);
  for (const bundle of document.querySelectorAll(".bundle")) {
    const row = { ...bundle.dataset, text: "", about: { role: bundle.dataset.role, text: "" } };
    bundle.classList.toggle("idle", !(wanted && passes(whose)(row)));
  }
}

function beforePrint() {
  const packet = wantsPacket || isFiltered();
  const flags = matching();
  const footer = [document.title, packet && drawCover(flags)].filter(Boolean).join(" · ");
  document.documentElement.style.setProperty("--footer", `"${CSS.escape(footer)}"`);
  document.body.classList.toggle("packet", packet);
  drawRows(flags, Infinity);
  drawCards(flags, Infinity);
  if (packet) {
    markIdleColumns(flags);
    chooseBundles();
    return;
  }
  unfolded = [...document.querySelectorAll("details:not([open], .reason)")];
  for (const section of unfolded) section.open = true;
  drawPictures(true);
}

function afterPrint() {
  for (const section of unfolded) section.open = false;
  [wantsPacket, unfolded] = [false, []];
  document.body.classList.remove("packet");
  draw();
}

document.getElementById("print").addEventListener("click", () => {
  wantsPacket = true;
  window.print();
});
window.addEventListener("beforeprint", beforePrint);
window.addEventListener("afterprint", afterPrint);
