// Store calls: the data table gains each run's running counts.
window.ledgerpress.scene("store_calls", window.ledgerpress.tabulateCards);
