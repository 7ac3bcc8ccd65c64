// The policy lab: buttons switch policies, and sliders work the formula f^k.
// This is the only number on a page that is computed here, and the page says that it is a formula.
window.ledgerpress.scene("policy_lab", (scene) => {
  window.ledgerpress.switchRuns(scene);
  window.ledgerpress.tabulateCards(scene);
  const loss = scene.querySelector(".loss");
  const fidelity = loss.querySelector("[name=fidelity]");
  const compactions = loss.querySelector("[name=compactions]");
  const last = Number(compactions.max);
  const say = (name, text) => {
    loss.querySelector(`[data-value=${name}]`).textContent = text;
  };

  // Whole numbers, so that a half rounds up exactly as it does in the paper.
  function asPercent(percent, power) {
    const [kept, whole] = [BigInt(percent) ** BigInt(power), 100n ** BigInt(power)];
    const tenths = (2000n * kept + whole) / (2n * whole);
    return tenths === 0n && kept > 0n ? "under 0.1%" : `${tenths / 10n}.${tenths % 10n}%`;
  }

  loss.addEventListener("input", () => {
    const [f, k] = [fidelity.valueAsNumber / 100, compactions.valueAsNumber];
    const points = Array.from({ length: last + 1 }, (_, at) => [(1000 * at) / last, 1000 * (1 - f ** at)]);
    loss.querySelector("path.formula").setAttribute("d", `M${points.join("L")}`);
    const marker = loss.querySelector(".marker").style;
    [marker.left, marker.top] = points[k].map((place) => `${place / 10}%`);
    say("fidelity", `${fidelity.value}%`);
    say("compactions", k);
    say("survival", asPercent(fidelity.value, k));
  });
});
