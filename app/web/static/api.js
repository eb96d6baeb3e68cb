// Calls to the API. The key lasts as long as the tab.

const READ_TIMEOUT_MS = 60_000;
const WRITE_TIMEOUT_MS = 10_000;

class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const key = {
  get: () => sessionStorage.getItem("recall-key"),
  set: (value) => sessionStorage.setItem("recall-key", value),
  forget: () => sessionStorage.removeItem("recall-key"),
};

export const isTeacher = () => Boolean(key.get()?.startsWith("teacher_"));

/** With a `token`, that is sent in place of the key. */
export async function call(method, path, query = {}, body = undefined, token = undefined) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  const usedKey = key.get();
  if (!usedKey) throw new ApiError(401, "You have signed out.");
  let response, answer;
  try {
    response = await fetch(`../v1/${path}?${new URLSearchParams(given)}`, {
      method,
      headers: { Authorization: `Bearer ${token ?? usedKey}`, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS),
    });
    // A proxy's error page is not JSON.
    if (response.status !== 204 && (response.ok || response.headers.get("Content-Type")?.includes("json"))) answer = await response.json();
  } catch ({ name }) {
    throw new ApiError(0, name === "TimeoutError" ? "The service did not answer in time." : "The service cannot be reached.");
  }
  if (response.ok) return answer;
  const { status } = response;
  const isRefused = status === 401 || (status === 403 && !isTeacher()); // a teacher may only have strayed
  if (isRefused && !token && usedKey === key.get()) dispatchEvent(new CustomEvent("refused", { detail: status }));
  throw new ApiError(status, `The service answered ${status}${answer?.detail ? `: ${answer.detail}` : ""}.`);
}

export const get = (path, query) => call("GET", path, query);
export const put = (path, body) => call("PUT", path, {}, body);
export const post = (path, body) => call("POST", path, {}, body);
export const remove = (path, query) => call("DELETE", path, query);

/** Null if there is no such thing, or none that a teacher may see. */
export const orNull = (request) =>
  request.catch((error) => (error.status === 404 || (error.status === 403 && isTeacher()) ? null : Promise.reject(error)));

export const find = (path, query) => orNull(get(path, query));

export const named = (list, name) => `${list}/${encodeURIComponent(name)}`;
