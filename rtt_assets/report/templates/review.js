// Texts reach the page only as text nodes, so markup in a report stays text.
// The address is the whole state: every control writes to it, and `show` draws from it.
const [form, list, more, count, heading] = ["filters", "entries", "more", "count", "heading"].map((id) =>
  document.getElementById(id),
);
const [AT_ONCE, SAMPLE_SIZE, CONTEXT] = [50, 20, 70];
const AMONG = ["cohort", "drawn", "sample"];
const packed = [...document.querySelectorAll("script[type='text/plain']")];
const parts = new Map();
let data, usual, matching, drawing;

async function unpack(script) {
  const text = atob(script.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function load(reports) {
  const wanted = [...new Set(reports.map((it) => Math.floor(it / data.perPart)))].filter((it) => !parts.has(it));
  await Promise.all(wanted.map(async (it) => parts.set(it, await unpack(packed[it + 1]))));
}

const textsOf = (report) => parts.get(Math.floor(report / data.perPart))[report % data.perPart];
const plain = (name) => name.replaceAll("_", " ");

function entry(row) {
  const { rows } = data;
  const [translator, language, round] = data.cells[rows.cell[row]];
  const texts = textsOf(rows.report[row]);
  return {
    ...data.marks[rows.marks[row]],
    id: data.ids[rows.report[row]],
    among: AMONG[rows.among[row]],
    chrf: rows.chrf[row],
    original: texts[0],
    pivot: texts[rows.pivot[row]],
    text: texts[rows.text[row]],
    translator,
    language,
    round,
  };
}

// Filtering

function currentView() {
  return { ...usual, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

function address(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([key, it]) => (it ?? "") !== (usual[key] ?? "")))}`;
}

function happened(marks, { what, finding }) {
  const harms = Object.keys(data.harms).filter((name) => marks[name] === true || marks[name]?.length);
  const isFine = !harms.length && !marks.flags.length;
  if (finding) {
    const kinds = data.harms[what]?.[1] ? [what] : harms.filter((name) => data.harms[name][1]);
    if (!kinds.some((name) => marks[name].includes(finding))) return false;
  }
  const others = { "": true, fine: isFine, any: !isFine, flagged: marks.flags.length > 0 };
  return others[what ?? ""] ?? (harms.includes(what) || marks.flags.includes(what));
}

async function rowsOf(view) {
  const { rows } = data;
  const isCell = data.cells.map((cell) =>
    ["translator", "language", "round"].every((key, at) => !view[key] || String(cell[at]) === view[key]),
  );
  const isMarked = data.marks.map((marks) => happened(marks, view));
  const isAmong = AMONG.map((it) => (view.from === "own" ? it !== "sample" : it === view.from));
  let found = [...rows.report.keys()].filter(
    (row) => isCell[rows.cell[row]] && isMarked[rows.marks[row]] && isAmong[rows.among[row]],
  );
  const sought = view.q?.trim().toLowerCase();
  if (sought) {
    const byId = found.filter((row) => data.ids[rows.report[row]].toLowerCase() === sought);
    if (!byId.length) await load(found.map((row) => rows.report[row]));
    const has = (text) => text?.toLowerCase().includes(sought);
    const says = (row) => [0, rows.pivot[row], rows.text[row]].some((at) => has(textsOf(rows.report[row])[at]));
    found = byId.length ? byId : found.filter((row) => has(data.ids[rows.report[row]]) || says(row));
  }
  if (view.draw) return drawn(found, Number(view.draw));
  return found.sort((a, b) => rows.harm[b] - rows.harm[a] || rows.chrf[a] - rows.chrf[b]);
}

// Park and Miller's generator, so that an address gives the same sample again.
function drawn(rows, seed) {
  let state = (Math.abs(Math.trunc(seed)) % 2147483646) + 1 || 1;
  const lots = rows.map((row) => [(state = (state * 48271) % 2147483647), row]);
  return lots.sort((a, b) => a[0] - b[0]).slice(0, SAMPLE_SIZE).map(([, row]) => row);
}

function trail(view) {
  const { rows } = data;
  const isOwn = (row) =>
    data.ids[rows.report[row]] === view.report && (AMONG[rows.among[row]] === "sample") === (view.from === "sample");
  return [...rows.report.keys()].filter(isOwn);
}

// Drawing

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function folded(text, isFirst, isLast) {
  const start = isFirst ? 0 : text.indexOf(" ", CONTEXT) + 1;
  const end = isLast ? text.length : text.lastIndexOf(" ", text.length - CONTEXT);
  if (end - start < 3 * CONTEXT) return [text];
  const hidden = text.slice(start, end);
  const label = `… ${hidden.trim().split(/\s+/).length} unchanged words …`;
  const fold = element("button", { type: "button", className: "fold", onclick: () => fold.replaceWith(hidden) }, label);
  return [text.slice(0, start), fold, text.slice(end)];
}

function marked(stretches, tag) {
  // A text with no change is there to be read, so it keeps its start.
  const isFirst = (at) => at === 0 && stretches.length > 1;
  return stretches.flatMap(([text, isChanged], at) =>
    isChanged ? [element(tag, {}, text)] : folded(text, isFirst(at), at === stretches.length - 1),
  );
}

function column(title, lang, dir, ...content) {
  return element("div", {}, element("small", {}, title), element("p", { lang, dir }, ...content));
}

function chips(it) {
  const chip = (kind, text) => element("span", { className: `chip ${kind}` }, text);
  const harms = Object.entries(data.harms).flatMap(([name, [title, isByFinding]]) => {
    if (!isByFinding) return it[name] ? [chip("harm", title)] : [];
    const isCritical = (finding) => name === "lost" && data.critical.includes(finding.toLowerCase());
    return it[name].map((finding) =>
      isCritical(finding) ? chip("critical", `Lost a critical finding: ${finding}`) : chip("harm", `${title}: ${finding}`),
    );
  });
  const labels = (it.labels ?? []).map(([finding, was, now]) => chip("label", `${finding}: ${was} → ${now}`));
  return [...harms, ...it.flags.map((flag) => chip("flag", plain(flag))), ...labels];
}

function card(it) {
  const [language, dir] = data.languages[it.language];
  const isOneWay = data.oneWay || it.among === "sample";
  const rounds = it.until ? `rounds ${it.round} to ${it.until}, unchanged` : `round ${it.round}`;
  const about = [it.translator, language, !isOneWay && rounds, it.chrf !== null && `chrF ${it.chrf}`];
  about.push({ drawn: "drawn for a verdict", sample: "model-written sample" }[it.among]);
  const href = address({ ...usual, report: it.id, ...(it.among === "sample" && { from: "sample" }) });
  const [before, after] = it.original === null ? [[["(none)"]], [[it.text]]] : differences(it.original, it.text);
  return element(
    "article",
    {},
    element("header", {}, element("a", { href, title: "Follow this report" }, it.id), ` · ${about.filter(Boolean).join(" · ")}`),
    element("div", {}, ...chips(it)),
    element(
      "div",
      { className: "texts" },
      column(isOneWay ? "Reference" : "Original", "en", "ltr", ...marked(before, "del")),
      column(isOneWay ? "Translation" : "Round trip", "en", "ltr", ...marked(after, "ins")),
      column(language, it.language, dir, ...folded(it.pivot, false, true)),
    ),
  );
}

// Rounds that repeat the one before are shown with it.
function merged(entries) {
  return entries.reduce((kept, it) => {
    const last = kept.at(-1);
    if (["translator", "language", "pivot", "text"].every((key) => last?.[key] === it[key])) last.until = it.round;
    else kept.push(it);
    return kept;
  }, []);
}

async function show() {
  const [view, mine] = [currentView(), (drawing = Symbol())];
  for (const control of form.querySelectorAll("select, input"))
    if (control.value !== (view[control.name] ?? "")) control.value = view[control.name] ?? "";
  const found = view.report ? trail(view) : await rowsOf(view);
  const shown = view.report ? found : found.slice(0, Number(view.shown) || AT_ONCE);
  await load(shown.map((row) => data.rows.report[row]));
  if (mine !== drawing) return;
  matching = found;
  const entries = shown.map(entry);
  list.replaceChildren(...(view.report ? merged(entries) : entries).map(card));
  heading.hidden = !view.report;
  form.classList.toggle("following", Boolean(view.report));
  if (view.report) scrollTo(0, 0);
  heading.querySelector("b").textContent = view.report ?? "";
  count.value = `${found.length.toLocaleString("en")} ${view.draw && !view.report ? "drawn at random" : "found"}`;
  more.hidden = shown.length === found.length;
}

// Saving

async function save() {
  const rows = matching;
  await load(rows.map((row) => data.rows.report[row]));
  const columns = ["id", "translator", "language", "round", "among", ...Object.keys(data.harms), "flags"];
  columns.push("chrf", "original", "pivot", "text");
  // A spreadsheet would run a text that starts like a formula; the apostrophe keeps it text.
  const guarded = (text) => text.replace(/^(\s*[=+\-@]|[\t\r])/, "'$1");
  const field = (it) => `"${guarded([it ?? ""].flat().join("; ")).replaceAll('"', '""')}"`;
  const line = (values) => `${values.map(field).join(",")}\r\n`;
  const lines = rows.map(entry).map((it) => line(columns.map((name) => it[name])));
  const names = { id: "report_id", language: "pivot_lang", pivot: "pivot_text" };
  const file = new Blob(["\ufeff", line(columns.map((it) => names[it] ?? it)), ...lines], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "review.csv" }).click();
}

