// Shows the page that the address names.

import { conceptPage } from "./concept/concept.js";
import { conceptsPage } from "./concept/list.js";
import { makerPage } from "./concept/maker.js";
import { itemPage } from "./item/item.js";
import { Api } from "./lib/api.js";
import { loadCatalog } from "./lib/catalog.js";
import { h } from "./lib/dom.js";
import { currentRoute, leftLayer, link, returnToScroll } from "./lib/route.js";
import { empty, region } from "./lib/states.js";
import { modelsPage } from "./model/list.js";
import { modelPage } from "./model/model.js";
import { watchJobs } from "./parts/jobs.js";
import { stopPlaying } from "./parts/player.js";
import { clearSelection } from "./parts/relabelling.js";
import { SCREENS } from "./screens.js";
import { searchPage } from "./search/search.js";
import { resultsPage } from "./study/results.js";
import { studyPage } from "./study/study.js";

// Each page, and the tab that it belongs to.
const PAGES = new Map([
  ...SCREENS,
  ["search", [searchPage, "search"]],
  ["item", [itemPage, "search"]],
  ["concepts", [conceptsPage, "concepts"]],
  ["concept", [conceptPage, "concepts"]],
  ["new-concept", [makerPage, "concepts"]],
  ["models", [modelsPage, "models"]],
  ["model", [modelPage, "models"]],
  ["study", [studyPage, "study"]],
  ["study-results", [resultsPage, "study"]],
]);

let leaving = new AbortController();

async function show() {
  leaving.abort();
  stopPlaying();
  clearSelection();
  const { signal } = (leaving = new AbortController());
  const { page, params } = currentRoute();
  const [draw, tab] = PAGES.get(page) ?? [unknownPage];
  for (const anchor of document.querySelectorAll(".top nav a")) {
    anchor.ariaCurrent = anchor.hash === link(tab) ? "page" : null;
  }
  const main = region(new Api(signal), { class: "page" });
  const control = document.activeElement.id;
  document.querySelector("main").replaceChildren(main.node);
  await main.load("Loading", async (api) => {
    const catalog = await loadCatalog(api);
    document.getElementById("read-only").hidden = catalog.writable;
    if (!catalog.datasets.length) return emptyStore();
    if (!page) return location.replace(link(startPage(catalog)));
    return draw({ api, catalog, params });
  });
  if (signal.aborted) return;
  const title = main.node.querySelector("h1");
  document.title = title ? `${title.textContent} · pcbm` : "pcbm";
  // A control that led here keeps the focus, so that arrow keys can step through its choices.
  const start = document.getElementById(control) ?? main.node.querySelector("[data-start]") ?? title;
  start?.focus({ preventScroll: true });
  returnToScroll(signal);
}

const startPage = ({ models, audits }) => (models.length ? "models" : audits.length ? "audits" : "search");

function emptyStore() {
  const command = h("code", {}, "embedstore ingest FOLDER");
  return empty("The store is empty", ["Add images or clips with ", command, ", then reload this page."]);
}

function unknownPage() {
  return empty(
    "There is no such page",
    "The link may be cut short.",
    h("a", { class: "button", href: "#/" }, "Start over"),
  );
}

addEventListener("hashchange", () => leftLayer() || show());
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  const field = document.querySelector("main input[type=search]");
  if (field) field.focus();
  else location.hash = link("search");
});
show().then(watchJobs);
