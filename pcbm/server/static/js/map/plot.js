// Points on a canvas that can be moved, zoomed and lassoed.

import { fill, h } from "../lib/dom.js";
import { arranged, drawDots } from "./dots.js";

const FILLED = 0.94; // of the canvas, by the whole map
const MOST_ZOOM = 400;
const REACH = 12; // how near the pointer must come to a point, in CSS pixels

export class Plot {
  /** What dragging does: "lasso" or "move". Shift does the other. */
  tool = "lasso";
  #canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": "The map. Arrow keys move it, and + and − zoom." });
  #overlay = h("div", { class: "map-names" });
  node = h("div", { class: "plot" }, this.#canvas, this.#overlay);
  #view = { x: 0.5, y: 0.5, zoom: 1 };
  #labels = [];
  #path = [];
  #selected = null;
  #extent;
  #image;
  #painted;
  #dots;
  #waiting = false;

  /** `x` and `y` lie in the unit square, and are NaN for a point with no place. Handlers get rows of those. */
  constructor(x, y, signal, { onlasso, onhover, onpick }) {
    Object.assign(this, { x, y, onlasso, onhover, onpick });
    this.#extent = [x, y].map(
      (axis) => 2 * axis.reduce((most, value) => Math.max(most, Math.abs(value - 0.5) || 0), 0.1),
    );
    const observer = new ResizeObserver(() => this.#resize());
    observer.observe(this.#canvas);
    signal.addEventListener("abort", () => observer.disconnect());
    this.#listen();
  }

  /** Its `colours` are pixels, as ImageData holds them. Points later in its `order` are drawn on top. */
  paint(painted) {
    [this.#painted, this.#dots] = [painted, null];
    this.#redraw();
  }

  /** Fades all but these rows, or with null none. */
  highlight(rows) {
    this.#selected = rows && new Uint8Array(this.x.length);
    rows?.forEach((row) => (this.#selected[row] = 1));
    this.#dots = null;
    this.#redraw();
  }

  /** Each label has a `node`, and the `x` and `y` of its place. */
  label(labels) {
    this.#labels = labels;
    fill(
      this.#overlay,
      labels.map((label) => label.node),
    );
    this.#redraw();
  }

  reset() {
    this.#view = { x: 0.5, y: 0.5, zoom: 1 };
    this.#redraw();
  }

  /** Keeps the place under `at`, in the canvas's pixels, where it is. */
  zoom(factor, at = [this.#canvas.width / 2, this.#canvas.height / 2]) {
    const before = this.#placeOf(at);
    this.#view.zoom = Math.min(Math.max(this.#view.zoom * factor, 0.5), MOST_ZOOM);
    const after = this.#placeOf(at);
    this.#view.x += before[0] - after[0];
    this.#view.y += before[1] - after[1];
    this.#redraw();
  }

  /** Draws one frame now. */
  draw() {
    this.#waiting = false;
    if (!this.#image || !this.#painted) return;
    const { scale, left, top } = this.#projection();
    const size = Math.round(Math.min(Math.max(scale / 2.2 / Math.sqrt(this.x.length), 2), 7 * devicePixelRatio));
    this.#dots ??= arranged(this.x, this.y, this.#painted, this.#selected);
    drawDots(this.#image, this.#dots, { scale, left, top }, size);
    const context = this.#canvas.getContext("2d");
    context.putImageData(this.#image, 0, 0);
    this.#drawLasso(context);
    for (const label of this.#labels) {
      const place = [label.x * scale + left, label.y * scale + top];
      label.node.style.translate = place.map((value) => `calc(${value / devicePixelRatio}px - 50%)`).join(" ");
    }
  }

  #drawLasso(context) {
    if (this.#path.length < 2) return;
    context.beginPath();
    for (const point of this.#path) context.lineTo(...point);
    context.closePath();
    Object.assign(context, { strokeStyle: getComputedStyle(this.node).color, lineWidth: 1.5 * devicePixelRatio });
    context.stroke();
  }

  #redraw() {
    if (!this.#waiting) requestAnimationFrame(() => this.draw());
    this.#waiting = true;
  }

  #resize() {
    const canvas = this.#canvas;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (!width || !height) return;
    Object.assign(canvas, { width, height });
    this.#image = new ImageData(width, height);
    this.draw();
  }

  #projection() {
    const { width, height } = this.#canvas;
    const scale = FILLED * Math.min(width / this.#extent[0], height / this.#extent[1]) * this.#view.zoom;
    return { scale, left: width / 2 - this.#view.x * scale, top: height / 2 - this.#view.y * scale };
  }

  #placeOf([across, down]) {
    const { scale, left, top } = this.#projection();
    return [(across - left) / scale, (down - top) / scale];
  }

  #move(across, down) {
    const { scale } = this.#projection();
    this.#view.x -= across / scale;
    this.#view.y -= down / scale;
    this.#redraw();
  }

  /** The row of the nearest point within reach, or -1. */
  #nearest(at) {
    const [[across, down], { x, y }] = [this.#placeOf(at), this];
    let [best, least] = [-1, ((REACH * devicePixelRatio) / this.#projection().scale) ** 2];
    for (let row = 0; row < x.length; row++) {
      const distance = (x[row] - across) ** 2 + (y[row] - down) ** 2;
      if (distance < least) [best, least] = [row, distance];
    }
    return best;
  }

  /** The lasso is filled once, so that a long one costs no more for each point than a short one. */
  #lassoed() {
    const { width, height } = this.#canvas;
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    for (const point of this.#path) context.lineTo(...point);
    context.fill();
    const filled = new Uint32Array(context.getImageData(0, 0, width, height).data.buffer);
    const { scale, left, top } = this.#projection();
    return [...this.x.keys()].filter((row) => {
      const [column, line] = [Math.floor(this.x[row] * scale + left), Math.floor(this.y[row] * scale + top)];
      return column >= 0 && column < width && filled[line * width + column];
    });
  }

  #listen() {
    const on = (type, listener) => this.#canvas.addEventListener(type, listener);
    const at = ({ clientX, clientY }) => {
      const { left, top } = this.#canvas.getBoundingClientRect();
      return [(clientX - left) * devicePixelRatio, (clientY - top) * devicePixelRatio];
    };
    let drag;
    on("pointerdown", (event) => {
      if (event.button) return;
      this.#canvas.setPointerCapture(event.pointerId);
      drag = { last: at(event), travelled: 0, lasso: (this.tool === "lasso") !== event.shiftKey };
      this.#path = drag.lasso ? [drag.last] : [];
      this.onhover(-1);
    });
    on("pointermove", (event) => {
      if (!drag) return this.onhover(this.#nearest(at(event)), event);
      const step = at(event).map((value, axis) => value - drag.last[axis]);
      Object.assign(drag, { last: at(event), travelled: drag.travelled + Math.hypot(...step) });
      if (!drag.lasso) return this.#move(...step);
      this.#path.push(drag.last);
      this.#redraw();
    });
    on("pointerup", (event) => {
      if (drag?.travelled < REACH) this.onpick(this.#nearest(at(event)));
      else if (drag?.lasso) this.onlasso(this.#lassoed());
    });
    on("lostpointercapture", () => {
      [drag, this.#path] = [null, []];
      this.#redraw();
    });
    on("pointerleave", () => this.onhover(-1));
    // On the whole plot, so that a cluster's name does not interrupt the zoom.
    this.node.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), at(event));
    });
    on("keydown", (event) => {
      const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || !(step || factor)) return;
      event.preventDefault();
      if (step) this.#move(...step);
      else this.zoom(factor);
    });
  }
}