// Starting

function offer(name, options) {
  form[name].append(...options.map(([value, title]) => new Option(title ?? value, value)));
  form[name].parentElement.hidden = options.length < 2 && name !== "finding";
}

async function start() {
  data = await unpack(packed[0]);
  const distinct = (values) => [...new Set(values)].map((it) => [String(it)]);
  const ofMarks = (names) => distinct(data.marks.flatMap((it) => names.flatMap((name) => it[name])).sort());
  const among = new Set(data.rows.among);
  const harms = Object.entries(data.harms);
  offer("translator", distinct(data.cells.map((it) => it[0])));
  offer("language", Object.entries(data.languages).map(([code, [name]]) => [code, name]));
  offer("round", distinct(data.cells.map((it) => it[2]).sort((a, b) => a - b)));
  offer("finding", ofMarks(harms.filter(([, it]) => it[1]).map(([name]) => name)));
  offer("what", [
    ["any", "Any damage"],
    ...harms.map(([name, [title]]) => [name, title]),
    ["flagged", "Any flag"],
    ...ofMarks(["flags"]).map(([flag]) => [flag, `Flag: ${plain(flag)}`]),
    ["fine", "Called fine"],
  ]);
  form.from.parentElement.hidden = !among.has(1) && !among.has(2);
  // The first round is the one that stands for real use.
  usual = { round: form.round.options[1]?.value ?? "", from: among.has(0) ? "cohort" : "own" };

  const chosen = () => Object.fromEntries(new FormData(form));
  const replace = (view) => (history.replaceState(null, "", address(view)), show());
  const go = (view) => (location.hash = address(view));
  form.onsubmit = (event) => event.preventDefault();
  form.onchange = (event) => event.target === form.q || go(chosen());
  // Letter after letter makes one step for Back.
  form.q.oninput = () => (currentView().q ? replace : go)(chosen());
  form.draw.onclick = () => go({ ...chosen(), what: "fine", finding: "", draw: String(Math.ceil(Math.random() * 1e9)) });
  form.save.onclick = save;
  more.onclick = () => replace({ ...currentView(), shown: String(list.childElementCount + AT_ONCE) });
  window.onhashchange = show;
  await show();
}

start();
