// A chain's nodes in a row, and under them a line for each replication group.

import { svg } from "./dom.js";

const MARGIN = 130;
const PITCH = 170;
const BOX_WIDTH = 140;
const BOX_HEIGHT = 74;
const ROW = 28;
const LABEL_LENGTH = 17;

const centre = (position) => MARGIN + position * PITCH + BOX_WIDTH / 2;

function label(text, attributes) {
  const shown = text.length > LABEL_LENGTH ? `${text.slice(0, LABEL_LENGTH - 1)}…` : text;
  return svg("text", attributes, shown, svg("title", {}, text));
}

function drawNode(node) {
  const x = centre(node.position);
  const health = node.healthy ? "healthy" : "failed";
  return svg("g", { class: `node ${health}` },
    svg("rect", { x: x - BOX_WIDTH / 2, y: 1, width: BOX_WIDTH, height: BOX_HEIGHT, rx: 8 }),
    label(node.type ?? "replica", { x, y: 25, class: "type" }),
    label(node.host, { x, y: 45, class: "host" }),
    svg("text", { x, y: 64, class: "health" }, health));
}

// A group that wraps round the ring is drawn in two pieces, which run off the ends.
function drawGroup(members, index, chain) {
  const { nodes, lost } = chain.status;
  const y = BOX_HEIGHT + ROW * (index + 1);
  const line = (from, to) => svg("line", { x1: from, x2: to, y1: y, y2: y });
  const links = members.slice(1).flatMap((position, step) => {
    const [from, to] = [centre(members[step]), centre(position)];
    return to > from ? [line(from, to)] : [line(from, from + PITCH / 3), line(to - PITCH / 3, to)];
  });
  const copies = members.map((position, rank) => svg("circle", {
    cx: centre(position), cy: y, r: rank === 0 ? 8 : 5,
    class: nodes[position]?.healthy ? "healthy" : "failed",
  }, svg("title", {}, `${rank === 0 ? "head" : "replica"} at position ${position}`)));
  const isLost = lost.includes(index);
  return svg("g", { class: isLost ? "group lost" : "group" },
    label(`${chain.middleboxes[index].type}${isLost ? " (lost)" : ""}`, { x: 0, y: y + 5 }),
    links, copies);
}

export function drawRing(chain) {
  const { nodes, groups } = chain.status;
  const width = 2 * MARGIN + nodes.length * PITCH - (PITCH - BOX_WIDTH);
  const height = BOX_HEIGHT + ROW * (groups.length + 1);
  const y = BOX_HEIGHT / 2;
  return svg("svg", { class: "ring", width, viewBox: `0 0 ${width} ${height}`, role: "img",
    "aria-label": "The chain's nodes, and where each middlebox's state is kept" },
  svg("line", { x1: centre(0), x2: centre(nodes.length - 1), y1: y, y2: y }),
  nodes.map(drawNode),
  groups.map((members, index) => drawGroup(members, index, chain)));
}
