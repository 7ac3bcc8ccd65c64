// Sorts and searches the long lists, and keeps the whole page on one chosen session.
(() => {
  const FIRST_ROWS = 15;
  const MORE_ROWS = 100;
  const collator = new Intl.Collator("en", { numeric: true });

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  // A cell sorts as a number if it is one. What is not known comes last either way.
  function sortKey(cell) {
    const text = cell.textContent.trim();
    if (["", "unknown", "undated"].includes(text)) return null;
    const figure = cell.className ? null : text.replace("−", "-").match(/^[≥ ]*(-?)\$?([\d,.]+)(%| \w+)?$/);
    return figure ? Number(figure[1] + figure[2].replaceAll(",", "")) : text;
  }

  function compare(a, b, sign) {
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
  }

  // A whole key, such as "project:/src/app", finds only the rows that have it. Other words may be anywhere.
  function matcher(rows, query) {
    const hasKey = (row) => row.dataset.keys?.split("\n").includes(query);
    if (query.includes(":") && rows.some(hasKey)) return hasKey;
    const wanted = query.toLowerCase().split(/\s+/);
    return (row) => {
      // A week's name would pass for a day of work, and a leak's is not for people.
      const values = row.dataset.keys?.replace(/^(week|leak):.*|^\w+:/gm, "") ?? "";
      const text = `${row.textContent} ${values}`.toLowerCase();
      return wanted.every((word) => text.includes(word));
    };
  }

  function makeSortable(listing) {
    const body = listing.querySelector("tbody");
    const headings = [...listing.querySelectorAll("th")];
    const name = listing.querySelector(".scroller").getAttribute("aria-label");
    const search = make("input", { type: "search", placeholder: "Search", ariaLabel: `Search: ${name}` });
    const count = make("span", { role: "status" });
    const more = make("button", { type: "button", textContent: "Show more" });
    const rows = [...body.rows];
    let most = FIRST_ROWS;

    function show() {
      const query = search.value.trim();
      const matches = query ? matcher(rows, query) : () => true;
      let found = 0;
      for (const row of rows) {
        const hidden = !matches(row) || ++found > most;
        if (row.hidden !== hidden) row.hidden = hidden;
      }
      more.hidden = found <= most;
      // The total is of every row, and would pass for that of the matches.
      listing.querySelector("tfoot")?.toggleAttribute("hidden", found < rows.length);
      const [shown, matched, all] = [Math.min(found, most), found, rows.length].map((n) =>
        n.toLocaleString("en"),
      );
      count.textContent = `${shown} of ${matched}${query ? ` that match “${query}”, out of ${all}` : ""}`;
    }

    function sortBy(heading) {
      const before = heading.getAttribute("aria-sort");
      const ascending = before ? before === "descending" : heading.classList.contains("words");
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      const keys = new Map(rows.map((row) => [row, sortKey(row.cells[heading.cellIndex])]));
      rows.sort((a, b) => compare(keys.get(a), keys.get(b), ascending ? 1 : -1));
      body.replaceChildren();
      show();
      for (const row of rows) body.append(row);
    }

    for (const heading of headings) {
      const button = make("button", { type: "button", textContent: heading.textContent });
      button.addEventListener("click", () => sortBy(heading));
      heading.replaceChildren(button);
    }
    if (rows[0].cells[0].matches(":not(.words)")) headings[0].setAttribute("aria-sort", "descending");
    search.addEventListener("input", show);
    more.addEventListener("click", () => {
      most += MORE_ROWS;
      show();
    });
    if (rows.length > FIRST_ROWS || rows[0].dataset.keys) {
      const foot = make("p", { className: "pager" });
      foot.append(count, more);
      listing.prepend(search);
      listing.querySelector(".scroller").after(foot);
    }
    show();
    listing.classList.add("ready");
  }

  const menu = document.querySelector("#chosen-session");
  const stories = new Map(
    [...document.querySelectorAll("[data-story]")].map((each) => [each.dataset.story, each]),
  );
  const links = [...document.querySelectorAll("a[href^='#']")];
  let chosen = null;

  // The report's own charts arrive with the marks of every session. Only the chosen one's stay in the page.
  const marks = new Map();
  for (const chart of document.querySelectorAll(".of-sessions")) {
    for (const mark of chart.querySelectorAll("[data-group]")) {
      for (const id of mark.dataset.group.split(" ")) {
        if (!marks.has(id)) marks.set(id, []);
        marks.get(id).push([mark.parentNode, mark]);
      }
      mark.remove();
    }
    chart.classList.add("ready");
  }

  function choose(id) {
    if (id === chosen) return;
    for (const [, mark] of marks.get(chosen) ?? []) mark.remove();
    chosen = id;
    if (menu) menu.value = id;
    // This is the page's own markup, in which all text from logs is already escaped.
    const body = document.querySelector("#story-body");
    body.innerHTML = stories.get(id).textContent;
    document.querySelector("#story-head").replaceChildren(body.querySelector("header"));
    for (const [parent, mark] of marks.get(id) ?? []) parent.append(mark);
    window.ledgerpress.select(stories.get(id).dataset.run);
  }

  function goTo(hash) {
    const [id, request] = hash.slice(1).split("-");
    if (id === "dropped") document.getElementById(hash.slice(1))?.setAttribute("open", "");
    if (!stories.has(id)) return false;
    choose(id);
    document.querySelector(".moment")?.classList.remove("moment");
    const row = request && document.getElementById(`${id}-${request}`);
    const target = row || document.querySelector("#story");
    if (row) row.classList.add("moment");
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView({ block: row ? "center" : "start" });
    return true;
  }

  // Stories differ in length, so the browser's own record of the place is not enough.
  function comeBack({ session, link, scrolled, top, queries }) {
    if (!stories.has(session) || !links[link]) return;
    choose(session);
    for (const [nth, search] of searches.entries()) searchFor(search, queries?.[nth] ?? "");
    scrollTo({ top: scrolled });
    links[link].focus({ preventScroll: true });
    if (links[link] === document.activeElement) holdAt(links[link], top);
  }

  function searchFor(search, query) {
    if (search.value === query) return;
    search.value = query;
    search.dispatchEvent(new Event("input"));
  }

  function holdAt(element, top) {
    scrollBy({ top: element.getBoundingClientRect().top - top });
  }

  for (const listing of document.querySelectorAll(".sortable:has(tbody)")) makeSortable(listing);
  if (!stories.size) return;
  const searches = [...document.querySelectorAll(".listing > input")];
  menu?.addEventListener("change", () => {
    // The story changes its length, which must not move what is being read under it.
    const sections = [...document.querySelectorAll(".report > section")];
    const read =
      sections.find((each) => each.getBoundingClientRect().bottom > innerHeight / 3) ?? sections[0];
    const { top } = read.getBoundingClientRect();
    choose(menu.value);
    holdAt(read, top);
    history.replaceState(null, "", `#${menu.value}`);
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey) return;
    const { top } = link.getBoundingClientRect();
    const queries = searches.map((search) => search.value);
    const left = { session: chosen, link: links.indexOf(link), scrolled: scrollY, top, queries };
    history.replaceState({ left }, "");
    // Even if the address stays the same, so that Back always undoes one click.
    history.pushState(null, "", link.hash);
    if (goTo(link.hash)) event.preventDefault();
    for (const search of link.dataset.search ? searches : []) {
      if (search.closest(link.hash)) searchFor(search, link.dataset.search);
    }
  });
  document.addEventListener("ledgerpress:select", ({ detail }) => {
    // The story above changes its length, which must not move the button from under the pointer.
    const button = document.activeElement;
    const top = button.getBoundingClientRect().top;
    for (const [id, story] of stories) if (story.dataset.run === detail) choose(id);
    holdAt(button, top);
  });
  addEventListener("popstate", ({ state }) => {
    // After the browser's own scrolling. Any other state is a chart's, which sees to itself.
    setTimeout(() => (state ? state.left && comeBack(state.left) : goTo(location.hash)));
  });
  if (!goTo(location.hash)) choose(stories.keys().next().value);
})();
