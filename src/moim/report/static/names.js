// Puts the groups' names on the map, largest first, each in the nearest free place. Zooming in frees more places.

// Offsets tried in turn, in heights of a name. A name that had to move far gets a line to its group.
const NUDGES = [[0, 0], [0, -0.7], [0, 0.7], [1.5, 0], [-1.5, 0], [0, -1.5], [0, 1.5], [2, -1.4], [-2, 1.4], [2, 1.4], [-2, -1.4]];
// Names may cover this part of the map; more would hide the points.
const NAMES_COVER = 0.17;

let tags = [];

function makeNames() {
  const { names, sizes, colours } = level();
  const largest = Math.max(...sizes);
  tags = names.map((name, group) => {
    // The ranking beside the map does the same from the keyboard, without a second run of tab stops.
    const node = tinted(element("button", { tabIndex: -1 }, name), colours[group]);
    node.dataset.group = group;
    node.style.setProperty("--w", Math.sqrt(sizes[group] / largest).toFixed(2));
    return { group, node };
  });
  tags.sort((a, b) => sizes[b.group] - sizes[a.group]);
  $("#names").replaceChildren(...tags.map((tag) => tag.node));
}

function placeNames(context, { xs, ys, width, height, ratio }) {
  const overlap = (a, b) => Math.abs(a.x - b.x) * 2 < a.w + b.w + 6 && Math.abs(a.y - b.y) * 2 < a.h + b.h + 4;
  const taken = $$("#map .floating:not([hidden])").map((node) => {
    const [w, h] = [node.offsetWidth, node.offsetHeight];
    return { x: node.offsetLeft + w / 2, y: node.offsetTop + h / 2, w, h };
  });
  const present = state.rows && new Set(state.rows.map(groupOf));
  const sizes = tags.map(({ node }) => [node.offsetWidth, node.offsetHeight]);
  let room = NAMES_COVER * width * height;
  tags.forEach(({ group, node }, i) => {
    const [w, h] = sizes[i];
    const spot = level().spots[state.view][group];
    const [x, y] = [xs[spot], ys[spot]];
    const wanted = spot !== null && x >= 0 && x <= width && y >= 0 && y <= height && (present?.has(group) ?? true);
    const places = NUDGES.map(([dx, dy]) => ({
      x: clamp(x + dx * h, w / 2 + 4, width - w / 2 - 4),
      y: clamp(y + dy * h, h / 2 + 4, height - h / 2 - 4),
      w,
      h,
    }));
    const place = wanted && room > 0 && places.find((box) => !taken.some((other) => overlap(box, other)));
    node.style.visibility = place ? "visible" : "hidden";
    if (!place) return;
    taken.push(place);
    room -= w * h;
    node.style.translate = `${Math.round(place.x - w / 2)}px ${Math.round(place.y - h / 2)}px`;
    if (Math.abs(place.y - y) > h) strokePath(context, [[x, y], [place.x, place.y]], ratio, "#596273");
  });
}

function strokePath(context, points, ratio, colour) {
  Object.assign(context, { strokeStyle: colour, lineWidth: ratio });
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x * ratio, y * ratio);
  context.stroke();
}

