// The canvas: zoom, pan and drawing. Its units are the photo's pixels.

import { $, make, set } from "./shared.js";

const COLOURS = ["#00e5ff", "#ff40a0", "#ffd600", "#aa78ff", "#ff8020"]; // as in the overlays
const stage = $("#stage");
let view = { x: 0, y: 0, scale: 1 }; // the middle, and photo pixels to a screen pixel
let size = [1, 1];
let marks = [];

export const colourOf = (index) => COLOURS[index % COLOURS.length];
export const onPhoto = (screenPixels) => screenPixels * view.scale;

export function placeOf(event) {
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(stage.getScreenCTM().inverse());
  return [point.x, point.y];
}

export const isInside = (place) => place.every((value, axis) => value >= -0.5 && value <= size[axis] - 0.5);

export function showPicture(url, photoSize) {
  size = photoSize;
  const loaded = new Promise((onload, reject) => {
    const onerror = () => reject(new Error("The photo could not be shown."));
    set($("#picture"), { onload, onerror, href: url, width: size[0], height: size[1] });
  });
  fit();
  return loaded;
}

export function fit() {
  const { width, height } = stage.getBoundingClientRect();
  look({ x: size[0] / 2, y: size[1] / 2, scale: 1.04 * Math.max(size[0] / width, size[1] / height) });
}

export function pan(right, down) {
  look({ x: view.x - onPhoto(right), y: view.y - onPhoto(down) });
}

export function draw(state, chosenPoint) {
  const paths = state.scheme.classes.map((name, index) =>
    make("path", { d: state.outlines.get(name) ?? "", colour: colourOf(index) }));
  $("#outlines").replaceChildren(...paths);
  const standards = state.standards.map(([percent, ...at], index) => (
    { at, text: `${percent}%`, radius: state.standards_radius_px, class: "standard", edit: { kind: "standard", index } }));
  const points = state.scheme.points.map((name, index) => (
    { at: state.points.get(name), text: `${index + 1}`, class: name === chosenPoint ? "chosen" : "", edit: { kind: "point", name } }));
  marks = [...standards, ...points.filter((point) => point.at)];
  drawMarks();
}

export const markAt = (event) => marks[event.target.closest("#marks g")?.dataset.index];

export function drawMarks() {
  $("#marks").replaceChildren(...marks.map((mark, index) => {
    const radius = Math.max(mark.radius ?? 0, onPhoto(mark.class === "standard" ? 10 : 5.5));
    return make(
      "g",
      { class: mark.class, transform: `translate(${mark.at})`, "data-index": index },
      make("circle", { r: radius }),
      make("text", { x: radius + onPhoto(2), y: -radius / 2, "font-size": onPhoto(13) }, mark.text),
    );
  }));
}

function look(changes) {
  view = { ...view, ...changes };
  const box = stage.getBoundingClientRect();
  const [width, height] = [onPhoto(box.width), onPhoto(box.height)];
  if (width) set(stage, { viewBox: [view.x - width / 2, view.y - height / 2, width, height].join(" ") });
  drawMarks();
}

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  const [x, y] = placeOf(event);
  const wanted = view.scale * Math.exp(Math.max(-100, Math.min(event.deltaY, 100)) / 400);
  const scale = Math.max(0.03, Math.min(wanted, Math.max(...size) / 200));
  const factor = scale / view.scale;
  look({ x: x + (view.x - x) * factor, y: y + (view.y - y) * factor, scale });
}, { passive: false });
addEventListener("resize", () => look({}));
