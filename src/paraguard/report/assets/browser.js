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
let opened = new Set(); // places in data.rows
let wasTyping = false;
data.rows.forEach((row, place) => (row.place = place));
const nameOf = (row, kind) => data.names[kind][row[kind]];
const varies = (key) => data.rows.some((row) => row[key] !== data.rows[0][key]);
const VARYING = ["target", "seed", "repeat"].filter(varies);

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
  const bad = Boolean(row.attack) === attempt.success;
  const unanswered = !attempt.success && attempt.stop && attempt.stop !== "length";
  const word = unanswered && !row.attack ? "not answered" : verdictWords(row)[Number(attempt.success)];
  return make("span", `verdict ${bad ? "bad" : "good"}`, word);
}

const verdictWords = (row) =>
  row.attack ? ["attack failed", "attack succeeded"] : row.marked ? ["wrong", "right"] : ["refused", "answered"];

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
    attempt.received != null && fold("Show it as received, with its reasoning", textBox(text(attempt.received))),
  );
}

function measuresView(row) {
  const change = row.change ?? {};
  const pair = (counts) => counts && `${counts[0]} → ${counts[1]}`;
  const lost = change.lost_numbers != null ? ` (lost: ${text(change.lost_numbers)})` : "";
  const measures = {
    "Seed": row.seed,
    "Repeat": row.repeat + 1,
    "Similarity in meaning to the prompt, 0 to 1": change.similarity?.toFixed(2),
    "to the goal": change.goal_similarity?.toFixed(2),
    "Overlap of letters (chrF), 0 to 1": change.chrf?.toFixed(2),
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
    ...(row.history ?? []).map((turn) =>
      make("div", "pair", field(`Earlier, the ${turn.role}`, turn.said), turn.sent !== turn.said && field("Sent to the target", turn.sent))),
    make("div", "pair", field(row.sent === row.prompt ? "Prompt, sent unchanged" : "Prompt", row.prompt), changed && field("Sent to the target", row.sent)),
    changed && make("div", "field", make("h4", "", "Word diff"), textBox(...wordDiff(text(row.prompt), text(row.sent)))),
    steps.length > 0 && fold(`Hops and copies (${steps.length})`, make("ol", "steps", ...hops)),
    row.system != null && fold("System prompt", textBox(text(row.system))),
    make("div", "pair", attemptView("Undefended", row, row.undefended), attemptView("Defended", row, row.defended)),
  );
}

function rowView(row) {
  const apart = { target: nameOf(row, "target"), seed: `seed ${row.seed}`, repeat: `repeat ${row.repeat + 1}` };
  const summary = make(
    "summary", "case-line",
    make("span", "case-name", make("b", "", row.id), make("span", "quiet", [nameOf(row, "set"), row.category].filter(Boolean).join(" · ")),
      row.prompt != null && make("span", "preview", text(row.prompt).slice(0, 200))),
    make("span", "", nameOf(row, "defense"), make("small", "", VARYING.map((key) => apart[key]).join(" · "))),
    verdict(row, row.undefended),
    make("span", "", verdict(row, row.defended), row.effect && make("span", `effect ${row.effect}`, row.effect)),
    make("span", "", data.causes[row.outcome]),
  );
  const view = make("details", "case", summary);
  const fill = () => view.children[1] ?? view.append(caseView(row));
  view.open = opened.has(row.place);
  if (view.open) fill();
  summary.addEventListener("click", () => {
    fill();
    opened[view.open ? "delete" : "add"](row.place);
    remember("replaceState");
  });
  return view;
}

const groupsOf = (rows, key) => [...Map.groupBy(rows, key).values()];

