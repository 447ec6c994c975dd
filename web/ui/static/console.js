// Conveniences for every page. Each page also works without them.
"use strict";

for (const button of document.querySelectorAll("[data-copy]")) {
  const source = button.previousElementSibling;
  const label = button.querySelector("span");
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      label.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(source);
      label.textContent = "Selected";
    }
    setTimeout(() => (label.textContent = "Copy"), 2000);
  });
}

for (const button of document.querySelectorAll("[data-theme-switch]")) {
  const page = document.documentElement.dataset;
  button.hidden = false;
  button.addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const wanted = (page.theme === "auto" ? system : page.theme) === "dark" ? "light" : "dark";
    page.theme = wanted === system ? "auto" : wanted;
    document.cookie = `spanglass_theme=${page.theme}; path=/; max-age=31536000; samesite=lax`;
  });
}

// On a phone, the stylesheet shows each cell beside its column's name. A result's many columns scroll instead.
for (const table of document.querySelectorAll(".table > table:not(:has(.data))")) {
  const names = [...table.tHead.rows[0].cells].map((cell) => (cell.querySelector(".unseen") ? "" : cell.textContent));
  for (const cell of table.querySelectorAll(":scope > tbody > tr > td")) {
    if (names[cell.cellIndex]) cell.dataset.label = names[cell.cellIndex];
  }
  table.classList.add("labelled");
}

// A double click must not post twice: the second answer would replace the secret that the first one made.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 15000); // the person may have stopped the page
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
