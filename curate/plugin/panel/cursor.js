// Moving among tiles as they lie on the page.
const middle = (node) => {
  const { left, top, width, height } = node.getBoundingClientRect();
  return { x: left + width / 2, y: top + height / 2 };
};

/** The index that an arrow leads to from this one. */
export function moved(nodes, at, arrow) {
  if (arrow === "ArrowLeft") return Math.max(at - 1, 0);
  if (arrow === "ArrowRight") return Math.min(at + 1, nodes.length - 1);
  const [from, down] = [middle(nodes[at]), arrow === "ArrowDown" ? 1 : -1];
  let [best, least] = [at, Infinity];
  nodes.forEach((node, n) => {
    const { x, y } = middle(node);
    const distance = (y - from.y) * down * 100 + Math.abs(x - from.x);
    if ((y - from.y) * down > 30 && distance < least) [best, least] = [n, distance];
  });
  return best;
}

/** Whether most of a tile is in the scroller's window, with its picture. */
export function isInView(node, scroller) {
  const [own, frame] = [node.getBoundingClientRect(), scroller.getBoundingClientRect()];
  const shown = Math.min(own.bottom, frame.bottom) - Math.max(own.top, frame.top);
  return shown > 0.6 * own.height && !node.querySelector(".loading");
}
