// Passes the keys and the mouse to the game in lib.rs, and shows its texts.
/* global addEventListener, document, location, requestAnimationFrame, window */

import init, { Game } from "./arena_page.js";

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const name = /** @type {HTMLInputElement} */ (document.querySelector("input"));
/** @type {Set<string>} */
const keys = new Set();
const pointer = { x: 0.5, y: 0.5, held: 0, pressed: 0 };

/**
 * A player's name and a server's reason are text, so they never go into `innerHTML`.
 * @param {string} id
 * @param {string} text
 */
function show(id, text) {
  const element = document.getElementById(id);
  if (element && element.textContent !== text) element.textContent = text;
}

/**
 * @param {string[]} less
 * @param {string[]} more
 */
function axis(less, more) {
  return Number(more.some((code) => keys.has(code))) - Number(less.some((code) => keys.has(code)));
}

/** @param {Game} game */
function play(game) {
  const right = axis(["KeyA", "ArrowLeft"], ["KeyD", "ArrowRight"]);
  const down = axis(["KeyW", "ArrowUp"], ["KeyS", "ArrowDown"]);
  // A quick click can begin and end between two frames.
  game.frame(right, down, pointer.x, pointer.y, pointer.held | pointer.pressed);
  pointer.pressed = 0;
  show("status", game.status());
  show("vitals", game.vitals() ?? "");
  show("scores", game.scores());
  form.hidden = !game.hasEnded();
  if (form.hidden) requestAnimationFrame(() => play(game));
  else game.free();
}

addEventListener("keydown", (event) => {
  keys.add(event.code);
  if (form.hidden && event.code.startsWith("Arrow")) event.preventDefault();
});
addEventListener("keyup", (event) => keys.delete(event.code));
addEventListener("blur", () => keys.clear());
addEventListener("mouseup", (event) => (pointer.held = event.buttons & pointer.held));
addEventListener("mousemove", (event) => {
  const box = canvas.getBoundingClientRect();
  pointer.x = (event.clientX - box.left) / box.width;
  pointer.y = (event.clientY - box.top) / box.height;
});
canvas.addEventListener("mousedown", (event) => (pointer.held = pointer.pressed = event.buttons));
canvas.addEventListener("contextmenu", (event) => event.preventDefault());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  try {
    play(new Game(decodeURIComponent(location.hash.slice(1)), name.value, context));
  } catch (error) {
    show("status", `This link cannot be used: ${error instanceof Error ? error.message : String(error)}`);
  }
});

await init();
const canPlay = "WebTransport" in window;
form.querySelector("button")?.toggleAttribute("disabled", !canPlay);
show("status", canPlay ? "" : "This browser has no WebTransport, so it cannot play. Use a current Chrome or Firefox.");
