// The window: buttons switch runs, and the data table gains the requests of the run on show.
window.ledgerpress.scene("window_trace", (scene) => {
  window.ledgerpress.switchRuns(scene);
  window.ledgerpress.tabulateCards(scene);
});
