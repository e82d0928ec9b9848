const COLOURS = ["#9ecae1", "#fdae6b", "#a1d99b", "#fc9272", "#bcbddc", "#e7cb94", "#f7b6d2",
  "#c7c7c7", "#dbdb8d", "#9edae5", "#6baed6", "#fd8d3c", "#74c476", "#de9ed6", "#9e9ac8", "#e7ba52"];
const RADIUS = 198, HOLE = 42, LARGEST_TYPE = 15, SMALLEST_TYPE = 8;
const colours = new Map();

// A symbol keeps its colour from concept to concept.
function colourOf(symbol) {
  if (!colours.has(symbol)) colours.set(symbol, COLOURS[colours.size % COLOURS.length]);
  return colours.get(symbol);
}

function shape(tag, attributes, parent, text = "") {
  const made = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return Object.assign(made, {textContent: text});
}

// Each of `prefixes` is its parent's number, its last symbol and its count. Parents come first.
function prefixTree(rounds, prefixes) {
  const nodes = [{symbols: [], count: rounds, children: []}];
  for (const [number, symbol, count] of prefixes) {
    const parent = nodes[number];
    nodes.push({parent, symbols: [...parent.symbols, symbol], count, children: []});
    parent.children.push(nodes.at(-1));
  }
  return nodes[0];
}

const depthOf = node => Math.max(0, ...node.children.map(child => 1 + depthOf(child)));
const pointAt = (turn, radius) => [radius * Math.sin(2 * Math.PI * turn), -radius * Math.cos(2 * Math.PI * turn)];

// In two halves, since one arc cannot make a whole circle.
function segmentPath(from, to, inner, outer) {
  const arc = (radius, sweep, turns) => turns.map(turn => `A${radius},${radius} 0 0 ${sweep} ${pointAt(turn, radius)}`);
  const middle = (from + to) / 2, join = to - from > 0.99999 ? "M" : "L";
  return `M${pointAt(from, outer)}${arc(outer, 1, [middle, to]).join("")}` +
    `${join}${pointAt(to, inner)}${arc(inner, 0, [middle, from]).join("")}Z`;
}

function drawSunburst(svg, centre, gap) {
  const ring = (RADIUS - HOLE) / Math.max(1, depthOf(centre));
  const write = (text, [x, y], width, height) => {
    const size = Math.min(LARGEST_TYPE, height, 1.5 * width / [...text].length);
    if (size >= SMALLEST_TYPE) return shape("text", {x, y, "font-size": size}, svg, text);
  };
  const drawChildren = (node, from, inner) => {
    for (const child of node.children) {
      const share = child.count / centre.count, symbol = child.symbols.at(-1);
      const d = segmentPath(from, from + share, inner, inner + ring);
      const segment = shape("path", {d, fill: colourOf(symbol)}, svg);
      shape("title", {}, segment, `${child.symbols.join(gap)}: ${child.count} of ${centre.count} rounds`);
      segment.onclick = () => drawSunburst(svg, child, gap);
      const middle = inner + ring / 2, room = Math.min(ring, 2 * Math.PI * middle * share);
      write(symbol.trim() || "␣", pointAt(from + share / 2, middle), room, room);
      drawChildren(child, from, inner + ring);
      from += share;
    }
  };
  svg.replaceChildren();
  drawChildren(centre, 0, HOLE);
  shape("circle", {r: HOLE}, svg).onclick = () => drawSunburst(svg, centre.parent ?? centre, gap);
  const lines = [centre.symbols.join(gap), counted(centre.count, "round")].filter(Boolean);
  lines.forEach((line, index) => {
    const y = 16 * (index - (lines.length - 1) / 2);
    write(line, [0, y], 2 * HOLE - 6, 13)?.classList.add("centre");
  });
}
