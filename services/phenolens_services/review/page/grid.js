// The thumbnails, which load a page at a time as they scroll into view.

import { $, $$, address, badge, call, link, make, set } from "./shared.js";

const PAGE = 60;
let asked = 0;
let remaining = 0;
let scrolled = 0;

export function selection() {
  const chosen = $$("#choices select").filter((select) => select.selectedIndex > 0);
  const columns = chosen.flatMap((select) => [["column", select.dataset.column], ["value", select.value]]);
  return [...new FormData($("#filters")), ...columns];
}

export async function showGrid() {
  await load(0, Math.min(Math.max($("#cards").children.length, PAGE), 500));
  scrollTo(0, scrolled);
}

async function load(offset, limit = PAGE) {
  const turn = ++asked;
  remaining = 0;
  const page = await call(address("cards", [...selection(), ["offset", offset], ["limit", limit]]));
  if (turn !== asked) return;
  $("#cards")[offset ? "append" : "replaceChildren"](...page.cards.map(card));
  remaining = page.selected - offset - page.cards.length;
  $("#more").textContent = `${page.selected.toLocaleString()} photos, the most doubtful first`;
  $("#tally").textContent = `${page.reviewed.toLocaleString()} of ${page.total.toLocaleString()} reviewed`;
  set($("#progress"), { value: page.reviewed, max: page.total });
  if (!$("#choices").children.length) $("#choices").append(...Object.entries(page.choices).map(choice));
  nearEnd.unobserve($("#more"));
  nearEnd.observe($("#more"));
}

function card(facts) {
  const { text, ...style } = badge(facts);
  const source = address("overlay", { name: facts.file, shown: asked });
  const failed = facts.status === "failed";
  return make(
    "a",
    { class: "card", ...(failed ? {} : { href: link(facts.file), onclick: () => void (scrolled = scrollY) }) },
    failed ? "" : make("img", { loading: "lazy", alt: "", src: source }),
    make("p", { class: "line" }, make("b", {}, facts.file), make("span", style, text)),
    facts.reasons && make("p", { class: "reasons" }, facts.reasons),
  );
}

function choice([column, values]) {
  const options = values.map((value) => make("option", { value }, value || "(empty)"));
  return make("select", { "data-column": column, "aria-label": column }, make("option", {}, `Any ${column}`), ...options);
}

const nearEnd = new IntersectionObserver(
  ([end]) => end.isIntersecting && remaining > 0 && load($("#cards").children.length),
  { rootMargin: "600px" },
);
$("#filters").oninput = () => load(0);
$("#filters").onsubmit = (event) => event.preventDefault();
