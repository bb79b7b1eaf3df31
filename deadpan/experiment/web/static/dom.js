// Strings become text nodes, so nothing from a study file or a listener is read as markup.
export function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

export const sleep = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));

export function warn(text) {
  const banner = document.getElementById("connection");
  if (banner.textContent !== text) banner.textContent = text;
}
