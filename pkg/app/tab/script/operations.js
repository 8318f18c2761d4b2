// What the bridge can ask of the page script. The files of this folder are joined into one function, which returns
// `operations`. It runs in a world of its own, which shares the page's DOM and none of its JavaScript.

/**
 * Returns a function that runs one of some operations by its name. A Problem comes back as a value.
 * @param {Record<string, Function>} byName
 */
const dispatcherOf = (byName) => (/** @type {string} */ name, /** @type {unknown[]} */ args) => {
  if (!Object.hasOwn(byName, name)) throw new Error(`there is no operation ${name}`);
  try {
    return byName[name](...args);
  } catch (problem) {
    if (problem instanceof Problem) return { problem: problem.message };
    throw problem;
  }
};

// An app counts the first as a query, so nothing in it may change the page.
const operations = {
  drawbridgeRead: dispatcherOf({
    readTree,
    takeDoubtful,
    nodeOf,
    document: () => document,
    addClosedRoot,
    describeDocument,
    readBack,
    currentNumber,
    fileInputOf,
    isDraggable,
    middleOfView,
    scrollersAround,
    offsetsOf,
    pageStalls,
  }),
  drawbridgeAct: dispatcherOf({
    locate,
    project,
    expectDrop,
    focusOn: (/** @type {number} */ number) => void focusOn(number),
    prepareClick,
    prepareTyping,
    selectOptions,
    setFiles,
  }),
};
