// All that a page shows is in its address, after the #, so that any view can be shared.

export function toQuery(params) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(params)) {
    for (const value of [values].flat()) if (value || value === 0) query.append(name, value);
  }
  return query.size ? `?${query}` : "";
}

export function link(page, params = {}) {
  return `#/${page}${toQuery(params)}`;
}

export function currentRoute() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)(.*)$/s);
  return { page, params: new URLSearchParams(query) };
}

/** The present address with some parameters changed. Null removes one. */
export function amended(changes) {
  const { page, params } = currentRoute();
  return link(page, {
    ...Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name)])),
    ...changes,
  });
}

export function go(address) {
  location.hash = address;
}

/** Records what the page has changed by itself, without drawing it again. */
export function remember(changes, { push = false } = {}) {
  const address = amended(changes);
  if (push && address !== location.hash) history.pushState(null, "", address);
  else history.replaceState(history.state, "", address);
}

let layer = null; // the open drawer: the address beneath it, and what closes it

/**
 * Gives a drawer its own step in the history, so that Back calls `close` and stays on the page. `keys` are its
 * parameters. Returns what takes the step back when the drawer closes in another way.
 */
export function addLayer(keys, close, signal) {
  const [here, beneath] = [location.hash, amended(Object.fromEntries(keys.map((key) => [key, null])))];
  if (!history.state?.layer) {
    history.replaceState({ top: scrollY }, "", beneath);
    history.pushState({ layer: true }, "", here);
  }
  const own = (layer = { beneath, close });
  signal.addEventListener("abort", () => layer === own && (layer = null));
  return () => layer === own && history.back();
}

/** Whether a change of address has only closed a drawer, so that the page beneath can stay as it is. */
export function leftLayer() {
  const left = layer;
  layer = null;
  if (left?.beneath !== location.hash) return false;
  left.close();
  return true;
}

/** After Back, scrolls to where the user was. Parts arrive one by one, so it tries until the page is long enough. */
export function returnToScroll(signal) {
  const top = history.state?.top ?? 0;
  const observer = new ResizeObserver(() => {
    scrollTo(0, top);
    if (scrollY >= top - 1) observer.disconnect();
  });
  observer.observe(document.body);
  signal.addEventListener("abort", () => observer.disconnect());
  for (const type of ["wheel", "keydown", "pointerdown"])
    addEventListener(type, () => observer.disconnect(), { signal });
}

history.scrollRestoration = "manual";
addEventListener("click", (event) => {
  if (event.target.closest("a")) history.replaceState({ ...history.state, top: scrollY }, "");
});
