// Where the mouse must go, and what has scrolled.

/** @typedef {{x: number, y: number}} Point In CSS pixels, from the top left of this frame's view. */

/**
 * Returns the boxes in which a node is drawn, or else those of its content.
 * @param {Node} node
 */
function boxesOf(node) {
  const own = node instanceof Element ? node.getClientRects() : [];
  if (own.length > 0) return own;
  const contents = new Range();
  contents.selectNodeContents(node);
  return contents.getClientRects();
}

/**
 * Returns the middle of the first part of a node that is in view, or undefined if none is.
 * @param {Node} node
 */
function middleOf(node) {
  for (const box of boxesOf(node)) {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (right > left && bottom > top) return { x: (left + right) / 2, y: (top + bottom) / 2 };
  }
  return undefined;
}

/** @param {Point} point */
const elementAt = ({ x, y }) => innermost((root) => root.elementFromPoint(x, y));

/**
 * Returns the element that would get a click which is meant for another, or undefined if there is none.
 * @param {Element} element
 * @param {Point} point
 */
function coverOf(element, point) {
  const hit = elementAt(point);
  if (!hit) return document.documentElement;
  if (hit === element) return undefined;
  if (isFrame(hit)) return hit; // What is in a frame has references of its own.
  const aboveHit = ancestryOf(hit);
  const aboveElement = ancestryOf(element);
  const isInside = aboveHit.includes(element) || element.contains(hit);
  const { pointerEvents, display } = getComputedStyle(element);
  const letsClicksThrough = aboveElement.includes(hit) && (pointerEvents === "none" || display === "contents");
  const isOwnLabel = hit.closest("label")?.control === element;
  // A checkbox is often drawn over by a sibling.
  const isDrawnOver = isCheckable(element) && aboveElement[1] !== document.body && aboveHit.includes(aboveElement[1]);
  return isInside || letsClicksThrough || isOwnLabel || isDrawnOver ? undefined : hit;
}

/**
 * Scrolls a node to a place in the view. A text cannot be scrolled to, so the elements around it are scrolled by hand.
 * @param {Node} node
 * @param {ScrollLogicalPosition} where
 */
function bringIntoView(node, where) {
  const drawn = ancestryOf(node).filter((element) => element.getClientRects().length > 0);
  drawn[0]?.scrollIntoView({ block: where, inline: where, behavior: "instant" });
  if (drawn[0] === node) return;
  for (const element of drawn) {
    const box = boxesOf(node)[0];
    const { top, height } = element.getBoundingClientRect();
    const middle = element === document.scrollingElement ? innerHeight / 2 : top + height / 2;
    if (box) element.scrollBy({ top: box.top - middle, behavior: "instant" });
  }
}

/**
 * Returns a point at which the mouse reaches a node, and scrolls if it must. It tries the middle of the view first,
 * which sticky headers leave free and where a drag does not scroll the page on.
 * @param {Node} node
 * @param {() => Point | undefined} findPoint
 */
function reach(node, findPoint) {
  const element = ancestryOf(node)[0];
  let cover;
  for (const where of /** @type {const} */ ([undefined, "center", "start"])) {
    if (where) bringIntoView(node, where);
    const point = findPoint();
    cover = point && coverOf(element, point);
    if (point && !cover) return point;
  }
  if (cover) throw new Problem(`is covered by a <${cover.localName}>, which would get the click; close that first`);
  throw new Problem("takes up no room on the page, or cannot be scrolled to");
}

/**
 * Returns the point for the mouse on a node. A control that is hidden behind its label is reached through that.
 * @param {number} number
 * @returns {Point}
 */
function locate(number) {
  const node = nodeOf(number);
  if (node instanceof HTMLOptionElement && node.getClientRects().length === 0) {
    throw new Problem("is in a closed list; type its name into the list");
  }
  try {
    return reach(node, () => middleOf(node));
  } catch (problem) {
    const label = node instanceof HTMLInputElement && node.labels?.[0];
    if (!label) throw problem;
    return reach(label, () => middleOf(label));
  }
}

/**
 * Returns where a point of a frame's view lies in this document's view.
 * @param {number} number is that of the frame's element
 * @param {Point} inner
 */
function project(number, inner) {
  const frame = /** @type {HTMLElement} */ (nodeOf(number));
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  return reach(frame, () => {
    const box = frame.getBoundingClientRect();
    const x = box.left + ((frame.clientLeft + parseFloat(paddingLeft) + inner.x) * box.width) / frame.offsetWidth;
    const y = box.top + ((frame.clientTop + parseFloat(paddingTop) + inner.y) * box.height) / frame.offsetHeight;
    return elementAt({ x, y }) ? { x, y } : undefined;
  });
}

/**
 * Reports whether the browser itself drags a node, as opposed to a script that follows the mouse.
 * @param {number} number
 */
const isDraggable = (number) => ancestryOf(nodeOf(number)).some((one) => one instanceof HTMLElement && one.draggable);

/**
 * Expects a node to accept what the browser drops on it.
 * @param {number} number
 */
function expectDrop(number) {
  let isDropped = false;
  // The browser sends this event only to an element that has accepted the drag.
  addEventListener("drop", () => (isDropped = true), { capture: true, once: true });
  expectation = { element: elementOf(number), holds: () => isDropped };
}

/** Returns the middle of the view, and the number of the element there. */
function middleOfView() {
  const point = { x: innerWidth / 2, y: innerHeight / 2 };
  return { ...point, number: numberOf(elementAt(point) ?? document.documentElement) };
}

/**
 * Returns the offsets of each element around a node that can scroll, the innermost first.
 * @param {number} number
 */
function scrollersAround(number) {
  const around = new Set([...ancestryOf(nodeOf(number)), document.scrollingElement ?? document.documentElement]);
  return [...around]
    .map((element) => offsetsOf(numberOf(element)))
    .filter(({ maxX, maxY }) => maxX > 0 || maxY > 0);
}

/**
 * Returns how far an element has scrolled, and how far it can.
 * @param {number} number
 */
function offsetsOf(number) {
  const element = elementOf(number);
  return {
    number,
    x: Math.round(element.scrollLeft),
    y: Math.round(element.scrollTop),
    maxX: element.scrollWidth - element.clientWidth,
    maxY: element.scrollHeight - element.clientHeight,
  };
}
