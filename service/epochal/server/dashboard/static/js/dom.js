// Building and updating elements. Strings only ever become text nodes, never markup.

import { prefixed } from "./prefix.js";

const ADDRESSES = ["action", "href", "src", "srcset"];

/**
 * h("a.button", {href: "/"}, "Jobs"). The attributes are optional; `onclick` and its kin are
 * listeners, and `style` is an object. Children may be nested; null, false and "" are dropped.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (ADDRESSES.includes(name)) element.setAttribute(name, prefixed(value));
    else if (name !== "style") element.setAttribute(name, value === true ? "" : value);
    else for (const property of Object.entries(value)) element.style.setProperty(...property);
  }
  element.append(...nodes(children));
  return element;
}

export function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : new Text(child)));
}

/**
 * Make `children` the content of `parent`, touching only what differs, so that a live page keeps
 * its focus, selection and scroll position. Rows that come and go carry a `data-key`.
 */
export function fill(parent, ...children) {
  const fresh = nodes(children);
  const keys = new Set(fresh.map(keyOf));
  for (const old of [...parent.children]) if (keyOf(old) && !keys.has(keyOf(old))) old.remove();
  fresh.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (old && keyOf(old) === keyOf(node)) update(old, node);
    else parent.insertBefore(node, old ?? null);
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

const keyOf = (node) => node.dataset?.key;

function update(old, node) {
  if (old.isEqualNode(node)) return;
  // A button with another label has another listener.
  const isSameShell = old.tagName !== "BUTTON" && old.cloneNode().isEqualNode(node.cloneNode());
  if (isSameShell) return fill(old, ...node.childNodes);
  const hadFocus = old === document.activeElement;
  old.replaceWith(node);
  if (hadFocus) node.focus();
}
