"use strict";
const form = document.getElementById("filters");
const fields = [...form.querySelectorAll("select")];
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const groups = all("[data-group]").reverse(); // innermost first
const cells = all(".cell");

function apply() {
  const chosen = Object.fromEntries(fields.map((field) => [field.name, field.value]));
  const fits = (name, value) => !chosen[name] || chosen[name] === value;
  const show = (selector, test) => all(selector).forEach((element) => (element.hidden = !test(element.dataset, element)));

  for (const group of all("optgroup", form)) group.hidden = group.disabled = !fits("framework", group.label);
  show("[data-answer]", (data) => data.answer === chosen.release);
  show("[data-column]", (data) => fits("release", data.column));
  show("td.empty", () => !chosen.release);
  show("[data-verdict]", (data, element) =>
    fits("verdict", data.verdict) &&
    fits("device", data.device) &&
    fits("framework", element.closest("[data-framework]").dataset.framework) &&
    (data.releases ?? element.parentElement.dataset.column).split(" ").some((page) => fits("release", page)));
  show("[data-framework]", (data) => fits("framework", data.framework));
  for (const group of groups) group.hidden = !group.querySelector("[data-verdict]:not([hidden])");
  // The release's own answer says all that the findings would.
  document.body.classList.toggle("one-release", Boolean(chosen.release));

  const query = new URLSearchParams(Object.entries(chosen).filter(([, value]) => value)).toString();
  form.querySelector("output").value = query && `${cells.filter((cell) => !cell.hidden).length} of ${cells.length} cells`;
  history.replaceState(null, "", location.pathname + (query && `?${query}`) + location.hash);
}

form.addEventListener("change", (event) => {
  if (event.target.name === "framework") form.elements.release.value = "";
  apply();
});
form.addEventListener("reset", () => setTimeout(apply));
form.hidden = false;
if (location.search) {
  const asked = new URLSearchParams(location.search);
  for (const field of fields) field.selectedIndex = Math.max(0, [...field.options].findIndex((option) => option.value === asked.get(field.name)));
  apply();
}
