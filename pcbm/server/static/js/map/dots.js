// Writes points straight into an image's pixels. A canvas path for each of 100,000 points would take many frames.

const FADED = 0x40ffffff; // a mask that leaves little of a pixel's opacity

/** The placed points in the order of drawing, so that a frame reads memory from end to end. Selected ones come last. */
export function arranged(x, y, { colours, order }, selected) {
  const placed = order.filter((row) => !Number.isNaN(x[row]));
  const rows = selected
    ? [...placed.filter((row) => !selected[row]), ...placed.filter((row) => selected[row])]
    : placed;
  return {
    x: Float32Array.from(rows, (row) => x[row]),
    y: Float32Array.from(rows, (row) => y[row]),
    colours: Int32Array.from(rows, (row) => (!selected || selected[row] ? colours[row] : colours[row] & FADED)),
  };
}

/** Each dot is `size` pixels wide, around its point's place times `scale`, plus `left` and `top`. */
export function drawDots(image, { x, y, colours }, { scale, left, top }, size) {
  const { width, height } = image;
  const pixels = new Int32Array(image.data.buffer).fill(0);
  const offsets = disc(size, width);
  const margin = (size - 1) / 2;
  for (let at = 0; at < x.length; at++) {
    const column = x[at] * scale + left - margin;
    const line = y[at] * scale + top - margin;
    if (column < 0 || line < 0 || column > width - size || line > height - size) continue;
    const corner = (line | 0) * width + (column | 0);
    const colour = colours[at];
    for (let pixel = 0; pixel < offsets.length; pixel++) pixels[corner + offsets[pixel]] = colour;
  }
}

/** Where a dot's pixels lie in the image, counted from the corner of its square. */
function disc(size, width) {
  const [offsets, middle] = [[], (size - 1) / 2];
  for (let down = 0; down < size; down++) {
    for (let across = 0; across < size; across++) {
      if (Math.hypot(down - middle, across - middle) <= size / 2) offsets.push(down * width + across);
    }
  }
  return Int32Array.from(offsets);
}
