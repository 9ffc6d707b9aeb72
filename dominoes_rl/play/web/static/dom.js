// Building elements. Strings always become text, never markup, so an agent's name can't do harm.

export const byId = (id) => document.getElementById(id);

/** h("p.note", {title: "..."}, child, ...). `on...` adds a listener, and `--...` sets a CSS variable. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, ...rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

/** Rebuild part of the page, and give the focus back to the element with the same `data-key`. */
export function keepingFocus(rebuild) {
  const key = document.activeElement?.dataset.key;
  rebuild();
  if (key) document.querySelector(`[data-key="${key}"]`)?.focus({ preventScroll: true });
}

export function speak(text) {
  const log = byId("spoken");
  log.append(h("p", text));
  if (log.childElementCount > 20) log.firstElementChild.remove();
}
