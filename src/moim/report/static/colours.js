// Colour schemes. A scheme has `colours`, each row's index into them, and what its legend shows.

const NO_COLOUR = "#b4bac4";
const SHADES = 32;
// A number column with no more values than a 0 to 10 rating gets one legend entry for each.
const FEW_VALUES = 11;

const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

function shade(position) {
  const scaled = position * (data.ramp.length - 1);
  const step = Math.min(Math.floor(scaled), data.ramp.length - 2);
  const [from, to] = [channels(data.ramp[step]), channels(data.ramp[step + 1])];
  const mixed = from.map((value, i) => Math.round(value + (to[i] - value) * (scaled - step)));
  return "#" + mixed.map((value) => value.toString(16).padStart(2, "0")).join("");
}

function keyedScheme(values, keys, colours) {
  const places = new Map(keys.map((key, place) => [key, place]));
  const index = values.map((value) => places.get(value) ?? keys.length);
  const entries = keys.map(cellText);
  if (index.includes(keys.length)) entries.push(say("other"));
  return { index, colours: [...colours.slice(0, keys.length), NO_COLOUR], entries };
}

function categoryScheme(values) {
  const counts = new Map();
  for (const value of values) if (value !== null) counts.set(value, (counts.get(value) ?? 0) + 1);
  const commonest = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, data.palette.length);
  commonest.sort((a, b) => String(a).localeCompare(String(b), undefined, { numeric: true }));
  return keyedScheme(values, commonest, data.palette);
}

function rampScheme(values, low, high, format) {
  const place = (value) => Math.round(clamp((value - low) / (high - low || 1), 0, 1) * (SHADES - 1));
  const colours = Array.from({ length: SHADES }, (_, i) => shade(i / (SHADES - 1)));
  const index = values.map((value) => (value === null ? SHADES : place(value)));
  return { index, colours: [...colours, NO_COLOUR], ends: [format(low), format(high)] };
}

function numberScheme(values, format = cellText, clipped = 0.02) {
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  const keys = [...new Set(sorted)];
  if (keys.length <= FEW_VALUES) {
    const scheme = keyedScheme(values, keys, keys.map((_, i) => shade(i / (keys.length - 1 || 1))));
    keys.forEach((key, i) => (scheme.entries[i] = format(key)));
    return scheme;
  }
  // The ramp leaves out the extremes, which would otherwise squeeze every other row into one shade.
  const cut = sorted[Math.floor(sorted.length * clipped)] < sorted[Math.floor(sorted.length * (1 - clipped))] ? clipped : 0;
  const skipped = Math.floor(sorted.length * cut);
  const [low, high] = [sorted[skipped], sorted.at(-1 - skipped)];
  const ends = [(low > sorted[0] ? "≤ " : "") + format(low), (high < sorted.at(-1) ? "≥ " : "") + format(high)];
  return { ...rampScheme(values, low, high, format), ends };
}

function currentScheme() {
  if (state.colour === "group") {
    // A comment that mentions the picked group takes its colour, whatever its main one.
    const [picked, none] = [state.pick?.group, level().colours.length];
    const index = everyRow.map((row) => (mentionOf(row, picked) ?? mentionsOf(row)[0] ?? [none])[0]);
    return { index, colours: [...level().colours, NO_COLOUR] };
  }
  if (state.colour === "plain") return { index: everyRow.map(() => 0), colours: ["#8a92a1"] };
  if (state.colour === "confidence") return rampScheme(data.confidence, 0, 100, (value) => `${value}%`);
  const { kind, values } = data.columns[state.colour];
  if (kind === "number") return numberScheme(values);
  if (kind !== "date") return categoryScheme(values);
  const days = values.map((value) => (value === null ? null : Date.parse(value.slice(0, 10)) || 0));
  return numberScheme(days, (day) => new Date(day).toISOString().slice(0, 10), 0);
}

// Each entry counts its rows among `rows`, and narrows the choice to them.
function showLegend(scheme, rows) {
  function entry(className, title, test) {
    const chosen = state.filter?.title === title;
    const onclick = () => {
      state.filter = chosen ? null : { title, test };
      updateRows();
      $$("#legend button").find((button) => button.firstChild.data === title).focus();
    };
    const size = element("small", {}, count(rows.filter(test).length));
    return element("button", { className, onclick, ariaPressed: chosen }, title, size);
  }
  const parts = (scheme.entries ?? []).map((title, i) =>
    tinted(entry("dotted", title, (row) => scheme.index[row] === i), scheme.colours[i]),
  );
  if (scheme.ends) {
    const ramp = tinted(element("i"), `linear-gradient(90deg,${data.ramp})`);
    parts.push(element("span", { className: "scale" }, scheme.ends[0], ramp, scheme.ends[1]));
  }
  if (data.outliers.includes(1)) parts.push(entry("outliers", say("outliers"), (row) => data.outliers[row]));
  $("#legend").replaceChildren(...parts);
}

