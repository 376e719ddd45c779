// The study's results: people's choices beside random and greedy pruning.

import { names } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { classMetricName, count, dotted, fixed, percent } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { empty, loaded } from "../lib/states.js";
import { barScale } from "../parts/bars.js";
import { chooser, select } from "../parts/fields.js";
import { badge, more, pageHead, section, table } from "../parts/layout.js";

const STRATEGIES = {
  unedited: "Unedited",
  random: "Random",
  user: "Participants",
  scripted: "Scripts",
  greedy: "Greedy",
  "greedy-oracle": "Greedy oracle",
};

export async function resultsPage({ api, catalog, params }) {
  const model = catalog.model(params.get("model"));
  const request = {
    model: model.name,
    dataset: params.get("dataset") ?? model.dataset,
    method: params.get("method") ?? "prune",
  };
  const [{ answers: ever }, { answers }, { removals }] = await Promise.all([
    api.get("/study/answers", { model: model.name }),
    api.get("/study/answers", { model: model.name, current: true }),
    api.get("/model", { model: model.name }),
  ]);
  const outdated = ever.length > answers.length && `${ever.length - answers.length} about an earlier model left out`;
  const survey = h("a", { class: "button primary", href: link("study", { model: model.name }) }, "Take the survey");
  const people = new Set(answers.filter((answer) => !answer.scripted).map((answer) => answer.participant));
  const head = pageHead({
    eyebrow: "Study results",
    title: model.name,
    about: dotted(count(answers.length, "answer"), count(people.size, "participant"), outdated),
    actions: [
      chooser("Model", names(catalog.models), model.name, (name) => go(link("study-results", { model: name }))),
      chooser("Judge on", model.scorable, request.dataset, (dataset) => go(amended({ dataset }))),
      select("Method", removals, request.method, (method) => go(amended({ method }))),
    ],
  });
  if (!answers.length) return [head, empty("Nobody has answered yet", "Send participants the survey's link.", survey)];
  const about =
    "Each prunes as many concepts as the participants did. Greedy chooses on half of the items and is " +
    "scored on the rest; the oracle sees them all. ± is the standard error.";
  return [
    head,
    section(
      "People against the baselines",
      about,
      loaded(api, "Pruning", async (api) => comparison((await api.job("/study/results", request)).rows, model), {
        class: "stack",
      }),
    ),
    section(
      "Answers",
      null,
      table(
        ["Participant", "Class", "Removed", "Seconds"],
        answers.map((answer) => [
          [answer.participant, " ", answer.scripted && badge("script")],
          answer.label,
          answer.concepts.join(", ") || "nothing",
          fixed(answer.seconds, 1),
        ]),
        3,
      ),
    ),
  ];
}

function comparison(rows, model) {
  const tasks = Map.groupBy(rows, (row) => row.task);
  const bar = barScale([1]);
  const spread = ({ mean, error }) => [percent(mean), error !== null && h("small", {}, ` ± ${fixed(100 * error, 1)}`)];
  const overall = model.task === "multilabel" ? "Mean average precision" : "Accuracy";
  const scores = (own) =>
    table(
      ["Choice", "", `The class's ${classMetricName(model)}`, overall, "Concepts", "Seconds"],
      own.map((row) => [
        [
          STRATEGIES[row.strategy],
          model.hybrid && h("small", {}, row.layer === "hybrid" ? " with the residual" : " concepts only"),
        ],
        bar(row.shifted.mean, row.strategy === "user" ? "" : "other"),
        spread(row.shifted),
        spread(row.overall),
        fixed(row.count, 1),
        fixed(row.seconds),
      ]),
      2,
    );
  const title = (task) => task?.slice(`${model.name}: `.length) ?? "Mean over the classes";
  const first = tasks.has(null) ? null : rows[0].task;
  return [
    h("div", { class: "box" }, h("h3", {}, title(first)), scores(tasks.get(first))),
    [...tasks].filter(([task]) => task !== first).map(([task, own]) => more(title(task), scores(own))),
  ];
}
