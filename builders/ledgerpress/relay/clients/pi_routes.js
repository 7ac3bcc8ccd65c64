// A Pi extension: send model calls through the relay, and tell it which session each belongs to.
//
// Pi shapes a request by its model's base URL, so that is left as it is. A request is turned aside only as it
// leaves, by the address that it was about to go to, and so can never reach another provider.
const SESSION = "x-ledgerpress-session";
const NO_THREADS = "x-ledgerpress-no-threads";
const MODEL_PATH = /\/(?:messages|responses|completions)(?:\/\w+)?\/?$/;
const IS_LED = Symbol.for("ledgerpress.led");
// Each base URL with the relay's in its place. The longest goes first, since one may lie below another.
const routes = Object.entries(JSON.parse(process.env.LEDGERPRESS_ROUTES ?? "{}"))
  .map((pair) => pair.map((address) => new URL(address).href.replace(/\/+$/, "")))
  .sort(([one], [other]) => other.length - one.length);

const isUnder = (href, base) => href.startsWith(base) && /^(?:[/?]|$)/.test(href.slice(base.length));

// Where on the relay an address is served, if it is. A wrapper around this one may have led it there already.
function relayed(address) {
  if (!URL.canParse(address)) return undefined;
  const { href } = new URL(address);
  if (routes.some(([, relay]) => isUnder(href, relay))) return href;
  const route = routes.find(([own]) => isUnder(href, own));
  return route && route[1] + href.slice(route[0].length);
}

// An extension may call other services at a provider's address, with a token that is for no other host.
const callsAModel = (address, headers) => headers.has(SESSION) || MODEL_PATH.test(new URL(address).pathname);

// A wrapper must see the provider's address, so only the innermost `fetch` leads. An address that names no
// server shows whether this one passes its requests on to another of ours, though it may put a host before it.
const probes = new Map();

async function passesOn(send) {
  const probe = `ledgerpress-probe-${probes.size}`;
  probes.set(probe, false);
  try {
    await send(`data:,${probe}`, {});
  } catch {}
  return probes.get(probe);
}

function leadFetch(send) {
  let isWrapper;
  const led = async (input, options) => {
    const isRequest = input instanceof Request;
    const asked = String(isRequest ? input.url : input);
    const [probe] = asked.match(/ledgerpress-probe-\d+/) ?? [];
    if (probes.has(probe)) {
      probes.set(probe, true);
      return new Response("{}");
    }
    const address = relayed(asked);
    const headers = new Headers(options?.headers ?? (isRequest ? input.headers : {}));
    if (address && callsAModel(address, headers)) {
      isWrapper ??= passesOn(send);
      if (await isWrapper) return send(input, options);
      headers.set(NO_THREADS, "1");
      return send(isRequest ? new Request(address, input) : address, { ...options, headers });
    }
    if (!headers.has(SESSION)) return send(input, options);
    headers.delete(SESSION);
    return send(input, { ...options, headers });
  };
  return Object.assign(led, send);
}

// The relay refuses a WebSocket, and Pi then falls back on HTTP.
function leadSockets(Socket) {
  return new Proxy(Socket, {
    construct(target, [address, ...rest], subclass) {
      const led = relayed(String(address).replace(/^ws/, "http"));
      const to = led && callsAModel(led, new Headers()) ? led.replace(/^http/, "ws") : address;
      return Reflect.construct(target, [to, ...rest], subclass);
    },
  });
}

// Some versions of Pi, and some extensions, put their own in its place later.
function keepLed(name, lead) {
  const made = new WeakSet();
  let current;
  const set = (value) => {
    current = !value || made.has(value) ? value : lead(value);
    if (current) made.add(current);
  };
  set(globalThis[name]);
  Object.defineProperty(globalThis, name, { get: () => current, set, configurable: true });
}

export default (pi) => {
  // A reload runs this again.
  if (!globalThis[IS_LED]) {
    globalThis[IS_LED] = true;
    keepLed("fetch", leadFetch);
    keepLed("WebSocket", leadSockets);
  }
  // The relay takes this header off again. Amazon's SDK does not use `fetch`, so there nothing would.
  pi.on("before_provider_headers", (event, { model, sessionManager }) => {
    if (relayed(model?.baseUrl) && !model.api?.startsWith("bedrock")) {
      event.headers[SESSION] = sessionManager.getSessionId();
    }
  });
};
