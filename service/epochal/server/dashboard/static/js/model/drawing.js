// For models of images: draw one, or pick a file.

import { h } from "../dom.js";
import { card } from "../widgets.js";
import { Answer } from "./answer.js";

const SIDE = 280;
const STROKE = 20;

export function drawingCard(model) {
  const answer = new Answer(model);
  const pad = h("canvas.pad", {
    width: SIDE,
    height: SIDE,
    role: "img",
    "aria-label": "Drawing pad",
  });
  const pen = pad.getContext("2d", { willReadFrequently: true });
  Object.assign(pen, {
    strokeStyle: "#fff",
    lineWidth: STROKE,
    lineCap: "round",
    lineJoin: "round",
  });
  let last = null;

  function clear() {
    pen.fillRect(0, 0, SIDE, SIDE);
    answer.clear();
  }

  function drawTo({ offsetX, offsetY }) {
    const point = [offsetX, offsetY].map((offset) => (offset * SIDE) / pad.clientWidth);
    pen.beginPath();
    pen.moveTo(...(last ?? point));
    pen.lineTo(...point);
    pen.stroke();
    last = point;
  }

  pad.onpointerdown = (event) => {
    pad.setPointerCapture(event.pointerId);
    drawTo(event);
  };
  pad.onpointermove = (event) => last && drawTo(event);
  pad.onlostpointercapture = () => {
    last = null;
    pad.toBlob((picture) => answer.ask(picture));
  };

  async function open() {
    const [file] = picker.files;
    picker.value = "";
    clear();
    answer.ask(file);
    const picture = await createImageBitmap(file).catch(() => null); // The server says what is wrong.
    if (!picture) return;
    const scale = SIDE / Math.max(picture.width, picture.height);
    const [width, height] = [scale * picture.width, scale * picture.height];
    pen.drawImage(picture, (SIDE - width) / 2, (SIDE - height) / 2, width, height);
  }

  const picker = h("input", {
    type: "file",
    accept: "image/*",
    hidden: true,
    onchange: open,
  });
  const buttons = h(
    "div.row",
    h("button", { onclick: clear }, "Clear"),
    h("button", { onclick: () => picker.click() }, "Use a picture…"),
    picker,
  );
  clear();
  return card(
    [
      model.inputs.digits ? "Draw a digit" : "Draw an image",
      h("small", "In the black square"),
    ],
    h("div.trial.drawing", h("div.stack", pad, buttons), answer.element),
  );
}
