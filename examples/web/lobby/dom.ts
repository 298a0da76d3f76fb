// Small helpers for the page. A player's text only ever goes into text nodes, so it cannot become markup.

export function element(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no element \`${id}\``);
  return found;
}

export function show(id: string, text: string): void {
  element(id).textContent = text;
}

export function listItem(...content: (string | Node)[]): HTMLLIElement {
  const item = document.createElement("li");
  item.append(...content);
  return item;
}

export function button(label: string, onclick: () => void): HTMLButtonElement {
  return Object.assign(document.createElement("button"), { textContent: label, onclick });
}

/** Runs `action` with the text of a form's one input, and clears that input. */
export function onSubmit(id: string, action: (text: string) => void): void {
  element(id).onsubmit = (event) => {
    event.preventDefault();
    const input = element(id).querySelector("input");
    if (!input) return;
    action(input.value);
    input.value = "";
  };
}
