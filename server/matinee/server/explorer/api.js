// Calls to the server that served this page. A key lasts as long as the tab.

const KEY = "matinee-key";

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key);

export async function call(method, request = {}) {
  const headers = { "Content-Type": "application/json" };
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  let response, body;
  try {
    response = await fetch(`matinee.v1.Recommender/${method}`, {
      method: "POST",
      headers,
      body: JSON.stringify(request),
      signal: AbortSignal.timeout(30_000),
    });
    body = await response.json();
  } catch {
    throw new Error("the server cannot be reached");
  }
  if (!response.ok) throw Object.assign(new Error(body.message), { status: body.status });
  return body;
}
