
// The app adds files in and out, and playing a descent whose frames the server has drawn.
const FRAME_MS = 220;
const byId = (id) => document.getElementById(id);
const placed = new WeakSet();
let uploading = new AbortController();
let playing = 0;

async function busy(words, job) {
  page.dataset.busy = "";
  say(words);
  try {
    await job();
  } catch (error) {
    if (error.name === "AbortError") return;
    say(error.message);
  }
  delete page.dataset.busy;
}

function upload(content, name, purpose) {
  const { mostBytes, tooLarge } = byId("top").dataset;
  if (content.size > Number(mostBytes)) return say(tooLarge);
  uploading.abort();
  const { signal } = (uploading = new AbortController());
  busy(`Reading ${name}…`, async () => {
    const bytes = await content.arrayBuffer().catch(() => {
      throw new Error(`${name} cannot be read. If it is a folder, choose one file in it.`);
    });
    const { file } = await (await send(`files?name=${encodeURIComponent(name)}`, bytes, signal)).json();
    go(purpose === "cases" ? { ...state, listed: { file } } : { file });
  });
}

function download(kind) {
  busy("Preparing the file…", async () => {
    const response = await send(`download/${kind}`, JSON.stringify(state));
    const about = (name) => decodeURIComponent(response.headers.get(`Leastwise-${name}`));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await response.blob());
    link.download = about("Name");
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    say(about("Note"));
  });
}

async function copyText(button) {
  const code = byId(button.dataset.copy);
  getSelection().selectAllChildren(code);
  await navigator.clipboard.writeText(code.textContent);
  button.textContent = byId("status").textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function jumpTo(part) {
  part.closest("details")?.setAttribute("open", "");
  part.focus({ preventScroll: true });
  part.scrollIntoView();
}

function showFrame(frame) {
  const slider = byId("frame");
  slider.value = frame;
  const at = slider.valueAsNumber;
  for (const part of page.querySelectorAll("[data-frames]")) {
    const [first, last] = part.dataset.frames.split(" ").map(Number);
    part.toggleAttribute("hidden", at < first || at > last);
  }
  slider.setAttribute("aria-valuetext", slider.nextElementSibling.children[at].textContent);
  if (slider.value === slider.max) pause();
}

function pause() {
  clearInterval(playing);
  playing = 0;
  if (byId("play")) byId("play").textContent = "Play";
}

function play() {
  const slider = byId("frame");
  if (slider.value === slider.max) showFrame(0);
  playing = setInterval(() => showFrame(slider.valueAsNumber + 1), FRAME_MS);
  byId("play").textContent = "Pause";
}

page.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  if (button.dataset.download) download(button.dataset.download);
  else if (button.dataset.copy) copyText(button);
  else if (button.dataset.jump) jumpTo(byId(button.dataset.jump));
  else if (button.id === "play") playing ? pause() : play();
  else if (button.dataset.step) {
    pause();
    showFrame(byId("frame").valueAsNumber + Number(button.dataset.step));
  }
});

page.addEventListener("input", ({ target }) => {
  if (target.id === "frame") {
    pause();
    showFrame(target.value);
  } else if (target.dataset.upload && target.files.length) {
    upload(target.files[0], target.files[0].name, target.dataset.upload);
    target.value = "";
  }
});

page.addEventListener("shown", () => {
  pause();
  if (byId("frame")) showFrame(byId("frame").max);
  // On a phone the answer comes first, and a new panel of controls waits, folded, above it.
  for (const panel of page.querySelectorAll(".side")) {
    if (!placed.has(panel)) panel.open = !matchMedia("(max-width: 52rem)").matches;
    placed.add(panel);
  }
});

addEventListener("paste", (event) => {
  const [file] = event.clipboardData.files;
  const text = event.clipboardData.getData("text/plain");
  if (!byId("paste") || !(text || file)) return;
  event.preventDefault();
  // A spreadsheet offers a picture of its cells too.
  text ? upload(new Blob([text]), "pasted.tsv") : upload(file, file.name);
});

// Beside the estimator a file is a list of cases. Anywhere else it is a new table.
const dropZone = () => byId("list") ?? document.body;

function markDropZone(zone) {
  document.querySelector(".dropping")?.classList.remove("dropping");
  zone?.classList.add("dropping");
}

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  markDropZone(dropZone());
});
addEventListener("dragleave", (event) => event.relatedTarget || markDropZone());
addEventListener("drop", (event) => {
  const { files } = event.dataTransfer;
  if (!files.length) return;
  event.preventDefault();
  markDropZone();
  if (files.length > 1) say("Drop one file at a time.");
  else upload(files[0], files[0].name, dropZone().dataset.drop);
});
