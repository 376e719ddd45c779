// Map: the dataset in two dimensions, with named clusters and a lasso.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { count, dotted } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { act, empty, note, region } from "../lib/states.js";
import { button, chooser, select } from "../parts/fields.js";
import { pageHead } from "../parts/layout.js";
import { tile } from "../parts/tiles.js";
import { colouring } from "./colouring.js";
import { plain } from "./colours.js";
import { Plot } from "./plot.js";
import { selectionView } from "./selection.js";

const HOVER_MS = 80;

export async function mapPage({ api, catalog, params }) {
  const dataset = catalog.dataset(params.get("dataset"));
  const scope = { dataset: dataset.name, backbone: params.get("backbone") ?? dataset.backbones[0] };
  const { map } = await api.get("/map", scope);
  const status = region(api);

  /** A button for a job that changes the stored map. `done` gets its result. */
  function writer(text, label, path, done, props) {
    const work = async (api) => done(await api.job(path, scope, { saves: true, address: () => link("map", scope) }));
    const title = !catalog.writable && "The server is read-only.";
    const control = button(text, () => act(control, status, label, work), {
      disabled: Boolean(title),
      title,
      ...props,
    });
    return control;
  }
  const reload = () => void dispatchEvent(new HashChangeEvent("hashchange"));
  const drawer = (text) => writer(text, "Drawing the map", "/map", reload, { class: "primary" });
  const head = (about, ...actions) =>
    pageHead({
      title: "Map",
      about,
      actions: [
        chooser("Dataset", names(catalog.datasets), dataset.name, (to) => go(link("map", { dataset: to }))),
        chooser("Backbone", dataset.backbones, scope.backbone, (to) => go(link("map", { ...scope, backbone: to }))),
        actions,
      ],
    });
  if (!map) {
    const text =
      "Items that the backbone finds alike lie near each other. It is drawn from the stored vectors, and kept.";
    return [head(), empty("No map yet", text, drawer("Draw the map")), status.node];
  }

  const view = await mapView(api, { catalog, dataset, scope, params, map, size: map.ids.length });
  const unplaced = map.clusters.filter((cluster) => cluster < 0).length;
  const named = (found) => {
    view.name(found.names);
    namer.hidden = true;
  };
  const namer = writer("Name the clusters", "Naming the clusters", "/map/names", named, { hidden: Boolean(map.names) });
  return [
    head(
      dotted(
        count(map.ids.length - unplaced, "item"),
        `t-SNE of version ${map.version} of ${dataset.name}`,
        "Near items are alike. Long distances and the sizes of clusters mean little",
      ),
      namer,
      unplaced > 0 && drawer("Draw it again"),
    ),
    unplaced > 0 && note(`The map leaves out ${count(unplaced, "item")} added or changed since it was drawn.`),
    status.node,
    view.content,
  ];
}

async function mapView(api, context) {
  const { dataset, map } = context;
  const placed = (values) => Float32Array.from(values, (value, row) => (map.clusters[row] < 0 ? NaN : value));
  const aside = h("aside", { class: "box stack", "aria-label": "Selection" });
  const tip = h("div", { class: "map-tip", hidden: true });
  let [painted, hovering, subject] = [plain(context.size)];

  function choose(title, rows, name) {
    // Too long for the address, so it is kept with this step of the history, where Back finds it.
    const selection = rows?.length ? { title, rows: [...rows], name, size: context.size } : null;
    history.replaceState({ ...history.state, selection }, "");
    plot.highlight(selection?.rows ?? null);
    const hint =
      "Draw a loop around some points, or press a cluster's name or an entry of the legend. Scroll to zoom, and drag with Shift to move.";
    if (!rows?.length) return fill(aside, h("h3", {}, "Nothing is selected"), h("small", {}, hint));
    fill(aside, selectionView(api, context, { title, rows, name, subject, onclear: () => choose() }));
  }

  function onhover(row, event) {
    clearTimeout(hovering);
    tip.hidden = true;
    if (row < 0) return;
    hovering = setTimeout(() => {
      const caption = h("span", { class: "clip" }, painted.describe?.(row));
      fill(tip, tile(dataset, { id: map.ids[row] }, { caption, skipTab: true })).hidden = false;
      const beside = (at, room, side) => (at + side + 14 < room ? at + 14 : at - side - 14);
      tip.style.left = `${beside(event.offsetX, plot.node.clientWidth, tip.offsetWidth)}px`;
      tip.style.top = `${beside(event.offsetY, plot.node.clientHeight, tip.offsetHeight)}px`;
    }, HOVER_MS);
  }

  function restore() {
    const kept = history.state?.selection;
    if (kept?.size === context.size) choose(kept.title, kept.rows, kept.name);
    else choose();
  }

  function onpaint(next, judged) {
    painted = next;
    plot.paint(next);
    if (subject !== (subject = judged ?? undefined)) restore(); // its items link to the model that is shown
  }

  function name(names) {
    const members = Map.groupBy(map.ids.keys(), (row) => map.clusters[row]);
    const labels = (names ?? []).flatMap((text, cluster) => {
      const rows = members.get(cluster);
      if (!rows || !text) return [];
      const centre = (values) => rows.reduce((sum, row) => sum + values[row], 0) / rows.length;
      return { node: button(text, () => choose(text, rows, text.split(",")[0])), x: centre(map.x), y: centre(map.y) };
    });
    plot.label(labels);
  }

  const plot = new Plot(placed(map.x), placed(map.y), api.signal, {
    onhover,
    onlasso: (rows) => choose("Region", rows),
    onpick: (row) => choose(map.ids[row], row < 0 ? null : [row]),
  });
  plot.node.append(tip);
  onpaint(painted);
  name(map.names);
  restore();
  const { controls, legend } = await colouring(api, context, { onpaint, onselect: choose });
  const tools = [
    select(
      "Dragging",
      [
        ["lasso", "selects"],
        ["move", "moves the map"],
      ],
      plot.tool,
      (tool) => (plot.tool = tool),
    ),
    button("+", () => plot.zoom(1.5), { "aria-label": "Zoom in" }),
    button("−", () => plot.zoom(1 / 1.5), { "aria-label": "Zoom out" }),
    button("Fit", () => plot.reset()),
  ];
  const content = [
    h("div", { class: "row map-controls" }, controls, h("div", { class: "row tools" }, tools)),
    h("div", { class: "columns map" }, h("div", {}, plot.node, legend), aside),
  ];
  return { content, name };
}
