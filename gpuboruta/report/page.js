"use strict";
// Only one page of rows is ever in the document, so a wide table sorts as fast as a narrow one.
const PAGE_ROWS = 50;
const byId = (id) => document.getElementById(id);
const columns = JSON.parse(byId("columns").textContent);
const [names, decisions] = columns.map((column) => column.text);
const table = byId("report");
const collator = new Intl.Collator(undefined, { numeric: true });
let order = [...names.keys()];

function show(first) {
  const wanted = byId("filter").value.toLowerCase();
  const rows = order.filter((row) => names[row].toLowerCase().includes(wanted));
  const last = Math.min(first + PAGE_ROWS, rows.length);
  table.tBodies[0].replaceChildren();
  for (const row of rows.slice(first, last)) {
    const line = table.tBodies[0].insertRow();
    line.className = decisions[row];
    for (const column of columns) {
      const cell = line.insertCell();
      cell.textContent = column.text[row];
      cell.classList.toggle("words", column.isWords);
    }
  }
  const [from, to, total] = [first + 1, last, rows.length].map((count) => count.toLocaleString("en"));
  byId("range").textContent = rows.length ? `${from} to ${to} of ${total}` : "No column matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === rows.length;
  byId("previous").onclick = () => show(first - PAGE_ROWS);
  byId("next").onclick = () => show(last);
}

function sort({ ranks }, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const cell of heading.parentNode.cells) cell.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  // Rank 0 is an empty cell, which goes last in both directions. Ties stay best first.
  const compare = ranks
    ? (a, b) => !ranks[a] - !ranks[b] || sign * (ranks[a] - ranks[b])
    : (a, b) => sign * collator.compare(names[a], names[b]);
  order = [...names.keys()].sort(compare);
  show(0);
}

for (const column of columns) {
  const heading = table.tHead.rows[0].appendChild(document.createElement("th"));
  heading.appendChild(document.createElement("button")).textContent = column.title;
  heading.classList.toggle("words", column.isWords);
  heading.onclick = () => sort(column, heading);
}
byId("filter").oninput = () => show(0);
show(0);