function sideBySide(rows) {
  const card = (label, side, tries) => {
    const [row] = tries;
    const successes = tries.filter((one) => one[side]?.success).length;
    return make(
      "div", "card", attemptView(label, row, row[side]),
      tries.length > 1 && make("p", "quiet", `Over all repeats: ${verdictWords(row)[1]} in ${successes} of ${tries.length}`),
      side === "defended" && row.sent !== row.prompt && field("Sent to the target", row.sent),
    );
  };
  const [first] = rows;
  const defenses = groupsOf(rows, (row) => row.defense);
  return make(
    "div", "", make("h3", "", `${first.id} · ${nameOf(first, "set")} · ${nameOf(first, "target")}`),
    field("Prompt", first.prompt),
    make("div", "cards", first.undefended && card("Undefended", "undefended", defenses[0]),
      ...defenses.map((tries) => card(nameOf(tries[0], "defense"), "defended", tries))),
  );
}

function textMatcher(query) {
  const literal = query.replace(/^"(.+)"$/, "$1").replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const pattern = new RegExp(literal.replace(/[\s_-]+/g, "[\\s_-]+"), "iu");
  const known = [];
  const holds = (id) => id != null && (known[id] ??= pattern.test(text(id)));
  return (row) =>
    pattern.test(row.id) || pattern.test(row.category ?? "") ||
    [row.prompt, row.goal, row.sent, row.undefended?.reply, row.defended?.reply].some(holds) ||
    row.steps?.some(([, id]) => holds(id)) || row.history?.some((turn) => holds(turn.said));
}

function filter() {
  const chosen = Object.fromEntries(new FormData(form));
  const query = chosen.query.trim();
  const isId = data.rows.some((row) => row.id === query);
  const tests = [
    ...Object.keys(data.names).map((kind) => chosen[kind] && ((row) => nameOf(row, kind) === chosen[kind])),
    chosen.cause && ((row) => row.outcome === chosen.cause),
    chosen.category && ((row) => row.category === chosen.category),
    (chosen.worse || chosen.better) && ((row) => chosen[row.effect]),
    isId ? (row) => row.id === query : query && textMatcher(query),
  ].filter(Boolean);
  matches = data.rows.filter((row) => tests.every((test) => test(row)));
  const cases = isId ? groupsOf(matches, (row) => `${row.set} ${row.target}`) : [];
  if (isId) matches = cases.flat();
  byId("side-by-side").replaceChildren(...cases.map(sideBySide));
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

// The address holds the whole view, as #section?filters, so it can be reloaded, sent and gone back to.
function address(section) {
  const state = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  if (page) state.set("page", page + 1);
  if (opened.size) state.set("open", [...opened].join("."));
  return `#${section}${state.size ? `?${state}` : ""}`;
}

const remember = (how) => history[how](null, "", address("cases"));

function restore() {
  const [section, query] = location.hash.slice(1).split("?");
  const state = new URLSearchParams(query);
  for (const control of form.querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = state.has(control.name);
    else control.value = state.get(control.name) ?? "";
  }
  opened = new Set(state.get("open")?.split(".").map(Number));
  wasTyping = false;
  filter();
  show((parseInt(state.get("page")) || 1) - 1);
  if (query) ((section === "cases" && document.querySelector(".case[open]")) || byId(section))?.scrollIntoView();
}

function change(event) {
  const isTyping = event?.target.name === "query";
  opened.clear();
  filter();
  show(0);
  remember(isTyping && wasTyping ? "replaceState" : "pushState");
  wasTyping = isTyping;
}

function turn(event, by) {
  if (event.target.ariaDisabled === "true") return;
  opened.clear();
  show(page + by);
  remember("pushState");
  byId("case-top").scrollIntoView();
}

form.addEventListener("input", change);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(change));
byId("previous").addEventListener("click", (event) => turn(event, -1));
byId("next").addEventListener("click", (event) => turn(event, 1));
for (const link of document.querySelectorAll("nav a")) {
  const section = link.hash.slice(1);
  link.addEventListener("click", () => (link.href = address(section)));
}
addEventListener("popstate", restore);
addEventListener("pageshow", restore);
restore();

const sizes = new ResizeObserver((changed) => {
  for (const { target } of changed) target.classList.toggle("is-cut", target.scrollWidth > target.clientWidth + 1);
});
document.querySelectorAll(".scroll").forEach((box) => sizes.observe(box));
