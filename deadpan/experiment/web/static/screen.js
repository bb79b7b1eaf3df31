// Showing one screen at a time, and taking a choice or a typed answer.
import { element } from "./dom.js";

const main = document.querySelector("main");
export const texts = {};

// Focus moves to the new text, which is what makes a screen reader speak it.
export function show({ title, heading, text, alert }, ...below) {
  const prompt = element(
    "div",
    { id: "prompt", tabindex: -1 },
    title ? element("h1", {}, title) : element("h1", { class: "progress" }, heading || document.title),
    element("p", { id: "text", class: alert ? "text alert" : "text" }, text),
  );
  main.replaceChildren(prompt, ...below.filter(Boolean));
  prompt.focus({ preventScroll: true });
  scrollTo(0, 0);
}

// By its character, or by its place where the layout types no Latin letter or no digit there.
function keysOf(event) {
  const typed = event.key === " " ? "space" : event.key.toLowerCase();
  const place = /^(?:Key|Digit)(.)$/.exec(event.code)?.[1].toLowerCase();
  return /^[a-z0-9]$/.test(typed) ? [typed] : [typed, place];
}

function button({ label, key }) {
  if (!key) return element("button", { type: "button" }, label);
  const name = key === "space" ? texts["labels.space"] : key.toUpperCase();
  const hint = element("kbd", { "aria-hidden": true }, texts.press.replace("{key}", name));
  return element("button", { type: "button", "aria-keyshortcuts": key === "space" ? "Space" : key }, label, hint);
}

// Resolves to { option, rt_s }, or to {} if the time runs out or `signal` ends the question.
export function choose(step, signal) {
  const options = [...step.options, step.replay].filter(Boolean);
  const buttons = options.map(button);
  const count = step.options.length;
  const scale = step.options.slice(1, -1).every(({ label }) => /^-?\d+$/.test(label));
  const group = { class: count > 3 ? `options many${scale ? " scale" : ""}` : "options", role: "group", "aria-labelledby": "text" };
  show(
    step,
    element("div", group, ...buttons.slice(0, count)),
    step.replay && element("div", { class: "options" }, buttons[count]),
  );
  const shown = performance.now();
  const open = new AbortController();
  return new Promise((resolve) => {
    const take = (n, event) => {
      if (event.timeStamp >= shown) resolve({ option: options[n], rt_s: Math.round(event.timeStamp - shown) / 1000 });
    };
    // The second half of a double click belongs to the screen before.
    const stray = (event) => event.detail > 1 && event.timeStamp - shown < 500;
    buttons.forEach((node, n) => node.addEventListener("click", (event) => stray(event) || take(n, event)));
    const press = (event) => {
      if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === " " && buttons.includes(event.target)) return;
      const n = keysOf(event).map((key) => options.findIndex((o) => key && o.key === key)).find((n) => n >= 0);
      if (n === undefined) return;
      event.preventDefault();
      take(n, event);
    };
    addEventListener("keydown", press, { signal: open.signal });
    signal?.addEventListener("abort", () => resolve({}));
    if (step.time_limit_s) setTimeout(() => resolve({}), step.time_limit_s * 1000);
  }).finally(() => {
    open.abort();
    for (const node of buttons) node.disabled = true;
  });
}

export function enter(step, typed, fault) {
  const named = { "aria-labelledby": "text", "aria-describedby": "hint", "aria-invalid": Boolean(fault), autocomplete: "off" };
  const field =
    step.kind === "number"
      ? element("input", { ...named, inputmode: step.signed ? "text" : "decimal", maxlength: 40 })
      : element("textarea", { ...named, rows: 4, dir: "auto", maxlength: 10000 });
  field.value = typed;
  const submit = element("button", {}, texts["labels.continue"]);
  const hint = element("p", fault ? { id: "hint", class: "alert", role: "alert" } : { id: "hint", class: "hint" }, fault || step.hint);
  const form = element("form", {}, field, hint, element("div", { class: "options" }, submit));
  show(step, form);
  field.focus();
  submit.onclick = (event) => event.detail < 2;
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      submit.disabled = true;
      resolve(field.value);
    };
  });
}
