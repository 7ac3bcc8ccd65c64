// Cards with exact figures, by hover, tap or keyboard.
// A deck is one tab stop: arrow keys step through its marks, and the pointer takes the nearest one,
// so that small marks are easy to hit. Its words were formatted at build time and are set as text.
(() => {
  const { all } = window.ledgerpress;
  const REACH_PX = 44;
  const RING_PX = 20;
  const GAP_PX = 5;
  const EDGE_PX = 8;

  function make(tag, text, className) {
    const element = document.createElement(tag);
    if (text) element.textContent = text;
    if (className) element.className = className;
    return element;
  }

  const card = make("div", "", "card");
  const ring = make("div", "", "card-ring");
  const voice = make("div", "", "unseen");
  voice.setAttribute("role", "status");
  card.setAttribute("aria-hidden", "true");
  card.hidden = ring.hidden = true;
  document.querySelector("main").append(ring, card, voice);
  let open = null;

  function close() {
    open = null;
    card.hidden = ring.hidden = true;
  }

  function fill(fields, [title, ...values]) {
    const list = make("dl");
    fields.forEach((field, index) => {
      if (values[index]) list.append(make("dt", field), make("dd", values[index]));
    });
    card.replaceChildren(make("strong", title), list);
  }

  // In a grid the card stands `aside` where there is room, to leave the mark's column in view.
  function place([x, y, size = 0], aside) {
    card.hidden = ring.hidden = false;
    const { width, height } = card.getBoundingClientRect();
    const reach = Math.max(RING_PX, size + 8) / 2;
    const gap = reach + GAP_PX;
    const room = document.documentElement.clientWidth - width - EDGE_PX;
    const side = [x + gap, x - gap - width].find((left) => aside && left >= EDGE_PX && left <= room);
    const above = y - gap - height;
    const left = side ?? Math.max(EDGE_PX, Math.min(room, x - width / 2));
    const top = side ? Math.max(EDGE_PX, y - height / 2) : above < EDGE_PX ? y + gap : above;
    Object.assign(card.style, { left: `${scrollX + left}px`, top: `${scrollY + top}px` });
    Object.assign(ring.style, { left: `${scrollX + x}px`, top: `${scrollY + y}px`, width: `${2 * reach}px` });
  }

  class Deck {
    constructor(element) {
      this.element = element;
      this.index = -1;
      element.tabIndex = 0;
      element.setAttribute("role", "application");
      element.setAttribute("aria-roledescription", "chart");
      element.setAttribute("aria-description", "Arrow keys step through the marks.");
      element.addEventListener("pointermove", (event) => this.point(event));
      element.addEventListener("pointerdown", (event) => this.point(event));
      element.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && close());
      element.addEventListener("keydown", (event) => this.press(event));
      element.addEventListener("blur", () => open === this && close());
      element.addEventListener("focus", () => {
        if (element.matches(":focus-visible")) this.step(Math.max(this.index, 0));
      });
    }

    // Parsed on first use, so that a page of many runs opens quickly.
    get data() {
      this.parsed ??= JSON.parse(this.element.querySelector(":scope > script").textContent);
      return this.parsed;
    }

    get marks() {
      this.found ??= all(this.element, "[data-mark]");
      return this.found;
    }

    // Where each card belongs in the viewport: at its mark, or at its place on a line.
    centres() {
      if (this.data.at) {
        const { left, top, width, height } = this.element.getBoundingClientRect();
        return this.data.at.map(([x, y]) => [left + (x * width) / 1000, top + (y * height) / 1000]);
      }
      return this.marks.map((mark) => {
        const { left, top, width, height } = mark.getBoundingClientRect();
        return [left + width / 2, top + height / 2, Math.min(width, height, 30)];
      });
    }

    point({ clientX, clientY }) {
      const centres = this.centres();
      // Along a line, height only settles ties.
      const weight = this.data.at ? 0.02 : 1;
      const distances = centres.map(([x, y]) => Math.hypot(x - clientX, (y - clientY) * weight));
      const nearest = distances.indexOf(Math.min(...distances));
      if (nearest < 0 || (!this.data.at && distances[nearest] > REACH_PX)) close();
      else this.show(nearest, centres[nearest]);
    }

    press(event) {
      const last = this.data.cards.length - 1;
      const row = this.data.row ?? 1;
      const page = Math.ceil(last / 10);
      const moves = {
        ArrowRight: 1,
        ArrowLeft: -1,
        ArrowDown: row,
        ArrowUp: -row,
        PageDown: page,
        PageUp: -page,
        End: last,
        Home: -last,
      };
      if (!(event.key in moves) || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.step(Math.max(0, Math.min(last, this.index + moves[event.key])));
    }

    step(index) {
      if (!this.data.cards[index]) return;
      this.marks[index]?.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
      this.show(index, this.centres()[index]);
      voice.textContent = all(card, "strong, dt, dd")
        .map((part) => part.textContent)
        .join(", ");
    }

    show(index, centre) {
      open = this;
      this.index = index;
      this.element.dataset.shown = index;
      fill(this.data.fields, this.data.cards[index]);
      place(centre, Boolean(this.data.row));
    }
  }

  function tableOf(deck) {
    const { fields, cards } = JSON.parse(deck.querySelector(":scope > script").textContent);
    const used = [0, ...fields.map((_, index) => index + 1)].filter((at) => cards.some((row) => row[at]));
    const table = make("table", "", "data-table");
    table.createCaption().textContent = deck
      .closest(".panel, .stage")
      .querySelector(".panel-title").firstChild.data;
    const head = table.createTHead().insertRow();
    head.append(...used.map((at) => make("th", fields[at - 1] ?? "Mark", at ? "" : "words")));
    const body = table.createTBody();
    for (const row of cards)
      body.insertRow().append(...used.map((at) => make("td", row[at], at ? "" : "words")));
    return table;
  }

  // Thousands of rows would weigh the page down, so the cards on show become a table only on demand.
  window.ledgerpress.tabulateCards = (scene) => {
    const details = scene.querySelector("details");
    const holder = make("div", "", "scroller card-tables");
    holder.tabIndex = 0;
    holder.setAttribute("role", "group");
    holder.setAttribute("aria-label", "Every mark on show");
    details.append(holder);
    const update = () => {
      const shown = details.open ? all(scene, ".deck").filter((deck) => deck.offsetParent) : [];
      holder.replaceChildren(...shown.map(tableOf));
    };
    details.addEventListener("toggle", update);
    scene.querySelector(".runs")?.addEventListener("click", update);
  };

  for (const element of all(document, ".deck")) new Deck(element);
  addEventListener("keydown", (event) => event.key === "Escape" && close());
  addEventListener("pointerdown", (event) => event.target.closest(".deck") || close());
  addEventListener("resize", close);
})();
