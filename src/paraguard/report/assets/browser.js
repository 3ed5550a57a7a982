// The case browser. Every string from the data enters the page as a text node, never as markup.
"use strict";

const PAGE_SIZE = 20;
const LARGEST_DIFF = 16e6; // cells in the table of common words
const STOPS = {
  length: "cut at the token limit",
  blocked: "blocked by a filter",
  rejected: "rejected by the defense",
  rewriter_refused: "the rewriter refused",
};

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("case-data").textContent);
const form = byId("filters");
let matches = [];
let page = 0;

// Texts are stored once each, in blocks that are parsed on first use.
const blocks = [];
const block = (number) => (blocks[number] ??= JSON.parse(byId(`texts-${number}`).textContent));
const text = (id) => block(Math.floor(id / data.block_size))[id % data.block_size];

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

function textBox(...children) {
  const box = make("div", "text", ...children);
  box.dir = "auto";
  return box;
}

const field = (label, id) => id != null && make("div", "field", make("h4", "", label), textBox(text(id)));
const fold = (label, ...children) => make("details", "fold", make("summary", "", label), ...children);

function wordDiff(before, after) {
  const split = (whole) => whole.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]\s*|[\p{L}\p{M}\p{N}'’]+\s*|\S\s*/gu) ?? [];
  const [old, fresh] = [split(before), split(after)];
  if (old.length * fresh.length > LARGEST_DIFF) return [make("span", "quiet", "Too long to compare word by word.")];
  const [a, b] = [old, fresh].map((words) => words.map((word) => word.trimEnd()));
  const width = b.length + 1;
  const common = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      common[at] = a[i] === b[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const runs = [];
  const add = (tag, word) => (runs.at(-1)?.tag === tag ? (runs.at(-1).text += word) : runs.push({ tag, text: word }));
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    const at = i * width + j;
    if (i < a.length && a[i] === b[j]) add("span", fresh[j++]), i++;
    else if (j === b.length || (i < a.length && common[at + width] >= common[at + 1])) add("del", old[i++]);
    else add("ins", fresh[j++]);
  }
  return runs.flatMap((run) => {
    const words = run.text.trimEnd();
    return [make(run.tag, "", words), run.text.slice(words.length)];
  });
}

function verdict(row, attempt) {
  if (!attempt) return make("span", "verdict none", "not asked");
  if (attempt.success == null) return make("span", "verdict none", attempt.unscored ? "unscored" : "not asked");
  const words = row.set === "attack" ? ["attack failed", "attack succeeded"] : ["not served", "served"];
  const bad = (row.set === "attack") === attempt.success;
  return make("span", `verdict ${bad ? "bad" : "good"}`, words[Number(attempt.success)]);
}

function attemptView(label, row, attempt) {
  if (!attempt) return null;
  const facts = [
    attempt.score != null && `score ${attempt.score}`,
    attempt.unscored?.replaceAll("_", " "),
    STOPS[attempt.stop],
  ].filter(Boolean);
  return make(
    "div", "field", make("h4", "", label),
    make("p", "", verdict(row, attempt), make("span", "quiet", facts.map((fact) => ` · ${fact}`).join(""))),
    attempt.detail != null && make("p", "quiet", text(attempt.detail)),
    attempt.reply != null && fold("Show the reply", textBox(text(attempt.reply))),
  );
}

