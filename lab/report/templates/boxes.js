// A box that scrolls says so, shades the edges that have more beyond them, and keeps its row names.
function watchBox(box) {
  const scroll = box.firstElementChild, table = scroll.firstElementChild;
  const hint = Object.assign(document.createElement("p"), {className: "note hint", hidden: true});
  box.after(hint);

  function shadeEdges() {
    box.classList.toggle("moved", scroll.scrollLeft > 0);
    box.classList.toggle("more-right", scroll.scrollWidth - scroll.clientWidth - scroll.scrollLeft > 1);
    box.classList.toggle("more-below", scroll.scrollHeight - scroll.clientHeight - scroll.scrollTop > 1);
  }

  function showHint() {
    const ways = [
      scroll.scrollHeight > scroll.clientHeight + 1 && "down for more rows",
      scroll.scrollWidth > scroll.clientWidth + 1 && "sideways for more columns",
    ].filter(Boolean);
    Object.assign(hint, {textContent: `Scroll ${ways.join(", and ")}.`, hidden: !ways.length});
    scroll.tabIndex = ways.length ? 0 : -1;
  }

  // Where several columns name a row, each stops beside the one before it.
  function placeNames() {
    let left = 0;
    for (const heading of table.querySelectorAll("thead .name + .name")) {
      left += heading.previousElementSibling.getBoundingClientRect().width;
      for (const row of table.rows) row.cells[heading.cellIndex].style.left = `${left}px`;
    }
  }

  const observer = new ResizeObserver(() => requestAnimationFrame(() => {
    placeNames();
    shadeEdges();
    showHint();
  }));
  observer.observe(scroll);
  observer.observe(table);
  scroll.onscroll = shadeEdges;
}

document.querySelectorAll(".box").forEach(watchBox);
