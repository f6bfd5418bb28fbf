// The API key. It is kept only while the server accepts it, and for as long as the tab lasts.

import { sentence } from "./words.js";

const ITEM = "matinee-key";
const SHAPE = /^[\w.~+/=-]{16,256}$/; // the server's rule; anything else may not fit in a header

const dialog = document.querySelector("#key");
const form = dialog.querySelector("form");
const input = form.querySelector("input");
const problem = dialog.querySelector("[role=alert]");
const forget = document.querySelector("#forget");
let asking = null;

export const storedKey = () => sessionStorage.getItem(ITEM);

function store(key) {
  if (key) sessionStorage.setItem(ITEM, key);
  else sessionStorage.removeItem(ITEM);
  forget.hidden = !key;
}

// Resolves once a key has been given that `accepts`. All the calls that wait share one prompt.
export function askForKey(accepts) {
  return (asking ??= new Promise((resolve) => {
    problem.textContent = storedKey() ? "The key no longer works. Enter another." : "";
    store(null);
    form.onsubmit = async (event) => {
      event.preventDefault();
      const key = input.value.trim();
      problem.textContent = await objection(key, accepts);
      if (problem.textContent) return input.select();
      store(key);
      asking = null;
      form.reset();
      dialog.close();
      resolve();
    };
    dialog.showModal();
  }));
}

async function objection(key, accepts) {
  if (!SHAPE.test(key)) return "A key has 16 to 256 letters, digits or ._~+/=- characters.";
  try {
    return (await accepts(key)) ? "" : "That key is not known.";
  } catch (error) {
    return sentence(error.message);
  }
}

dialog.addEventListener("close", () => asking && dialog.showModal());
forget.hidden = !storedKey();
forget.addEventListener("click", () => {
  store(null);
  location.reload(); // so that nothing which the key unlocked stays on the screen
});
