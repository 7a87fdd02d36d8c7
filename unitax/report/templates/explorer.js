"use strict";
// Names are the user's text, so they only ever enter the page as text nodes.
const { universal, labels } = JSON.parse(document.getElementById("data").textContent);
const [search, results, detail] = ["search", "results", "detail"].map((id) => document.getElementById(id));
const MOST_RESULTS = 800;
const fold = (text) => text.toLowerCase().replace(/[\s_\-/]+/g, " ").trim();

for (const item of universal) {
  Object.assign(item, { title: item.name, holders: [], words: fold(item.concepts.map(([name]) => name).join(" ")) });
}
for (const item of labels) {
  Object.assign(item, { title: `${item.dataset}/${item.name}`, members: item.members.map((index) => universal[index]) });
  item.words = fold(item.members.map((member) => member.words).join(" "));
  for (const member of item.members) member.holders.push(item);
}

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function link(item, className = "chip", ...content) {
  const button = element("button", className, ...(content.length ? content : [item.title]));
  button.addEventListener("click", () => show(item));
  return Object.assign(button, { item });
}

const group = (title, items) => (items.length ? [element("h3", "", title), ...items.map((item) => link(item))] : []);
const table = (rows) => element("table", "", ...rows.map((cells) => element("tr", "", ...cells.map((cell) => element("td", "", cell)))));

function describeUniversal(item) {
  const shadow = universal.find((other) => other.name === item.shadowed_by);
  return [
    element("p", "", element("b", "", `${item.rule}: `), item.why),
    ...group("No label favours it over", shadow ? [shadow] : []),
    element("h3", "", "Concepts"),
    table(item.concepts),
    ...group("Held by", item.holders),
  ];
}

function describeLabel(item) {
  const own = new Set(item.members);
  const related = { Equals: [], Contains: [], "Lies inside": [], Overlaps: [] };
  for (const other of new Set(item.members.flatMap((member) => member.holders))) {
    if (other === item) continue;
    const shared = other.members.filter((member) => own.has(member)).length;
    const [covered, covers] = [shared === own.size, shared === other.members.length];
    related[covered && covers ? "Equals" : covers ? "Contains" : covered ? "Lies inside" : "Overlaps"].push(other);
  }
  return [
    element("h3", "", "Consists of"),
    table(item.members.map((member) => [link(member), `${member.rule}: ${member.why}`])),
    ...Object.entries(related).flatMap(([title, items]) => group(title, items)),
  ];
}

function show(item) {
  for (const button of results.children) button.classList.toggle("chosen", button.item === item);
  const heading = element("h2", "", item.title, element("span", "faint", item.dataset ? "" : "  universal class"));
  detail.replaceChildren(heading, ...(item.dataset ? describeLabel(item) : describeUniversal(item)));
}

function find() {
  const query = fold(search.value);
  const has = (text) => query.split(" ").every((word) => text.includes(word));
  const rank = (item) => [fold(item.title) === query, fold(item.name) === query, has(fold(item.title)), has(item.words)].indexOf(true);
  const found = [...universal, ...labels].map((item) => [rank(item), item]).filter(([place]) => place >= 0);
  const items = found.sort((a, b) => a[0] - b[0]).slice(0, MOST_RESULTS).map(([, item]) => item);
  results.replaceChildren(...items.map((item) => link(item, "", item.name, element("span", "faint", item.dataset ?? "universal"))));
  if (items.length) show(items[0]);
  else detail.replaceChildren(element("p", "", "No class matches."));
}

search.addEventListener("input", find);
find();
