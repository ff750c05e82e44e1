// Draws the points. Writing pixels directly is many times quicker than a canvas path for each point.

import { channels } from "./colours.js";
import { data, everyRow } from "./data.js";
import { clamp, element } from "./dom.js";

const PAPER = "#ffffff";
const FADED = [222, 225, 231];
// Cells along the longer side of the soft wash of colour behind the points: fewer is softer.
const WASH_CELLS = 56;

// A stride coprime to the count visits every row once, so that no group or date is always on top.
export const paintOrder = everyRow.map((i) => (i * 1000003) % everyRow.length);

// A disc, or a cross for an outlier, as [dx, dy, coverage, ...].
function stamp(radius, cross) {
  const reach = Math.ceil(radius) + 1;
  const pixels = [];
  for (let dy = -reach; dy <= reach; dy++) {
    for (let dx = -reach; dx <= reach; dx++) {
      const inside = radius - Math.hypot(dx, dy);
      const onArm = Math.max(0.45, radius / 5.5) - Math.abs(Math.abs(dx) - Math.abs(dy)) / Math.SQRT2;
      const coverage = clamp((cross ? Math.min(inside, onArm) : inside) + 0.5, 0, 1);
      if (coverage) pixels.push(dx, dy, coverage);
    }
  }
  return Float32Array.from(pixels);
}

function paintWash(context, { xs, ys, rows, scheme, ratio }) {
  const { width, height } = context.canvas;
  const cell = Math.max(width, height) / WASH_CELLS;
  const [across, down] = [Math.ceil(width / cell), Math.ceil(height / cell)];
  const sums = new Float32Array(across * down * 4);
  const colours = scheme.colours.map((colour) => [...channels(colour), 1]);
  let drawn = 0;
  for (const row of rows) {
    const [x, y] = [Math.floor((xs[row] * ratio) / cell), Math.floor((ys[row] * ratio) / cell)];
    if (x < 0 || y < 0 || x >= across || y >= down) continue;
    for (let c = 0; c < 4; c++) sums[(y * across + x) * 4 + c] += colours[scheme.index[row]][c];
    drawn++;
  }
  const image = new ImageData(across, down);
  const weights = [1, 4, 6, 4, 1];
  const even = Math.max(1, drawn / (across * down));
  for (let at = 0; at < across * down; at++) {
    const total = [0, 0, 0, 0];
    for (let i = 0; i < 25; i++) {
      const [x, y] = [(at % across) + (i % 5) - 2, Math.floor(at / across) + Math.floor(i / 5) - 2];
      if (x < 0 || y < 0 || x >= across || y >= down) continue;
      const weight = (weights[i % 5] * weights[Math.floor(i / 5)]) / 256;
      for (let c = 0; c < 4; c++) total[c] += weight * sums[(y * across + x) * 4 + c];
    }
    for (let c = 0; c < 3; c++) image.data[at * 4 + c] = total[c] / total[3];
    const fromEdge = Math.min(at % across, across - 1 - (at % across), Math.floor(at / across), down - 1 - at / across);
    image.data[at * 4 + 3] = 46 * (1 - Math.exp(-total[3] / even)) * clamp(fromEdge / 3, 0, 1);
  }
  const wash = element("canvas", { width: across, height: down });
  wash.getContext("2d").putImageData(image, 0, 0);
  context.imageSmoothingQuality = "high";
  context.drawImage(wash, 0, 0, across * cell, down * cell);
}

// `xs` and `ys` are in CSS pixels and `ratio` turns them into the canvas's. `chosen` rows stand out from the rest.
export function paint(context, { xs, ys, scheme, chosen, radius, ratio }) {
  const { width, height } = context.canvas;
  context.fillStyle = PAPER;
  context.fillRect(0, 0, width, height);
  paintWash(context, { xs, ys, rows: chosen ?? everyRow, scheme, ratio });

  const image = context.getImageData(0, 0, width, height);
  const pixels = image.data;
  const layer = (rows, size, opacity, colourOf) => {
    const stamps = [stamp(size * ratio, false), stamp((size * 1.25 + 1.2) * ratio, true)];
    for (const row of rows) {
      const [left, top] = [Math.round(xs[row] * ratio), Math.round(ys[row] * ratio)];
      if (left < 0 || top < 0 || left >= width || top >= height) continue;
      const shape = stamps[data.outliers[row]];
      const colour = colourOf(row);
      for (let i = 0; i < shape.length; i += 3) {
        const x = left + shape[i];
        const y = top + shape[i + 1];
        if (x < 0 || y < 0 || x >= width || y >= height) continue;
        const at = (y * width + x) * 4;
        const cover = shape[i + 2] * opacity;
        for (let c = 0; c < 3; c++) pixels[at + c] += (colour[c] - pixels[at + c]) * cover;
      }
    }
  };
  const colours = scheme.colours.map(channels);
  const darker = colours.map((colour) => colour.map((value) => value * 0.62));
  if (chosen) layer(paintOrder, radius, 0.9, () => FADED);
  const size = chosen && chosen.length < 500 ? Math.max(radius, 2.6) : radius;
  layer(chosen ?? paintOrder, size, 0.82, (row) => (data.outliers[row] ? darker : colours)[scheme.index[row]]);
  context.putImageData(image, 0, 0);
}


export function strokePath(context, points, ratio, colour) {
  Object.assign(context, { strokeStyle: colour, lineWidth: ratio });
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x * ratio, y * ratio);
  context.stroke();
}

