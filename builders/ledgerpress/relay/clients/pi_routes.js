// A Pi extension: send model calls through the relay, and tell it which session each belongs to.
//
// Pi shapes a request by its model's base URL, so that is left as it is. A request is turned aside only as it
// leaves, by the address that it was about to go to, and so can never reach another provider.
const SESSION = "x-ledgerpress-session";
const NO_THREADS = "x-ledgerpress-no-threads";
const IS_LED = Symbol.for("ledgerpress.led");
// Each base URL with the relay's in its place. The longest goes first, since one may lie below another.
const routes = Object.entries(JSON.parse(process.env.LEDGERPRESS_ROUTES ?? "{}"))
  .map((pair) => pair.map((address) => new URL(address).href.replace(/\/+$/, "")))
  .sort(([one], [other]) => other.length - one.length);

// Where on the relay an address is served, if it is.
function relayed(address) {
  if (!URL.canParse(address)) return undefined;
  const { href } = new URL(address);
  const route = routes.find(([own]) => href.startsWith(own) && /^(?:[/?]|$)/.test(href.slice(own.length)));
  return route && route[1] + href.slice(route[0].length);
}

function leadFetch(send) {
  return (input, options) => {
    const isRequest = input instanceof Request;
    const address = relayed(isRequest ? input.url : input);
    if (address) return send(isRequest ? new Request(address, input) : address, options);
    const headers = options?.headers && new Headers(options.headers);
    if (!headers?.has(SESSION)) return send(input, options);
    for (const name of [SESSION, NO_THREADS]) headers.delete(name);
    return send(input, { ...options, headers });
  };
}

// The relay refuses a WebSocket, and Pi then falls back on HTTP.
function leadSockets(Socket) {
  return new Proxy(Socket, {
    construct(target, [address, ...rest], subclass) {
      const led = relayed(String(address).replace(/^ws/, "http"))?.replace(/^http/, "ws");
      return Reflect.construct(target, [led ?? address, ...rest], subclass);
    },
  });
}

export default (pi) => {
  // A reload runs this again.
  if (!globalThis[IS_LED]) {
    globalThis[IS_LED] = true;
    globalThis.fetch = Object.assign(leadFetch(globalThis.fetch), globalThis.fetch);
    globalThis.WebSocket &&= leadSockets(globalThis.WebSocket);
  }
  // The relay takes these headers off again. Providers that it does not stand in for never see them.
  pi.on("before_provider_headers", (event, context) => {
    if (relayed(context.model?.baseUrl)) {
      event.headers[SESSION] = context.sessionManager.getSessionId();
      event.headers[NO_THREADS] = "1";
    }
  });
};
