"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

{
  const MOST_RESULTS = 8;
  const form = document.getElementById("search");
  const [input, list] = [form.elements.q, form.querySelector("ul")];
  const root = document.documentElement.dataset.root;
  const fold = (text) => text.toLowerCase().replace(/[\s_.-]+/g, "-");
  const namesOf = (one) => [one.name, ...one.aliases].map(fold);
  // 2.1 is 2.1.0, and v2.1.2+cpu is 2.1.2.
  const plain = (version) => fold(version.trim().replace(/^v(?=\d)|\+.*/gi, "")).replace(/(-0)+$/, "");
  const compare = (one, other) => plain(one).localeCompare(plain(other), "en", { numeric: true });
  const asRelease = (release) => ({ text: release.headline, page: release.page });
  const asPackage = (one) => ({ text: `All releases of ${one.name}`, page: one.page });

  function releasesOf(one, version) {
    const exact = one.releases.filter((release) => plain(release.version) === plain(version));
    const begun = one.releases.filter((release) => !exact.includes(release) && fold(release.version).startsWith(`${fold(version).replace(/-$/, "")}-`));
    if (exact.length) return [...exact, ...begun].map(asRelease);
    const newer = one.releases.filter((release) => compare(release.version, version) > 0).at(-1);
    const older = one.releases.find((release) => compare(release.version, version) < 0);
    const nearest = begun.length ? begun : [newer, older].filter(Boolean);
    return [{ text: `${one.name} ${version} was not measured. The nearest that were:` }, ...nearest.map(asRelease)];
  }

  function search(typed) {
    const [, name, version] = typed.match(/^(.*?)(?:\[.*\])?(?:[\s=@~<>]+(v?\d.*)|[\s=@~<>]*)$/is);
    const named = PACKAGES.filter((one) => namesOf(one).includes(fold(name)));
    const alike = PACKAGES.filter((one) => !named.includes(one) && namesOf(one).some((each) => each.includes(fold(name))));
    if (!named.length && !alike.length) return [{ text: `No package like ${name} was measured.` }];
    if (!version) return [...named, ...alike].map(asPackage);
    return (named.length ? named : alike).flatMap((one) => [...releasesOf(one, version).slice(0, MOST_RESULTS - 1), asPackage(one)]);
  }

  function show(results) {
    list.replaceChildren(...results.slice(0, MOST_RESULTS).map(({ text, page }) => {
      const item = document.createElement("li");
      const link = page && Object.assign(document.createElement("a"), { href: root + page, textContent: text });
      item.append(link || text);
      return item;
    }));
  }

  const update = () => show(input.value.trim() ? search(input.value.trim()) : []);
  input.addEventListener("input", update);
  // Enter follows the first result, unless that says that there is none.
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    list.querySelector("li:first-child a")?.click();
  });
  form.hidden = false;

  const asked = new URLSearchParams(location.search);
  const page = asked.get("release");
  if (page && PACKAGES.some((one) => one.releases.some((release) => release.page === page))) location.replace(root + page);
  else if (page || asked.get("q") || asked.get("framework")) {
    input.value = page ? page.replace(/^releases\/|\.html$/g, "").replace("_", " ") : asked.get("q") || asked.get("framework");
    update();
  }
}
