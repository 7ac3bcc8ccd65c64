// What every scene shares: playing on scroll, and the registry that each scene's script joins.
// These are classic scripts because browsers refuse to load modules from file://.
// The page arrives in its final state; scripts only add to it, and never compute a figure.
window.ledgerpress = (() => {
  const still = matchMedia("(prefers-reduced-motion: reduce)");
  const all = (root, selector) => [...root.querySelectorAll(selector)];

  function play(element) {
    skipWaiting(element);
    if (still.matches) return;
    element.classList.remove("playing");
    // Reading the layout restarts animations that have already run.
    element.getBoundingClientRect();
    element.classList.add("playing");
  }

  // A stage is emptied only as it nears the screen, so that printing or capturing the page finds it whole.
  // It plays once it is well inside the screen, or wholly inside.
  const watchers = [
    watch(100, 0, (stage) => still.matches || stage.classList.add("waiting")),
    watch(-Math.min(220, innerHeight / 3), 0, play),
    watch(0, 0.98, play),
  ];

  function watch(marginPx, threshold, act) {
    const observer = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting, intersectionRatio } of entries) {
          if (!isIntersecting || intersectionRatio < threshold) continue;
          observer.unobserve(target);
          act(target);
        }
      },
      { rootMargin: `0px 0px ${Math.round(marginPx)}px 0px`, threshold },
    );
    return observer;
  }

  function skipWaiting(stage) {
    for (const watcher of watchers) watcher.unobserve(stage);
    stage.classList.remove("waiting");
  }

  function playOnScroll(stage) {
    for (const watcher of watchers) watcher.observe(stage);
    // Whoever reaches for a scene before it has played wants to see it now.
    for (const type of ["focusin", "pointerdown"]) stage.addEventListener(type, () => skipWaiting(stage));
  }

  // Makes `buttons` a set of which one is pressed, and calls `choose` with that one's value.
  function choice(buttons, choose) {
    for (const button of buttons) {
      button.addEventListener("click", () => {
        for (const other of buttons) other.setAttribute("aria-pressed", other === button);
        choose(button.value);
      });
    }
  }

  // Without scripts every run's panel is on the page. With them, buttons show one at a time.
  function switchRuns(scene) {
    const panels = all(scene, ".panel");
    choice(all(scene, ".runs button"), (value) => {
      for (const panel of panels) panel.classList.toggle("chosen", panel.dataset.panel === value);
      for (const panel of all(scene, ".panel.chosen")) play(panel.closest(".stage"));
    });
  }

  function scene(kind, enhance) {
    for (const element of all(document, `[data-scene="${kind}"]`)) enhance(element);
  }

  for (const stage of all(document, ".stage")) playOnScroll(stage);
  for (const button of all(document, "button.replay")) {
    button.addEventListener("click", () => all(button.closest(".scene-box"), ".stage").forEach(play));
  }
  return { all, choice, play, scene, switchRuns };
})();
