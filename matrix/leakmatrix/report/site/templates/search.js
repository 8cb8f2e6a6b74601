"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

{
  const MOST_RESULTS = 8;
  const form = document.getElementById("search");
  const [input, list] = [form.elements.q, form.querySelector("ul")];
  const root = document.documentElement.dataset.root;
  const fold = (text) => text.trim().toLowerCase().replace(/[\s_.-]+/g, "-");
  const namesOf = (one) => [one.name, ...one.aliases].map(fold);
  // v2.1.2+cpu is 2.1.2, 2.* is 2, and OpenVINO's 2019 R2 is 2019.2.
  const spelled = (version) => fold(version.replace(/^v(?=\d)|\+.*|[.*]+$/gi, "")).replace(/^(\d{4})-?r(?=\d)/, "$1-");
  const asRelease = (release) => ({ text: release.headline, page: release.page });
  const asPackage = (one) => ({ text: `All releases of ${one.name}`, page: one.page });

  // 2.1 is 2.1.0, which comes after 2.1rc1 and before 2.1.post1.
  function compare(one, other) {
    const [a, b] = [one, other].map((version) => {
      const [, numbers, rest] = spelled(version).match(/^([\d-]*?)-?([^\d-].*)?$/s);
      return { numbers: numbers.split("-").map(Number), rest: rest ?? "final" };
    });
    for (let place = 0; place < Math.max(a.numbers.length, b.numbers.length); place++) {
      const difference = (a.numbers[place] ?? 0) - (b.numbers[place] ?? 0);
      if (difference) return difference;
    }
    const [first, second] = [a, b].map(({ rest }) => rest.replace(/^rc/, "c"));
    return first.localeCompare(second, "en", { numeric: true });
  }

  const exactly = (one, version) => one.releases.filter((release) => release.names.some((name) => !compare(name, version)));

  function unmeasured(one, version) {
    const newer = one.releases.findLast((release) => compare(release.names[0], version) > 0);
    const older = one.releases.find((release) => compare(release.names[0], version) < 0);
    const begun = one.releases.filter((release) => spelled(release.names[0]).startsWith(`${spelled(version)}-`));
    const nearest = (begun.length ? begun : [newer, older].filter(Boolean)).map(asRelease);
    const opening = `${one.name} ${version} was not measured`;
    if (!older?.gap) return [{ text: `${opening}. The nearest that were:` }, ...nearest];
    return [{ text: `${opening}, but ${older.gap.claim}:` }, ...older.gap.notes, ...nearest];
  }

  function search(typed) {
    // A line of a requirements file may go on with a marker, a comment, a hash or a backslash.
    const pin = typed.replace(/([;#\\]|\s--).*/s, "").replace(/["',]/g, " ").trim();
    const [, name, version] = pin.match(/^(.*?)(?:\s*\[.*\])?(?:[\s=@~<>]+(v?\d[^<>!=]*?)(?:\s*[<>!=].*)?|[\s=@~<>]*)$/is);
    const named = PACKAGES.filter((one) => namesOf(one).includes(fold(name)));
    const alike = PACKAGES.filter((one) => !named.includes(one) && namesOf(one).some((each) => each.includes(fold(name))));
    if (!named.length && !alike.length) return [{ text: `No package like ${name} was measured.` }];
    if (!version) return [...named, ...alike].map(asPackage);
    const has = (one) => exactly(one, version).length;
    // mxnet 1.3.1 was measured as mxnet-mkl, which comes before mxnet-scala since more is known of it.
    const family = alike.filter((one) => !named.length || one.project === named[0].project);
    const found = named.some(has) ? named : family.filter(has).sort((one, other) => other.cells - one.cells);
    if (found.length) return [...found.flatMap((one) => exactly(one, version).map(asRelease)), asPackage(found[0])];
    return (named.length ? named : alike).flatMap((one) => [...unmeasured(one, version).slice(0, MOST_RESULTS - 1), asPackage(one)]);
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
