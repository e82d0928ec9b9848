const byId = id => document.getElementById(id);
const {words, languages} = JSON.parse(byId("languages").textContent);
const search = byId("search"), picker = byId("picker"), group = byId("group");
const MESSAGES_SHOWN = 3, GROUPS_NAMED = 10;
const ALL_CONCEPTS = -1;
let lexicon, whole;

function element(tag, text, parent, className = "") {
  const made = parent.appendChild(document.createElement(tag));
  return Object.assign(made, {textContent: text, className});
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const folded = text => text.normalize("NFC").toLowerCase().replace(/\s+/g, " ");

// Any part of a word matches. Otherwise only whole symbols do, so that "1 2" does not find "11 2".
const holds = (text, query) => words ? folded(text).includes(query) : ` ${folded(text)} `.includes(` ${query} `);

// One spelling for a list of values, in which a number has marks at its ends.
const asList = text => text.replace(/ ?, ?| /g, ",").replaceAll("[", "(").replaceAll("]", ")").replace(/\d+(\.\d+)?/g, "<$&>");

// With a comma the query lists values, so "1,2" finds "(1, 2)" and not "(11, 2)" or "(1, 20)".
const isNamed = (concept, query) =>
  query.includes(",") ? asList(`(${folded(concept)})`).includes(asList(query)) : folded(concept).includes(query);

// Each concept that the query finds, with its place in the lexicon and its messages that match.
function matches(entries, query) {
  return entries
    .map((entry, index) => ({entry, index, found: query ? entry.messages.filter(([text]) => holds(text, query)) : []}))
    .filter(({entry, found}) => found.length || isNamed(entry.concept, query));
}

function listMessages(messages, parent) {
  for (const [text, share] of messages) {
    const line = element("div", "", parent);
    element("code", text, line);
    element("span", ` ${share}`, line, "note");
  }
}

function showMessages(entry, found, cell) {
  const first = (found.length ? found : entry.messages).slice(0, MESSAGES_SHOWN);
  listMessages(first, cell);
  if (entry.distinct === first.length) return;
  const more = element("details", "", cell, "more");
  element("summary", `and ${(entry.distinct - first.length).toLocaleString("en")} more`, more, "note");
  more.addEventListener("toggle", () => {
    listMessages(entry.messages.filter(message => !first.includes(message)), more);
    const absent = entry.distinct - entry.messages.length;
    if (absent) element("div", `This page leaves out ${counted(absent, "rarer message")}.`, more, "note");
  }, {once: true});
}

function showLexicon() {
  const query = folded(search.value.trim()), body = byId("lexicon");
  const hasAccuracy = lexicon.some(entry => entry.accuracy !== null);
  byId("accuracy").hidden = !hasAccuracy;
  body.replaceChildren();
  for (const {entry, index, found} of matches(lexicon, query)) {
    const row = element("tr", "", body);
    const name = element("td", "", row);
    element("button", entry.concept, name).onclick = () => pick(index);
    element("div", [entry.split, counted(entry.rounds, "round")].filter(Boolean).join(", "), name, "note");
    showMessages(entry, found, element("td", "", row));
    if (hasAccuracy) element("td", entry.accuracy ?? "n/a", row);
  }
  byId("found").textContent = `${body.children.length.toLocaleString("en")} of ${counted(lexicon.length, "concept")}` +
    (group ? ` in ${group.value}.` : ".");
  pointToOtherGroups(query, body.children.length > 0);
}

function pointToOtherGroups(query, isFoundHere) {
  // Most concepts are in every group, so one that is here too is no news.
  const isNews = ({found}) => found.length || !isFoundHere;
  const others = [...languages.keys()].filter(number =>
    query && group && number !== group.selectedIndex && matches(languages[number].entries, query).some(isNews));
  const line = byId("elsewhere");
  line.hidden = !others.length;
  line.replaceChildren(isFoundHere ? "Also found in " : "Not in this group, but found in ");
  others.slice(0, GROUPS_NAMED).forEach((number, place) => {
    if (place) line.append("; ");
    element("button", group.options[number].text, line).onclick = () => {
      group.selectedIndex = number;
      showGroup();
    };
  });
  line.append(others.length > GROUPS_NAMED ? ` and ${others.length - GROUPS_NAMED} more.` : ".");
}

function pick(index) {
  picker.value = index;
  const {rounds, prefixes} = lexicon[index] ?? whole;
  drawSunburst(byId("sunburst"), prefixTree(rounds, prefixes), words ? "" : " ");
}

// The search and the concept stay as they are, so that two groups are easy to compare.
function showGroup() {
  const number = group?.selectedIndex ?? 0, concept = lexicon?.[picker.value]?.concept;
  ({entries: lexicon, whole} = languages[number]);
  for (const part of document.querySelectorAll("[data-group]")) part.hidden = +part.dataset.group !== number;
  const options = lexicon.map((entry, index) => new Option(entry.concept, index));
  picker.replaceChildren(new Option("all concepts together", ALL_CONCEPTS), ...options);
  showLexicon();
  pick(lexicon.findIndex(entry => entry.concept === concept));
}

picker.onchange = () => pick(picker.value);
search.oninput = showLexicon;
if (group) group.onchange = showGroup;
// On the way back to a page, a browser may set its menus after this script has run, and tell no one.
addEventListener("pageshow", showGroup);
showGroup();
