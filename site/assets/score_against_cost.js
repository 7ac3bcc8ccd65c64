// Score against cost: buttons switch exam channels, and a run in the list lights its point.
window.ledgerpress.scene("score_against_cost", (scene) => {
  const { all, switchRuns } = window.ledgerpress;
  switchRuns(scene);
  for (const panel of all(scene, ".panel")) {
    const points = all(panel, ".point");
    all(panel, ".roll li").forEach((item, index) => {
      item.addEventListener("pointerenter", () => points[index].classList.add("lit"));
      item.addEventListener("pointerleave", () => points[index].classList.remove("lit"));
    });
  }
});
