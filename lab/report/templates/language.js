const language = JSON.parse(document.getElementById("language").textContent);
const search = document.getElementById("search");
const picker = document.getElementById("picker");
const MESSAGES_SHOWN = 3;
const COLOURS = ["#9ecae1", "#fdae6b", "#a1d99b", "#fc9272", "#bcbddc", "#e7cb94", "#f7b6d2",
  "#c7c7c7", "#dbdb8d", "#9edae5", "#6baed6", "#fd8d3c", "#74c476", "#de9ed6", "#9e9ac8", "#e7ba52"];
const symbols = [...new Set(language.flatMap(entry => entry.prefixes.map(prefix => prefix[1])))];
// A symbol keeps its colour from concept to concept.
const colourOf = new Map(symbols.map((symbol, index) => [symbol, COLOURS[index % COLOURS.length]]));

function element(tag, text, parent, className = "") {
  const made = parent.appendChild(document.createElement(tag));
  return Object.assign(made, {textContent: text, className});
}

const percent = share => share === null ? "" : `${Math.round(100 * share)}%`;
// Plotly reads tags in its labels.
const escaped = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function showLexicon() {
  const query = search.value.trim().toLowerCase().replace(/\s+/g, " ");
  const body = document.getElementById("lexicon");
  body.replaceChildren();
  language.forEach((entry, index) => {
    // Whole symbols only, so that "1 2" does not find "11 2".
    const said = entry.messages.filter(([text]) => ` ${text.toLowerCase()} `.includes(` ${query} `));
    if (!said.length && !entry.concept.toLowerCase().includes(query)) return;
    const row = element("tr", "", body);
    const name = element("td", "", row);
    element("button", entry.concept, name).onclick = () => pick(index);
    element("div", [entry.split, `${entry.rounds} rounds`].filter(Boolean).join(", "), name, "note");
    const cell = element("td", "", row);
    const shown = (said.length ? said : entry.messages).slice(0, MESSAGES_SHOWN);
    for (const [text, count] of shown) {
      const line = element("div", "", cell);
      element("code", text, line);
      element("span", ` ${percent(count / entry.rounds)}`, line, "note");
    }
    if (entry.distinct > shown.length) element("div", `and ${entry.distinct - shown.length} more`, cell, "note");
    element("td", percent(entry.accuracy), row);
  });
  document.getElementById("found").textContent = `${body.children.length} of ${language.length} concepts.`;
}

function pick(index) {
  picker.value = index;
  const entry = language[index];
  const segments = [[null, entry.concept, entry.rounds], ...entry.prefixes];
  const sunburst = {
    type: "sunburst",
    branchvalues: "total",
    ids: segments.map((_, number) => `${number}`),
    parents: segments.map(([parent]) => `${parent ?? ""}`),
    labels: segments.map(([, symbol]) => escaped(symbol)),
    values: segments.map(([, , count]) => count),
    marker: {colors: segments.map(([parent, symbol]) => parent === null ? "white" : colourOf.get(symbol))},
    leaf: {opacity: 1},
    insidetextorientation: "horizontal",
    hoverinfo: "label+value+percent root",
  };
  const layout = {margin: {l: 0, r: 0, t: 0, b: 0}};
  Plotly.react("sunburst", [sunburst], layout, {responsive: true, displayModeBar: false});
}

language.forEach((entry, index) => picker.add(new Option(entry.concept, index)));
picker.onchange = () => pick(picker.value);
search.oninput = showLexicon;
showLexicon();
pick(0);
