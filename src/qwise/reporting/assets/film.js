// Draws one checkpoint of the data from film.py. Labels only ever go in as textContent.
"use strict";
const byId = (id) => document.getElementById(id);
const film = JSON.parse(byId("film-data").textContent);
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const frames = new Float32Array(bytes(film.frames).buffer);
const optimal = film.optimal && new Float32Array(bytes(film.optimal).buffer);
const right = film.right && bytes(film.right);
const row = (array, index) => array.subarray(index * film.count, (index + 1) * film.count);
const last = film.captions.length - 1;

function short(number, digits = 3) {
  const size = Math.abs(number);
  const notation = size >= 1e15 || (size > 0 && size < 1e-3) ? "scientific" : size >= 1e4 ? "compact" : "standard";
  return (number + 0).toLocaleString("en", { maximumSignificantDigits: digits, notation });
}

function range(values) {
  const finite = values.filter(Number.isFinite);
  return finite.length ? [Math.min(...finite), Math.max(...finite)] : [0, 0];
}

// A cell's marks are drawn in a unit square around its centre.
function inCell(pen, side, [y, x], draw) {
  pen.save();
  pen.setTransform(side, 0, 0, side, (x + 0.5) * side, (y + 0.5) * side);
  draw();
  pen.restore();
}

function write(pen, text, x, y, size) {
  pen.save();
  pen.scale(0.01, 0.01); // browsers do not draw a font smaller than a pixel
  pen.font = `${100 * size}px system-ui, sans-serif`;
  pen.fillStyle = "black";
  pen.fillText(text, 100 * x, 100 * y, 95);
  pen.restore();
}

function drawMap(id, values, [low, high], { actions, marks, scale = (value) => value } = {}) {
  const { rows, cells, moves, shades } = film.map;
  const canvas = byId(id), across = rows[0].length, longest = Math.max(across, rows.length);
  const side = Math.max(1, Math.floor(1000 / longest)), numbered = longest <= 12;
  [canvas.width, canvas.height] = [across * side, rows.length * side];
  const pen = Object.assign(canvas.getContext("2d"), { textAlign: "center", textBaseline: "middle" });
  const fill = (colour) => {
    const width = numbered ? 0.98 : 1;
    pen.fillStyle = colour;
    pen.fillRect(-0.5, -0.5, width, width);
  };
  const eachCell = (draw) =>
    rows.forEach((kinds, y) => [...kinds].forEach((kind, x) => inCell(pen, side, [y, x], () => draw(kind))));

  eachCell((kind) => fill({ "#": "#404040", H: "#bfbfbf" }[kind] ?? "#f4f4f4"));
  cells.forEach(([y, x, state]) => inCell(pen, side, [y, x], () => {
    const share = (scale(values[state]) - scale(low)) / (scale(high) - scale(low)) || 0;
    fill(shades[Math.round(Math.min(Math.max(share, 0), 1) * (shades.length - 1))]);
    if (numbered) write(pen, short(values[state]), 0, actions ? 0.33 : 0, 0.25);
    if (marks && !marks[state]) write(pen, "✗", 0.32, -0.3, numbered ? 0.3 : 0.45);
    if (actions && longest <= 60) {
      const [down, along] = moves[actions[state]];
      pen.translate(0, numbered ? -0.08 : 0);
      pen.rotate(Math.atan2(down, along));
      pen.lineWidth = 0.05;
      pen.stroke(new Path2D("M-.22 0H.22M.06-.14.22 0 .06.14"));
    }
  }));
  eachCell((kind) => {
    if (kind === "S") write(pen, kind, -0.33, -0.3, 0.28);
    else if ("GH".includes(kind)) write(pen, kind, 0, 0, 0.45);
  });
  const legend = byId(`${id}-scale`);
  legend.textContent = `${short(low)} to ${short(high)}`;
  legend.style.background = `linear-gradient(to right, ${shades.join()})`;
}

function fillTable(values, actions, visits, marks) {
  const body = byId("states").tBodies[0];
  body.replaceChildren();
  film.labels.forEach((label, state) => {
    const line = body.insertRow();
    line.append(Object.assign(document.createElement("th"), { scope: "row", textContent: label }));
    const mark = marks && !marks[state] ? "✗ " : "";
    const cells = [mark + film.actions[actions[state]], short(values[state], 4), short(visits[state], 4)];
    if (optimal) cells.push(film.actions[row(optimal, 1)[state]], short(optimal[state], 4));
    for (const text of cells) line.insertCell().textContent = text;
  });
}

function show(moment) {
  const [values, actions, visits] = [0, 1, 2].map((part) => row(frames, 3 * moment + part));
  const marks = right && row(right, moment);
  byId("caption").textContent = film.captions[moment];
  byId("moment").setAttribute("aria-valuetext", film.captions[moment]);
  fillTable(values, actions, visits, marks);
  if (film.map) {
    drawMap("learned", values, range(row(optimal, 0)), { actions, marks });
    drawMap("visits", visits, [0, range(row(frames, 3 * last + 2))[1]], { scale: Math.log1p });
  }
}

if (film.map) {
  const { rows } = film.map;
  document.querySelector(".maps").classList.toggle("wide", rows[0].length >= 2.5 * rows.length);
  drawMap("optimal", row(optimal, 0), range(row(optimal, 0)), { actions: row(optimal, 1) });
}
byId("moment").addEventListener("input", (event) => show(event.target.valueAsNumber));
show(byId("moment").valueAsNumber);
