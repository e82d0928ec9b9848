// Paper neither unfolds nor scrolls. The parts are opened, and page.css fits each table to the sheet.
addEventListener("beforeprint", () => {
  const opened = [...document.querySelectorAll("details:not([open], .more)")];
  for (const part of opened) part.open = true;
  const tables = [...document.querySelectorAll("table")];
  for (const table of tables) {
    table.classList.add("wrapped");
    table.style.width = "min-content";
  }
  const widths = tables.map(table => table.offsetWidth / parseFloat(getComputedStyle(table).fontSize));
  tables.forEach((table, index) => {
    table.style.width = "";
    table.style.setProperty("--ems", widths[index] || 1);
    table.style.setProperty("--columns", table.rows[table.rows.length - 1].cells.length);
  });
  addEventListener("afterprint", () => {
    for (const part of opened) part.open = false;
    for (const table of tables) table.classList.remove("wrapped");
  }, {once: true});
});
