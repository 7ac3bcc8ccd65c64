// Cache retention: buttons switch runs, and the data table gains the events of the run on show.
window.ledgerpress.scene("cache_retention", (scene) => {
  window.ledgerpress.switchRuns(scene);
  window.ledgerpress.tabulateCards(scene);
});
