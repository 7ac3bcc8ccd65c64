// Only under `ledgerpress serve`: reloads the page when a build ends.
(() => {
  const { build, events } = document.currentScript.dataset;
  let stream = null;

  // A browser allows a few connections to one host, so tabs out of sight give theirs up.
  function listen() {
    stream?.close();
    if (document.hidden) return;
    stream = new EventSource(events);
    stream.addEventListener("message", ({ data }) => {
      const latest = JSON.parse(data);
      document.getElementById("build-busy").hidden = !latest.building;
      if (latest.build !== build) location.reload();
    });
  }

  document.addEventListener("visibilitychange", listen);
  listen();
})();
