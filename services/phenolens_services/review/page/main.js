// The address chooses the screen, so that Back and Reload work.

import { showEditor } from "./editor.js";
import { showGrid } from "./grid.js";
import { $, tell } from "./shared.js";

function route() {
  const photo = new URLSearchParams(location.hash.slice(1)).get("photo");
  $("#grid").hidden = photo !== null;
  $("#editor").hidden = photo === null;
  if (photo === null) showGrid();
  else showEditor(photo);
}

$("#notice").onclick = () => tell("");
addEventListener("unhandledrejection", (event) => tell(event.reason.message));
addEventListener("hashchange", route);
route();
