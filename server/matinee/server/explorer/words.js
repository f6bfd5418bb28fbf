// Numbers, times and messages, as a reader sees them.

export const number = (value) => Number(value).toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const dotted = (parts) => parts.filter(Boolean).join(" · ");

// In UTC, as in the server's logs, so that everyone who opens a link reads the same time.
export const moment = (time) => `${time.slice(0, 16).replace("T", " ")} UTC`;
