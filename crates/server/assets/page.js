// Review text and file names only ever become text nodes.

const POLARITIES = { positive: "正面", neutral: "中性", negative: "负面" };
const ALERTS = { danger: "涉及安全问题", legal: "提到投诉或维权" };
const UNSCORED = {
  empty: "这段内容里没有可以分析的文字。",
  placeholder: "这是平台替买家填的默认评价，不代表买家的看法，所以不作判断。",
};
const FAILURES = {
  Overloaded: "服务正忙，请稍后再试。",
  Timeout: "上传太慢或中断了，请检查网络后再试。",
  TooLarge: "内容太多，请分几次分析。",
  Unauthorized: "访问密钥已失效，请刷新本页后重新输入。",
  Forbidden: "服务不接受从这个网址发来的请求，请联系启动服务的人。",
};
const TYPING_PAUSE_MS = 250;
const WORKBOOK_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

const byId = (id) => document.getElementById(id);
let info;
let key = "";

function element(name, className, ...children) {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** Throws the server's own account of a refusal. */
async function call(path, request = {}) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(path, { ...request, headers });
  if (!response.ok) throw await response.json();
  return response;
}

function problem(failure) {
  const general = failure.error_type ? "没能完成分析。" : "连不上服务，请确认它还在运行。";
  const advice = failure.advice ?? FAILURES[failure.error_type] ?? general;
  return element("p", "problem", advice, element("small", "", failure.error ?? ""));
}

// Getting in

async function connect() {
  try {
    info = await (await call("info")).json();
  } catch (failure) {
    if (failure.error_type !== "Unauthorized") return byId("unreachable").replaceChildren(problem(failure));
    byId("lock").hidden = false;
    byId("wrong-key").hidden = !key;
    return byId("key").focus();
  }
  byId("lock").hidden = true;
  byId("tools").hidden = false;
  byId("limit").textContent = megabytes(info.max_upload_bytes);
  byId("about").textContent = `haoping ${info.version} · ${info.model_id === "built-in" ? "内置模型" : info.model_id}`;
}

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header cannot hold what an input method may type, and no key does.
  key = byId("key").value.trim().replace(/[^!-~]/g, " ?");
  connect();
});

// One review

const toneOf = (label) => info.polarities[label] ?? "neutral";
const nameOf = (label) => POLARITIES[info.polarities[label]] ?? label;

function headline({ label, scores }) {
  const rows = Object.entries(scores).flatMap(([name, score]) => {
    const percent = `${Math.round(100 * score)}%`;
    const bar = element("span", `bar ${toneOf(name)}`);
    bar.style.setProperty("--share", percent);
    return [element("span", "", nameOf(name)), bar, element("span", "", percent)];
  });
  return element("div", `headline ${toneOf(label)}`, element("b", "", nameOf(label)), element("div", "scores", ...rows));
}

function marked(text, { label, explanation }) {
  // Offsets count code points, which a string's own indices do not.
  const characters = [...text];
  const strongest = Math.max(...explanation.map((mark) => mark.weight));
  const line = element("p", `marked ${toneOf(label)}`);
  let done = 0;
  for (const { start, end, weight } of explanation) {
    const mark = element("mark", "", characters.slice(start, end).join(""));
    mark.style.setProperty("--strength", `${10 + (30 * weight) / strongest}%`);
    line.append(characters.slice(done, start).join(""), mark);
    done = end;
  }
  line.append(characters.slice(done).join(""));
  return line;
}

function mention({ aspect, polarity, issue, text }) {
  const names = info.aspects.find((known) => known.id === aspect);
  const trouble = names?.issues.find((known) => known.id === issue)?.chinese;
  const tag = element("span", `tag ${polarity}`, [POLARITIES[polarity], trouble].filter(Boolean).join(" · "));
  return element("li", "", element("b", "", names?.chinese ?? aspect), tag, element("q", "", text));
}

function verdict(text, result) {
  if (result.status !== "ok") return [element("p", "headline neutral", UNSCORED[result.status])];
  const parts = [headline(result)];
  for (const [kind, name] of Object.entries(ALERTS)) {
    const words = new Set(result.alerts.filter((alert) => alert.kind === kind).map((alert) => alert.text));
    if (words.size) parts.push(element("p", "problem", element("b", "", `▲ ${name}：`), [...words].join("、")));
  }
  if (result.explanation?.length) parts.push(element("h3", "", "判断依据（颜色越深，影响越大）"), marked(text, result));
  if (result.aspects.length) {
    parts.push(element("h3", "", "提到的方面"), element("ul", "mentions", ...result.aspects.map(mention)));
  }
  return parts;
}

