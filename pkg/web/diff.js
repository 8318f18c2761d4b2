// Shows a unified diff. The browser lays out only the parts that are in view, so a long one scrolls smoothly.

const linesPerPart = 100;

/**
 * Returns a scrolling view of a diff, with the lines' numbers. A line that is not part of a hunk is shown as a heading.
 * @param {string} text
 */
function diffView(text) {
  const rows = [];
  let [oldNumber, newNumber, oldEnd, newEnd] = [0, 0, 0, 0];
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+),?(\d*) \+(\d+),?(\d*)/.exec(line);
    if (hunk) {
      [oldNumber, newNumber] = [Number(hunk[1]), Number(hunk[3])];
      [oldEnd, newEnd] = [oldNumber + Number(hunk[2] || 1), newNumber + Number(hunk[4] || 1)];
    }
    const isInHunk = oldNumber < oldEnd || newNumber < newEnd;
    const kind = hunk ? "hunk" : (isInHunk && { "+": "added", "-": "removed", " ": "same" }[line[0]]) || "heading";
    const row = make(`div.${kind}`, legible(line));
    if (kind === "removed" || kind === "same") row.dataset.old = String(oldNumber++);
    if (kind === "added" || kind === "same") row.dataset.new = String(newNumber++);
    rows.push(row);
  }
  const parts = [];
  for (let start = 0; start < rows.length; start += linesPerPart) {
    const part = make("div.part", ...rows.slice(start, start + linesPerPart));
    part.style.containIntrinsicHeight = `auto ${part.childElementCount}lh`;
    parts.push(part);
  }
  return setProps(make("div.diff", ...parts), { tabIndex: 0, role: "group", ariaLabel: "Differences" });
}

/**
 * Returns text in which each character that could hide or reorder others is written as its code.
 * @param {string} text
 */
function legible(text) {
  return text.replace(/(?![\t\n\u200d])[\p{Cc}\p{Cf}]/gu, (mark) => `⟨U+${mark.codePointAt(0)?.toString(16).toUpperCase()}⟩`);
}
