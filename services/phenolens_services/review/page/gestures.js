// What the pointer does on the canvas.

import { $, set } from "./shared.js";
import { drawMarks, isInside, markAt, onPhoto, pan, placeOf } from "./stage.js";

const CLICK_SLACK = 4; // screen pixels

/** `chosen` holds the tool, class, point and brush; `edit` saves a change. */
export function listen(chosen, edit) {
  const stage = $("#stage");
  let gesture = null;

  const labelOf = (event) => (event.button === 2 || event.altKey || event.ctrlKey ? null : chosen.label);

  function dragMark(mark, start) {
    const offset = placeOf(start).map((value, axis) => mark.at[axis] - value);
    let moved = false;
    return {
      move(event) {
        moved = true;
        mark.at = placeOf(event).map((value, axis) => value + offset[axis]);
        drawMarks();
      },
      end() {
        if (mark.edit.kind === "point") chosen.choosePoint(mark.edit.name);
        if (moved) edit({ ...mark.edit, at: mark.at });
      },
    };
  }

  function paint(start) {
    const stroke = { kind: "stroke", path: [placeOf(start)], radius: onPhoto(chosen.brush), label: labelOf(start) };
    const show = () => set($("#stroke"), { points: [stroke.path[0], ...stroke.path].join(" "), "stroke-width": 2 * stroke.radius });
    show();
    return {
      move: (event) => stroke.path.push(placeOf(event)) && show(),
      end: () => edit(stroke).finally(() => gesture || set($("#stroke"), { points: "" })),
    };
  }

  function clickOrPan(start) {
    let last = start;
    return {
      move(event) {
        if (last === start && Math.hypot(event.x - start.x, event.y - start.y) < CLICK_SLACK) return;
        pan(event.x - last.x, event.y - last.y);
        last = event;
      },
      end() {
        const at = placeOf(start);
        if (last !== start || chosen.panning || start.button === 1 || !isInside(at)) return;
        if (chosen.tool === "select") edit({ kind: "click", at, label: labelOf(start), small: start.shiftKey });
        else if (start.button === 0) chosen.placePoint(at);
      },
    };
  }

  stage.onpointerdown = (event) => {
    const mark = markAt(event);
    document.activeElement.blur();
    stage.setPointerCapture(event.pointerId);
    if (chosen.panning || event.button === 1) gesture = clickOrPan(event);
    else if (chosen.tool === "brush") gesture = paint(event);
    else gesture = mark && event.button === 0 ? dragMark(mark, event) : clickOrPan(event);
  };
  stage.onpointermove = (event) => {
    const [cx, cy] = placeOf(event);
    set($("#brush"), { cx, cy, r: onPhoto(chosen.brush) });
    gesture?.move(event);
  };
  stage.onpointerup = () => {
    const ended = gesture;
    gesture = null;
    ended?.end();
  };
  stage.oncontextmenu = (event) => event.preventDefault();
}
