// The exam grid: follow one question down every run.
window.ledgerpress.scene("exam_grid", (scene) => {
  const { all } = window.ledgerpress;
  for (const exam of all(scene, ".exam")) {
    const menu = exam.querySelector("select");
    const sheet = exam.querySelector(".sheet");
    const rows = all(sheet, ".cells").map((cells) => [...cells.children]);

    const follow = () => {
      sheet.classList.toggle("following", menu.value !== "");
      for (const cells of rows) {
        cells.forEach((cell, index) => {
          cell.classList.toggle("followed", String(index) === menu.value);
        });
      }
      exam.querySelector(".readout").textContent = menu.selectedOptions[0].dataset.summary;
    };
    const toggle = (column) => {
      menu.value = menu.value === String(column) ? "" : column;
      follow();
    };

    menu.addEventListener("change", follow);
    sheet.addEventListener("click", (event) => {
      const cell = event.target.closest(".cells > span");
      if (cell) toggle([...cell.parentElement.children].indexOf(cell));
    });
    sheet.addEventListener("keydown", (event) => {
      if (event.key === "Enter") toggle((sheet.dataset.shown ?? 0) % rows[0].length);
    });
  }
});
