// Calls to the server, and making elements. Text only ever becomes text nodes.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

const SVG_TAGS = new Set(["g", "path", "circle", "text"]);

export function make(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.append(...children);
  return set(element, attributes);
}

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "colour") element.style.color = value;
    else element.setAttribute(name, value);
  }
  return element;
}

export function tell(message) {
  $("#notice").textContent = message;
  $("#notice").hidden = !message;
}

export const address = (route, query) => `${route}?${new URLSearchParams(query)}`;
export const link = (name) => `#${new URLSearchParams({ photo: name })}`;

export async function call(url, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, body && post).catch(() => {
    throw new Error("The server does not answer. Start `phenolens review` again, and check your last change.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  if (answer?.fault) tell(answer.fault);
  return answer;
}

export function badge(card) {
  const text = card.review || (card.status === "failed" ? "failed" : card.doubt.toFixed(2));
  const kind = card.review || (card.status === "failed" ? "failed" : card.reasons && "doubtful");
  return { text, class: `badge ${kind}`, title: card.review ? "Review" : "Doubt" };
}
