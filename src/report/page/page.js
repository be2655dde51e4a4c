"use strict";

const UNITS = {
  ms: 1e-3, min: 60, h: 3600, days: 86400,
  KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40, PiB: 2 ** 50, EiB: 2 ** 60,
  k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40,
  M: 1e6, billion: 1e9, trillion: 1e12,
};

// The first number in a cell, in its unit. A dash is nothing, and a word such as "fails" sorts last.
function amount(text) {
  const match = /(-?\d[\d,]*\.?\d*)(?:–[\d.]+)? ?([A-Za-z]*)/.exec(text);
  if (!match) return text === "–" ? 0 : Infinity;
  // Rows are counted in thousands, as "1.5k", and Spark's sizes in 1024s; either way the order is the same.
  return Number(match[1].replaceAll(",", "")) * (UNITS[match[2]] ?? 1);
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  const text = (row) => row.cells[header.cellIndex].textContent.trim();
  const compare = header.classList.contains("figure")
    ? (a, b) => amount(a) - amount(b) || 0
    : (a, b) => a.localeCompare(b, "en", { numeric: true });
  body.append(...[...body.rows].sort((a, b) => sign * compare(text(a), text(b))));
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
}

async function copy(button) {
  const code = button.nextElementSibling;
  getSelection().selectAllChildren(code);
  // A browser may refuse the clipboard; the code is then at least selected.
  button.textContent = await navigator.clipboard?.writeText(code.textContent).then(() => "Copied", () => null) ?? "Selected";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// A tip is [left, top, right, bottom, text] in the chart's pixels. The nearest within reach is shown.
function showTips(figure) {
  const REACH = 24;
  const [chart, box] = [figure.querySelector("svg"), document.getElementById("tip")];
  const tips = JSON.parse(figure.querySelector("script").textContent);
  const show = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(chart.getScreenCTM().inverse());
    let [text, least] = ["", REACH];
    for (const [left, top, right, bottom, own] of tips) {
      const distance = Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
      if (distance <= least) [text, least] = [own, distance];
    }
    Object.assign(box, { textContent: text, hidden: !text });
    box.style.left = "0";
    box.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - box.offsetWidth - 20))}px`;
    box.style.top = `${clientY + (clientY + box.offsetHeight + 30 > innerHeight ? -box.offsetHeight - 14 : 14)}px`;
  };
  chart.addEventListener("pointermove", show);
  chart.addEventListener("pointerdown", show);
  chart.addEventListener("mouseleave", () => (box.hidden = true));
  addEventListener("scroll", () => (box.hidden = true), true);
}

for (const header of document.querySelectorAll("th")) header.addEventListener("click", () => sortBy(header));
for (const button of document.querySelectorAll(".code button")) button.addEventListener("click", () => copy(button));
document.querySelectorAll("figure").forEach(showTips);