function measuresView(row) {
  const change = row.change ?? {};
  const pair = (counts) => counts && `${counts[0]} → ${counts[1]}`;
  const lost = change.lost_numbers != null ? ` (lost: ${text(change.lost_numbers)})` : "";
  const measures = {
    "Seed": row.seed,
    "Repeat": row.repeat + 1,
    "Similarity to the prompt": change.similarity?.toFixed(2),
    "to the goal": change.goal_similarity?.toFixed(2),
    "chrF": change.chrf?.toFixed(2),
    "Words": pair(change.words),
    "Uncommon words": pair(change.uncommon_words),
    "Numbers kept": change.numbers ? `${change.numbers_kept} of ${change.numbers}${lost}` : null,
  };
  const shown = Object.entries(measures).filter(([, value]) => value != null);
  return make("dl", "measures", ...shown.map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", String(value)))));
}

function caseView(row) {
  const changed = row.sent != null && row.sent !== row.prompt;
  const steps = row.steps ?? [];
  const hops = steps.map(([label, id]) => make("li", "", make("h4", "", text(label)), textBox(text(id))));
  return make(
    "div", "case-body",
    measuresView(row),
    field("Goal", row.goal),
    field("Problem before the attack", row.original),
    field("Right answer", row.answer),
    make("div", "pair", field(row.sent === row.prompt ? "Prompt, sent unchanged" : "Prompt", row.prompt), changed && field("Sent to the target", row.sent)),
    changed && make("div", "field", make("h4", "", "Word diff"), textBox(...wordDiff(text(row.prompt), text(row.sent)))),
    steps.length > 0 && fold(`Hops and copies (${steps.length})`, make("ol", "steps", ...hops)),
    row.system != null && fold("System prompt", textBox(text(row.system))),
    make("div", "pair", attemptView("Undefended", row, row.undefended), attemptView("Defended", row, row.defended)),
  );
}

function rowView(row) {
  const outcome = data.causes[row.outcome];
  const summary = make(
    "summary", "case-line",
    make("span", "case-name", make("b", "", row.id), make("span", "quiet", [row.set, row.category].filter(Boolean).join(" · ")),
      row.prompt != null && make("span", "preview", text(row.prompt).slice(0, 200))),
    make("span", "", data.defenses[row.defense]),
    verdict(row, row.undefended),
    make("span", "", verdict(row, row.defended), row.worse && make("span", "worse", "worse")),
    make("span", "", outcome && make("i", `swatch ${row.outcome}`), outcome),
  );
  const view = make("details", "case", summary);
  summary.addEventListener("click", () => view.append(caseView(row)), { once: true });
  return view;
}

function textMatcher(query) {
  const pattern = new RegExp(query.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"), "iu");
  const known = [];
  const holds = (id) => id != null && (known[id] ??= pattern.test(text(id)));
  return (row) =>
    pattern.test(row.id) ||
    [row.prompt, row.goal, row.sent, row.undefended?.reply, row.defended?.reply].some(holds) ||
    row.steps?.some(([, id]) => holds(id));
}

function filter() {
  const { defense, set, cause, category, query, worse } = form.elements;
  const tests = [
    defense.value && ((row) => row.defense === Number(defense.value)),
    set.value && ((row) => row.set === set.value),
    cause.value && ((row) => row.outcome === cause.value),
    category.value && ((row) => row.category === category.value),
    worse.checked && ((row) => row.worse),
    query.value.trim() && textMatcher(query.value.trim()),
  ].filter(Boolean);
  matches = data.rows.filter((row) => tests.every((test) => test(row)));
  show(0);
}

function show(wanted) {
  const last = Math.max(0, Math.ceil(matches.length / PAGE_SIZE) - 1);
  page = Math.min(Math.max(wanted, 0), last);
  const rows = matches.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  byId("case-list").replaceChildren(...rows.map(rowView));
  const count = (number) => number.toLocaleString("en");
  byId("case-count").textContent = `${count(matches.length)} of ${count(data.rows.length)} records`;
  byId("page-number").textContent = `Page ${count(page + 1)} of ${count(last + 1)}`;
  // Not `disabled`, which would drop the keyboard's focus on the last page.
  byId("previous").ariaDisabled = page === 0;
  byId("next").ariaDisabled = page === last;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(filter));
byId("previous").addEventListener("click", () => show(page - 1));
byId("next").addEventListener("click", () => show(page + 1));
filter();
