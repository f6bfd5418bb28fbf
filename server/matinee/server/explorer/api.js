// Calls to the server that served this page.

import { askForKey, storedKey } from "./key.js";

const TIMEOUT = 30_000; // ms

// What was asked is wrong, so asking again would not help.
export class Mistake extends Error {}

// A call that lacks a good key waits until one is given.
export async function call(method, request = {}) {
  for (;;) {
    const key = storedKey();
    const body = await post(method, request, key);
    if (body) return body;
    if (key === storedKey()) await askForKey((given) => post("GetModel", {}, given));
  }
}

// The results of each request. Looking at a user's lists must not enrol them in an experiment.
export async function batchRecommend(requests, { distinct = false } = {}) {
  const { responses } = await call("BatchRecommend", {
    requests: requests.map((each) => ({ ...each, skip_experiment: true })),
    distinct,
  });
  const error = responses.find((each) => each.error)?.error;
  if (error) throw failure(error);
  return responses.map(({ results }) => results);
}

// Gives null if the key is refused.
async function post(method, request, key) {
  let response, body;
  try {
    response = await fetch(`matinee.v1.Recommender/${method}`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        ...(key && { Authorization: `Bearer ${key}` }),
      },
      body: JSON.stringify(request),
      signal: AbortSignal.timeout(TIMEOUT),
    });
    body = await response.json();
  } catch {
    throw new Error("the server cannot be reached");
  }
  if (response.status === 401) return null;
  if (!response.ok) throw failure(body);
  return body;
}

function failure({ code, message }) {
  const [INVALID_ARGUMENT, NOT_FOUND] = [3, 5];
  return [INVALID_ARGUMENT, NOT_FOUND].includes(code) ? new Mistake(message) : new Error(message);
}
