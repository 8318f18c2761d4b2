// The numbers by which the bridge names nodes, and the tree as it is drawn, with shadow roots and slots.

/** A Problem is why a node cannot be used. Its message is a predicate, before which the bridge puts the reference. */
class Problem extends Error {}

/** @type {WeakMap<Node, number>} */
const numbers = new WeakMap();
/** @type {WeakRef<Node>[]} */
const numbered = [];

/**
 * Returns a node's number, and gives it the next one if it has none.
 * @param {Node} node
 */
function numberOf(node) {
  let number = numbers.get(node);
  if (number === undefined) {
    number = numbered.push(new WeakRef(node)) - 1;
    numbers.set(node, number);
  }
  return number;
}

/**
 * Returns the node that has a number, if it is still in the document.
 * @param {number} number
 */
function nodeOf(number) {
  const node = numbered[number]?.deref();
  if (!node?.isConnected) throw new Problem("is no longer in the page; app_snapshot shows the page as it is now");
  return node;
}

/**
 * The closed shadow roots by their hosts. No script can find these, so the bridge hands them in.
 * @type {WeakMap<Element, ShadowRoot>}
 */
const closedRoots = new WeakMap();

/**
 * Takes a closed shadow root, and reports whether it is new.
 * @param {ShadowRoot} root
 */
function addClosedRoot(root) {
  const isNew = !closedRoots.has(root.host);
  closedRoots.set(root.host, root);
  return isNew;
}

/** @param {Element} element */
const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

/**
 * Calls visit for each node that is drawn as a child of an element.
 * @param {Element} element
 * @param {(child: Node) => void} visit
 */
function forEachChild(element, visit) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : undefined;
  if (assigned?.length) return assigned.forEach(visit);
  if (element instanceof HTMLDetailsElement && !element.open) {
    return element.querySelectorAll(":scope > summary").forEach(visit);
  }
  for (let child = (shadowOf(element) ?? element).firstChild; child; child = child.nextSibling) visit(child);
}

/**
 * Returns a node, if it is an element, and the elements in which it is drawn, from the nearest outwards.
 * @param {Node | null} node
 */
function ancestryOf(node) {
  /** @type {Element[]} */
  const ancestry = [];
  while (node) {
    if (node instanceof Element) ancestry.push(node);
    node = node instanceof ShadowRoot ? node.host : (/** @type {Element} */ (node).assignedSlot ?? node.parentNode);
  }
  return ancestry;
}

/**
 * Returns the element that has a number or, for a text, the element around it.
 * @param {number} number
 */
const elementOf = (number) => ancestryOf(nodeOf(number))[0];

/**
 * Returns the control for which a node stands, which in a label is the label's.
 * @param {number} number
 */
function controlOf(number) {
  const element = elementOf(number);
  const nearest = element.closest("label, a[href], button, input, select, textarea");
  return (nearest instanceof HTMLLabelElement && nearest.control) || element;
}

/**
 * Follows a choice of an element down through shadow roots.
 * @param {(root: DocumentOrShadowRoot) => Element | null} choose
 */
function innermost(choose) {
  let element = choose(document);
  for (;;) {
    const root = element && shadowOf(element);
    const inner = root && choose(root);
    if (!inner || inner.getRootNode() !== root) return element;
    element = inner;
  }
}

const focusedElement = () => innermost((root) => root.activeElement);

/**
 * Returns "shown", "invisible" for an element whose children may still be shown, or "absent".
 * @param {Element} element
 */
function presenceOf(element) {
  if (element.checkVisibility({ checkVisibilityCSS: true })) return "shown";
  const { display, visibility } = getComputedStyle(element);
  if (display === "contents") return visibility === "visible" ? "shown" : "invisible";
  return element.checkVisibility() ? "invisible" : "absent";
}
