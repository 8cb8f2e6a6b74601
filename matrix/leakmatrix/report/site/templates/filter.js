
if (document.getElementById("filters")) {
  const form = document.getElementById("filters");
  const fields = all("select", form);
  const cells = all(".cell");
  const MATCH = "[data-verdict]:not(.other)";
  // A box stands for a cell of each release in its column.
  const count = (boxes) => boxes.reduce((sum, box) => sum + Number(box.dataset.cells), 0);

  // A cell that does not match is faded and never blanked, since a blank means "not measured".
  function apply() {
    const asked = new URLSearchParams(location.search);
    const chosen = fields.map(({ name }) => [name, asked.get(name)]).filter(([, value]) => value);
    for (const field of fields) {
      const value = asked.get(field.name) ?? "";
      if (![...field.options].some((option) => option.value === value)) field.add(new Option(value));
      field.value = value;
    }
    for (const element of all("[data-verdict]")) {
      element.classList.toggle("other", chosen.some(([name, value]) => element.dataset[name] !== value));
    }
    for (const group of all("[data-group]")) group.hidden = chosen.length > 0 && !group.querySelector(MATCH);
    for (const table of all(".matrix")) keepColumns(table, chosen.length > 0);
    for (const link of all("nav a[href^='#']")) link.parentElement.hidden = document.getElementById(link.hash.slice(1)).hidden;
    const matching = count(cells.filter((cell) => cell.matches(MATCH)));
    form.querySelector("output").value = chosen.length ? `${matching} of ${count(cells)} cells match` : "";
  }

  function keepColumns(table, isFiltered) {
    const matching = new Set(all(MATCH, table).map((cell) => Number(cell.parentElement.dataset.column)));
    for (const each of all("[data-column]", table)) each.hidden = isFiltered && !matching.has(Number(each.dataset.column));
    for (const gap of all(".empty", table)) {
      const [first, width] = [Number(gap.dataset.first), Number(gap.dataset.count)];
      const left = isFiltered ? [...matching].filter((column) => column >= first && column < first + width).length : width;
      gap.hidden = !left;
      gap.colSpan = left || 1;
    }
  }

  // The address is the only state, so Back and a reload always show what it says.
  function choose(values) {
    const query = new URLSearchParams(values.filter(([, value]) => value)).toString();
    history.pushState(null, "", location.pathname + (query && `?${query}`));
    apply();
  }

  form.addEventListener("change", () => choose(fields.map(({ name, value }) => [name, value])));
  form.addEventListener("reset", () => choose([]));
  // A browser puts back what the menus showed just after these events.
  for (const name of ["popstate", "pageshow"]) addEventListener(name, () => setTimeout(apply));
  form.hidden = false;
  apply();
}
