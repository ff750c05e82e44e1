// The map's camera: where each row is on the screen, and which row is under the pointer.

import { data, everyRow } from "./data.js";
import { $, clamp } from "./dom.js";
import { makeNames, placeNames } from "./names.js";
import { paint, strokePath } from "./paint.js";
import { selection, state, subscribe } from "./state.js";

const MAX_ZOOM = 60;
const MARGIN = 28;

export const map = $("#map");
const pen = $("#map canvas").getContext("2d", { willReadFrequently: true });
// The camera's centre is in fractions of the map's size, so that it survives a change of size.
const camera = { zoom: 1, x: 0, y: 0 };
const screenXs = new Float32Array(everyRow.length);
const screenYs = new Float32Array(everyRow.length);
let outline = null;
let frame = 0;

export const isZoomed = () => camera.zoom > 1;
export const placeOf = (row) => [screenXs[row], screenYs[row]];

function project(width, height) {
  const [xs, ys] = data.views[state.view];
  const [spanX, spanY] = [xs, ys].map((values) => values.reduce((a, b) => Math.max(a, b)));
  const fitX = (width - 2 * MARGIN) / (spanX || 1);
  const fitY = (height - 2 * MARGIN) / (spanY || 1);
  // t-SNE's axes carry no meaning, so it may stretch a little to fill the frame. PCA keeps its proportions.
  const fit = Math.min(fitX, fitY) * (state.view === "tsne" ? 1.6 : 1);
  const [scaleX, scaleY] = [Math.min(fitX, fit), Math.min(fitY, fit)];
  for (const row of everyRow) {
    screenXs[row] = width / 2 + ((xs[row] - spanX / 2) * scaleX - camera.x * width) * camera.zoom;
    screenYs[row] = height / 2 + ((spanY / 2 - ys[row]) * scaleY - camera.y * height) * camera.zoom;
  }
}

export function draw() {
  frame = 0;
  const [width, height] = [map.clientWidth, map.clientHeight];
  if (!width || !height) return;
  const ratio = document.documentElement.classList.contains("printing") ? 3 : Math.min(devicePixelRatio, 2);
  Object.assign(pen.canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
  project(width, height);
  const spacing = Math.sqrt((width * height) / everyRow.length);
  const radius = clamp(0.55 * spacing ** 0.58 * camera.zoom ** 0.4, 0.9, 5);
  const scene = { xs: screenXs, ys: screenYs, width, height, ratio, radius, scheme: selection.scheme, chosen: selection.rows };
  paint(pen, scene);
  placeNames(pen, scene);
  if (outline) strokePath(pen, [...outline, outline[0]], ratio, "#161b26");
  map.classList.toggle("zoomed", isZoomed());
}

function redraw() {
  frame ||= requestAnimationFrame(draw);
}

// Draws a lasso's path over the points, or none.
export function showOutline(path) {
  outline = path;
  redraw();
}

export function pan(dx, dy) {
  const reach = 0.5 - 0.5 / camera.zoom ** 2;
  camera.x = clamp(camera.x - dx / map.clientWidth / camera.zoom, -reach, reach);
  camera.y = clamp(camera.y - dy / map.clientHeight / camera.zoom, -reach, reach);
  $("#tip").hidden = true;
  redraw();
}

// The point (x, y) stays where it is.
export function zoomBy(factor, x = map.clientWidth / 2, y = map.clientHeight / 2) {
  const before = camera.zoom;
  camera.zoom = clamp(before * factor, 1, MAX_ZOOM);
  const growth = camera.zoom / before - 1;
  pan((map.clientWidth / 2 - x) * growth, (map.clientHeight / 2 - y) * growth);
}

const squareGap = (row, x, y) => (screenXs[row] - x) ** 2 + (screenYs[row] - y) ** 2;

export function rowAt(x, y, rows = everyRow) {
  let [nearest, least] = [null, 12 ** 2];
  for (const row of rows) if (squareGap(row, x, y) < least) [nearest, least] = [row, squareGap(row, x, y)];
  return nearest;
}

// A point is inside a path if a ray from it crosses the path an odd number of times.
export function rowsInside(path) {
  return everyRow.filter((row) => {
    const [x, y] = [screenXs[row], screenYs[row]];
    let inside = false;
    for (let i = 0, a = path.at(-1); i < path.length; a = path[i++]) {
      const b = path[i];
      if (a[1] > y !== b[1] > y && x < a[0] + ((y - a[1]) * (b[0] - a[0])) / (b[1] - a[1])) inside = !inside;
    }
    return inside;
  });
}


subscribe((changed) => {
  if (changed.has("level")) makeNames();
  if (changed.has("view")) zoomBy(0);
  map.classList.toggle("by-group", state.colour === "group");
  redraw();
});
new ResizeObserver(redraw).observe(map);
