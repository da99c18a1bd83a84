// Draws the view that the address asks for, and again whenever it changes.

function draw() {
  const flags = matching();
  drawFilters();
  drawRows(flags, view.rows);
  drawCards(flags, view.cards);
  drawPictures();
}

// The keyboard goes on from the first of the new rows or cards.
for (const [name, selector] of Object.entries({ rows: "#item-table tbody tr:not(.under)", cards: ".card" })) {
  document.getElementById(`more-${name}`).addEventListener("click", () => {
    const first = view[name];
    go({ [name]: 4 * first }, "replaceState");
    const next = document.querySelectorAll(selector)[first];
    next.scrollIntoView({ block: "nearest" });
    focusOn(next);
  });
}
document.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", follow);
// Browsers limit how often the history may be written, so it waits for a pause in the scrolling.
let pause;
window.addEventListener("scroll", () => {
  clearTimeout(pause);
  pause = setTimeout(keepScrolling, 150);
});
history.scrollRestoration = "manual";
window.addEventListener("popstate", readAddress);
window.addEventListener("resize", () => matchMedia("screen").matches && drawPictures());
readAddress();
