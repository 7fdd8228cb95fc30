// Builds elements. Strings become text nodes, so nothing from the API is ever read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat());
  return element;
}

export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function table(headings, rows) {
  return html("table", {},
    html("thead", {}, html("tr", {}, headings.map((text) => html("th", {}, text)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((it) => html("td", {}, it))))));
}
