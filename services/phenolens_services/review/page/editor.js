// One photo: its panel, its keys, and the queue through which every change is saved in order.

import { listen } from "./gestures.js";
import { selection } from "./grid.js";
import { $, $$, address, badge, call, link, make, set, tell } from "./shared.js";
import { colourOf, draw, fit, onPhoto, showPicture } from "./stage.js";

const editor = $("#editor");
const chosen = { tool: "select", label: null, point: null, brush: 14, panning: false, choosePoint, placePoint };
let state = null;
let queue = Promise.resolve();
let waiting = 0;

function inTurn(task) {
  waiting += 1;
  editor.classList.add("busy");
  $("#saving").textContent = "Working…";
  queue = queue.then(task).catch((error) => tell(error.message)).finally(() => {
    editor.classList.toggle("busy", --waiting > 0);
    if (!waiting) $("#saving").textContent = state?.review && $("#notice").hidden ? "Saved" : "";
  });
  return queue;
}

export function showEditor(name) {
  editor.classList.add("loading");
  inTurn(async () => {
    state = chosen.point = null;
    $("#name").textContent = name;
    const answer = await call(address("state", { name }));
    await showPicture(address("picture", { name, content: answer.photo_sha256 }), answer.size);
    show(answer);
    editor.classList.remove("loading", "bare");
  });
}

/** Save a change to the photo that is on show. One made while the next is loading is dropped. */
function edit(change, afterwards) {
  if (editor.classList.contains("loading")) return queue;
  const name = state.file;
  return inTurn(async () => {
    if (state?.file !== name) return;
    tell("");
    const { revision, photo_sha256 } = state;
    try {
      show(await call("change", { name, revision, photo_sha256, edit: change }));
    } catch (error) {
      show(state); // a dragged point goes back
      const now = await call(address("state", { name }));
      if (now.photo_sha256 === photo_sha256) show(now);
      else showEditor(name);
      throw error;
    }
    await afterwards?.();
  });
}

async function step(side) {
  const around = new URLSearchParams(location.hash.slice(1)).get("photo");
  if (around === null) return;
  const name = (await call(address("neighbours", [...selection(), ["around", around]])))[side];
  editor.classList.add("loading");
  location.hash = name === null ? "" : link(name);
}

function define(naming) {
  return inTurn(async () => {
    tell("");
    await call("names", naming);
    if (naming.kind === "classes") chosen.label = naming.name;
    show(await call(address("state", { name: state.file })));
  });
}

function show(answer) {
  const asMap = (named) => (named instanceof Map ? named : new Map(Object.entries(named)));
  state = { ...answer, points: asMap(answer.points), outlines: asMap(answer.outlines) };
  const { classes, points } = state.scheme;
  if (!classes.includes(chosen.label)) chosen.label = classes[0];
  const settled = waiting <= 1; // or else a point that looks unplaced may be on its way
  if (settled && !points.includes(chosen.point)) chosen.point = points.find((name) => !state.points.has(name));
  const { text, ...style } = badge(state);
  set($("#review"), style).textContent = text;
  $("#reasons").textContent = state.reasons;
  $("#classes").replaceChildren(...classes.map(classItem));
  $("#points").replaceChildren(...points.map(pointItem));
  draw(state, chosen.point);
}

function quiet(text, title, action) {
  const onclick = (event) => {
    event.stopPropagation();
    action();
  };
  return make("button", { class: "quiet", title, "aria-label": title, onclick }, text);
}

function classItem(name, index) {
  return make(
    "li",
    { "aria-current": name === chosen.label, onclick: () => chooseClass(name) },
    make("i", { colour: colourOf(index) }),
    make("span", {}, name),
    make("kbd", {}, index < 9 ? `${index + 1}` : ""),
    quiet("×", `Remove ${name}`, () => define({ kind: "classes", name, remove: true })),
  );
}

function pointItem(name, index) {
  const absent = state.points.get(name) === null;
  const onclick = () => {
    choosePoint(name);
    chooseTool("place");
  };
  return make(
    "li",
    { "aria-current": name === chosen.point, onclick },
    make("small", {}, `${index + 1}`),
    make("span", {}, name),
    make("small", {}, absent ? "absent" : state.points.has(name) ? "" : "to place"),
    absent ? "" : quiet("∅", `Mark ${name} absent`, () => edit({ kind: "point", name, at: null })),
    quiet("×", `Remove ${name}`, () => define({ kind: "points", name, remove: true })),
  );
}

function chooseClass(name) {
  chosen.label = name ?? chosen.label;
  if (chosen.tool === "place") chooseTool("select");
  show(state);
}

function choosePoint(name) {
  chosen.point = name;
  show(state);
}

/** Place the chosen point. If it was new, go on to the next that is. */
function placePoint(at) {
  const name = chosen.point;
  if (!name) return tell("Choose a point in the list first, or add one.");
  const later = state.scheme.points.slice(state.scheme.points.indexOf(name) + 1);
  if (!state.points.has(name)) chosen.point = later.find((other) => !state.points.has(other));
  edit({ kind: "point", name, at });
}

function chooseTool(tool) {
  editor.dataset.tool = chosen.tool = tool;
  for (const button of $$("button[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
  for (const hint of $$("[data-for]")) hint.hidden = hint.dataset.for !== tool;
}

function resizeBrush(factor) {
  chosen.brush = Math.max(1, Math.min(chosen.brush * factor, 200));
  set($("#brush"), { r: onPhoto(chosen.brush) });
}

const ACTIONS = {
  accept: () => edit({ kind: "accept" }, () => step("next")),
  reject: () => edit({ kind: "reject" }, () => step("next")),
  undo: () => edit({ kind: "undo" }),
  clear: () => edit({ kind: "clear" }),
  next: () => inTurn(() => step("next")),
  previous: () => inTurn(() => step("previous")),
  grid: () => inTurn(() => (location.hash = "")),
  hide: () => editor.classList.toggle("bare"),
  fit,
};
const KEYS = new Map([
  ["[", () => resizeBrush(1 / 1.3)],
  ["]", () => resizeBrush(1.3)],
  [" ", () => (chosen.panning = true)],
  ["delete", () => placePoint(null)],
  ["backspace", () => placePoint(null)],
  ..."123456789".split("").map((digit) => [digit, () => chooseClass(state.scheme.classes[digit - 1])]),
]);

for (const button of $$("aside button")) {
  button.onclick = ACTIONS[button.dataset.do] ?? (() => chooseTool(button.dataset.tool));
  if (button.dataset.key) KEYS.set(button.dataset.key.toLowerCase(), button.onclick);
}
for (const form of $$("[data-defines]")) {
  form.onsubmit = (event) => {
    event.preventDefault();
    define({ kind: form.dataset.defines, name: form.firstChild.value.trim() });
    if (form.dataset.defines === "points") chooseTool("place");
    form.reset();
  };
}
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && key !== "z";
  if (editor.hidden || shortcut || event.target.matches("input") || !KEYS.has(key)) return;
  event.preventDefault();
  if (!event.repeat || "[]".includes(key)) KEYS.get(key)(); // a held key must not accept unseen photos
});
addEventListener("keyup", (event) => event.key === " " && (chosen.panning = false));
addEventListener("beforeunload", (event) => waiting && !editor.classList.contains("loading") && event.preventDefault());

chooseTool("select");
listen(chosen, edit);
