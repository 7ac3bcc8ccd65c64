// The pull of the briefs: a button traces each wrong answer in turn, then shows them all again.
window.ledgerpress.scene("brief_pull", (scene) => {
  const { all, switchRuns } = window.ledgerpress;
  switchRuns(scene);
  for (const button of all(scene, "button.trace")) {
    const panel = button.closest(".panel");
    const readout = panel.querySelector(".readout");
    const threads = all(panel, ".thread.pulled");
    const atRest = { button: button.textContent, readout: readout.textContent };
    let traced = -1;

    button.addEventListener("click", () => {
      traced = traced + 1 < threads.length ? traced + 1 : -1;
      const thread = threads[traced];
      panel.classList.toggle("tracing", Boolean(thread));
      for (const other of threads) other.classList.toggle("traced", other === thread);
      all(panel, ".seats > span").forEach((seat, column) => {
        seat.classList.toggle("traced", String(column) === thread?.dataset.column);
      });
      readout.textContent = thread ? thread.dataset.story : atRest.readout;
      const next = traced + 1 < threads.length ? "Trace the next" : "Show them all";
      button.textContent = thread ? next : atRest.button;
    });
  }
});
