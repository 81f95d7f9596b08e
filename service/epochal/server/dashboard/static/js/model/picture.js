// For models of pictures: pick a file, or draw.

import { h } from "../dom.js";
import { card } from "../widgets.js";
import { Answer } from "./answer.js";

const SIDE = 280;
const STROKE = 20;

export const takesPictures = ({ pixels, shape }) => pixels && shape.length > 1;

/** `onStart` and `onEnd` are called around each stroke. */
function drawOn(pad, onStart, onEnd) {
  const pen = pad.getContext("2d");
  Object.assign(pen, {
    strokeStyle: "#fff",
    lineWidth: STROKE,
    lineCap: "round",
    lineJoin: "round",
  });
  let last = null;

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
    onStart();
    drawTo(event);
  };
  pad.onpointermove = (event) => last && drawTo(event);
  pad.onlostpointercapture = () => {
    last = null;
    onEnd();
  };
}

export function pictureCard(model, extras) {
  const { digits, resize, shape } = model.inputs;
  // White strokes on black are nothing like a colour picture or a garment.
  const isDrawable = (shape[2] ?? 1) === 1 && resize !== "trim";
  const answer = new Answer(model, extras);
  const pad = h(isDrawable ? "canvas.pad" : "canvas.pad.still", {
    width: SIDE,
    height: SIDE,
    role: "img",
    "aria-label": isDrawable ? "Drawing pad" : "The chosen picture",
  });
  const pen = pad.getContext("2d", { willReadFrequently: true });
  let chosen = null;

  function clear() {
    chosen = null;
    if (isDrawable) pen.fillRect(0, 0, SIDE, SIDE);
    else pen.clearRect(0, 0, SIDE, SIDE);
    answer.clear();
  }

  async function open(file) {
    picker.value = "";
    clear();
    chosen = file;
    // The server tells the format from the content, where the browser would go by the name.
    answer.ask(new Blob([file], { type: "image/*" }));
    const picture = await createImageBitmap(file).catch(() => null); // The server reads more formats.
    if (!picture || file !== chosen) return;
    const scale = SIDE / Math.max(picture.width, picture.height);
    const [width, height] = [scale * picture.width, scale * picture.height];
    pen.drawImage(picture, (SIDE - width) / 2, (SIDE - height) / 2, width, height);
  }

  pad.ondragover = (event) => event.preventDefault();
  pad.ondrop = (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length) open(event.dataTransfer.files[0]);
  };
  if (isDrawable) {
    const ask = () => pad.toBlob((picture) => answer.ask(picture));
    drawOn(pad, () => answer.outdate("Drawing…"), ask);
  }

  const picker = h("input", {
    type: "file",
    accept: "image/*",
    hidden: true,
    onchange: () => open(picker.files[0]),
  });
  const buttons = h(
    "div.row",
    h("button", { onclick: clear }, "Clear"),
    h("button", { onclick: () => picker.click() }, "Use a picture…"),
    picker,
  );
  clear();
  const [title, hint] = isDrawable
    ? [digits ? "Draw a digit" : "Draw an image", "In the black square"]
    : ["Try a picture", "Choose a file, or drop it on the square"];
  return card(
    [title, h("small", hint)],
    h("div.trial.drawing", h("div.stack", pad, buttons), answer.element),
  );
}
