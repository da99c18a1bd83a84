// Printing. A filtered list prints as a packet of those rows alone, and an unfiltered one as the whole report.

let wantsPacket = false;
let unfolded = [];

function drawCover(flags) {
  const named = filtersInWords();
  const title = named.filter(([name]) => name !== TITLES.verdict || view.verdict !== "review");
  const subject = title.map(([name, text]) => (name === TITLES.comparison ? text : `${name.toLowerCase()} ${text}`)).join(" · ");
  const warnings = [...new Set(flags.flatMap(warningsOn))];
  document.getElementById("packet-title").textContent = subject || "All comparisons";
  document.getElementById("packet-count").textContent = listInWords(flags);
  document.getElementById("packet-warnings").replaceChildren(...warnings.map(warningLine));
  return subject;
}

function beforePrint() {
  const packet = wantsPacket || isFiltered();
  const flags = matching();
  const footer = [document.title, packet && drawCover(flags)].filter(Boolean).join(" · ");
  document.documentElement.style.setProperty("--footer", `"${CSS.escape(footer)}"`);
  document.body.classList.toggle("packet", packet);
  drawRows(flags, Infinity);
  drawCards(flags, Infinity);
  if (packet) return;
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
