// The bill: dots fill row by row, and a switch shows the same requests at base rates.
window.ledgerpress.scene("bill_dots", (scene) => {
  const { all, choice } = window.ledgerpress;
  for (const dots of all(scene, ".dots")) {
    all(dots, "i, small").forEach((dot, index, every) => {
      dot.style.setProperty("--turn", index / every.length);
    });
  }
  choice(all(scene, ".rates button"), (rates) => {
    scene.dataset.rates = rates;
  });
});
