// Calls to the API. The key lasts as long as the tab.

export class ApiError extends Error {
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

async function call(method, path, query = {}, body = undefined) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  const response = await fetch(`../v1/${path}?${new URLSearchParams(given)}`, {
    method,
    headers: { Authorization: `Bearer ${key.get()}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) throw new ApiError(response.status, answer.detail);
  return answer;
}

export const get = (path, query) => call("GET", path, query);
export const post = (path, body) => call("POST", path, {}, body);
export const remove = (path, query) => call("DELETE", path, query);
