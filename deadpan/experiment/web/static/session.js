// Presents the steps that the server sends. Order, scoring and resuming are the server's.
import { element, sleep } from "./dom.js";
import { Player } from "./player.js";
import { choose, enter, show, texts } from "./screen.js";
import { Refusal, get, link, post, randomCode } from "./server.js";

const LEAD_S = 0.6;
const REDIRECT_S = 4;
let player;
let volumeSet = false;

const unsent = () => `deadpan unsent ${link.token}`;

// An answer stays in the browser's storage until the server has replied, so that it outlives a reload.
async function act(step, what, more) {
  const body = { turn: step.turn, do: what, ...more };
  if (what !== "answer") return post("act", body);
  localStorage[unsent()] = JSON.stringify({ body, tab: link.tab });
  return post("act", body).finally(() => localStorage.removeItem(unsent()));
}

async function sendUnsent() {
  const { body, tab } = JSON.parse(localStorage[unsent()] ?? "{}");
  if (!body) return;
  // A refusal means that the session has moved on without it.
  await post("act", body, tab).catch(() => {});
  localStorage.removeItem(unsent());
}

const goOn = () => ({ label: texts["labels.continue"], key: "space" });

async function setVolume() {
  show({ text: texts.loading });
  const noise = await player.load("volume");
  const play = { label: texts.play, key: "p" };
  let playing;
  // Continue is offered only once the noise has been played.
  while ((await choose({ text: texts.volume, options: playing ? [play, goOn()] : [play] })).option === play) {
    playing?.abort();
    playing = new AbortController();
    player.play(noise, playing.signal);
  }
  playing.abort();
  volumeSet = true;
}

// Aborts, with the reason to journal, when the tab is left or the system takes the sound away.
function interruption(until) {
  const trial = new AbortController();
  const check = () => {
    if (document.hidden) trial.abort("hidden");
    else if (player.context.state !== "running") trial.abort("audio");
  };
  document.addEventListener("visibilitychange", check, { signal: until });
  player.context.addEventListener("statechange", check, { signal: until });
  check();
  return trial.signal;
}

async function hear(step, buffer, signal) {
  // Hidden from screen readers, which would speak over the music.
  const marks = step.labels.map((label) => element("span", {}, label));
  show({ heading: step.heading, text: texts.listen }, element("div", { class: "sounds", "aria-hidden": true }, ...marks));
  await player.play(buffer, signal, LEAD_S, (time) =>
    step.spans_s.forEach(([start, end], n) => marks[n].classList.toggle("now", start <= time && time < end)),
  );
}

async function listen(step, buffer, signal) {
  const { index } = step;
  for (let what = "play"; !signal.aborted; what = "replay") {
    step = await act(step, what);
    if (step.index !== index || !step.text) return step;
    if (!signal.aborted) await hear(step, buffer, signal);
    if (signal.aborted) break;
    const { option, rt_s } = await choose(step, signal);
    if (!option && !signal.aborted) return act(step, "time-out");
    if (option && option !== step.replay) return act(step, "answer", { value: option.value, rt_s });
  }
  step = await act(step, signal.reason);
  await choose({ heading: step.heading, text: texts.left, options: [goOn()] });
  await Promise.race([player.context.resume(), sleep(2)]);
  return step;
}

async function trial(step) {
  if (!volumeSet) await setVolume();
  const slow = setTimeout(() => show({ heading: step.heading, text: texts.loading }), 200);
  const buffer = await player.load(`audio/${step.index}`).finally(() => clearTimeout(slow));
  const over = new AbortController();
  return listen(step, buffer, interruption(over.signal)).finally(() => over.abort());
}

async function typed(step) {
  for (let value = "", fault = ""; ; ) {
    value = await enter(step, value, fault);
    try {
      return await act(step, "answer", { value });
    } catch (error) {
      if (error.reason !== "invalid") throw error;
      fault = error.message;
    }
  }
}

async function chosen(step) {
  const { option, rt_s } = await choose(step);
  return act(step, "answer", { value: option.value, rt_s });
}

async function end(step) {
  show(
    step,
    step.code && element("p", {}, texts.code, element("strong", { class: "code" }, step.code)),
    step.url && element("p", {}, element("a", { href: step.url }, texts.leave)),
  );
  if (step.url && !step.code) {
    await sleep(REDIRECT_S);
    location.assign(step.url);
  }
}

async function run() {
  const study = await get("study");
  Object.assign(texts, study.texts);
  link.offline = texts.offline;
  document.title = study.title;
  document.documentElement.lang = study.language;
  const query = new Map([...new URLSearchParams(location.search)].map(([name, value]) => [name.toLowerCase(), value]));
  const id = study.id_parameters.map((name) => query.get(name.toLowerCase())).find(Boolean) ?? "";
  const stored = (who) => JSON.stringify(["deadpan", new URL(".", location).pathname, study.pilot, who]);
  // A link that has lost its id leads back to the last session, unless one began without an id.
  const known = () => localStorage[stored(id)] ?? (id ? undefined : localStorage[stored(null)]);
  link.token = known() ?? "";
  await sendUnsent();
  await choose({ title: study.title, text: texts.welcome, options: [{ label: texts.begin }] });

  link.token = known() ?? (localStorage[stored(id)] = randomCode());
  let step = await post("join", { recruitment_id: id });
  localStorage[stored(null)] = link.token;
  Object.assign(texts, step.texts);
  player = new Player(step.rate);
  if (step.reminder) await choose({ text: step.reminder, options: [goOn()] });
  while (step.kind !== "end") {
    player.keep([...(volumeSet ? [] : ["volume"]), ...step.audible.map((index) => `audio/${index}`)]);
    step = await { listening: trial, choice: chosen, number: typed, text: typed }[step.kind](step);
  }
  if (study.pilot) for (const who of [id, null]) localStorage.removeItem(stored(who));
  await end(step);
}

run().catch((error) => {
  show({ text: (error instanceof Refusal && texts[error.reason]) || texts.failed });
  if (!(error instanceof Refusal)) throw error;
});