let reading = new AbortController();
let typing;

async function readReview() {
  reading.abort();
  const { signal } = (reading = new AbortController());
  const text = byId("review").value;
  const request = { method: "POST", body: JSON.stringify({ texts: [text], explain: true }), signal };
  let parts = [];
  byId("verdict").setAttribute("aria-busy", true);
  try {
    if (text.trim()) parts = verdict(text, (await (await call("v1/analyze", request)).json()).results[0]);
  } catch (failure) {
    parts = [problem(failure)];
  }
  if (signal.aborted) return;
  byId("verdict").replaceChildren(...parts);
  byId("verdict").setAttribute("aria-busy", false);
}

for (const type of ["input", "compositionend"]) {
  byId("review").addEventListener(type, (event) => {
    clearTimeout(typing);
    // Half-typed pinyin is no review yet.
    if (!event.isComposing) typing = setTimeout(readReview, TYPING_PAUSE_MS);
  });
}

byId("examples").addEventListener("click", ({ target }) => {
  if (!target.dataset.text) return;
  byId("review").value = target.dataset.text;
  readReview();
});

// Files

let files = [];
let uploading = new AbortController();

const megabytes = (bytes) => `${Math.ceil(bytes / 2 ** 20)} MB`;

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

function showStep(words, share) {
  byId("working").hidden = false;
  byId("step").textContent = words;
  if (share === undefined) byId("progress").removeAttribute("value");
  else byId("progress").value = share;
}

function offer(id, name, content, type) {
  const link = byId(id);
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = `${files[0].name.replace(/\.[^.]*$/, "")}-${name}`;
  return link.href;
}

function showReport({ report, workbook }) {
  const binary = atob(workbook);
  offer("workbook", "分析结果.xlsx", new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at)), WORKBOOK_TYPE);
  byId("report").src = byId("open").href = offer("save", "分析报告.html", report, "text/html;charset=utf-8");
  byId("result").hidden = false;
  byId("result").scrollIntoView({ behavior: "smooth" });
}

async function upload(signal) {
  const size = files.reduce((sum, file) => sum + file.size, 0);
  if (size > info.max_upload_bytes || files.length > info.max_upload_files) {
    const limits = `${info.max_upload_files} 个文件、合计 ${megabytes(info.max_upload_bytes)}`;
    throw { advice: `一次最多分析 ${limits}，这次选了 ${files.length} 个、${megabytes(size)}。请分几次分析。` };
  }
  const body = new FormData(byId("upload"));
  for (const file of files) {
    // A folder, or a file that was saved again since it was chosen, would look like a dead server.
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw { advice: `读不到“${file.name}”。它可能是文件夹，或者刚被修改过，请重新选择文件。` };
    });
    body.append("file", file);
  }
  showStep("正在读取文件…");
  for await (const event of eventsOf(await call("v1/report", { method: "POST", body, signal }))) {
    if (event.event === "scored") showStep(`已分析 ${event.rows.toLocaleString("en")} 条评价…`, event.share);
    else if (event.event === "writing") showStep("正在生成报告…");
    else if (event.event === "done") return showReport(event);
    else throw event;
  }
  throw { advice: "分析中断了，请再试一次。" };
}

async function analyzeFiles() {
  uploading.abort();
  const { signal } = (uploading = new AbortController());
  byId("result").hidden = true;
  byId("trouble").replaceChildren();
  const failure = await upload(signal).catch((failure) => failure);
  if (signal.aborted) return;
  byId("working").hidden = true;
  if (!failure) return;
  byId("trouble").append(problem(failure));
  if (failure.advice?.includes("更多选项")) byId("options").open = true;
}

function choose(chosen) {
  if (!info || !chosen.length) return;
  files = [...chosen];
  byId("chosen").textContent = files[0].name + (files.length > 1 ? ` 等 ${files.length} 个文件` : "");
  byId("again").disabled = false;
  analyzeFiles();
}

byId("files").addEventListener("change", ({ target }) => {
  choose(target.files);
  // So that choosing the same file again is a change.
  target.value = "";
});
byId("upload").addEventListener("submit", (event) => {
  event.preventDefault();
  analyzeFiles();
});
byId("cancel").addEventListener("click", () => {
  uploading.abort();
  byId("working").hidden = true;
});

// Anywhere on the page: a browser would otherwise leave it, to open a file that missed the box.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") choose(event.dataTransfer.files);
  });
}

connect();
