import createClient from "openapi-fetch";
import type { paths } from "./recall.js";

declare const process: { argv: string[] };
const [baseUrl, key, user] = process.argv.slice(2);
const client = (secret: string) =>
  createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${secret}` } });

const issued = await client(key).POST("/v1/tokens", { body: { user } });
const recall = client(issued.data!.token);
const item = "la-mer";

const recorded = await recall.POST("/v1/events", { body: { user, item, grade: "good" } });
const due = await recall.GET("/v1/next-review", { params: { query: { user, item } } });
const at = due.data!.due_at;
const then = await recall.GET("/v1/recall", { params: { query: { user, item, at } } });
const many = await recall.POST("/v1/recall/batch", { body: { user, items: [item, { item, at }] } });
const refused = await recall.POST("/v1/events", { body: { user, item, result: 2 } });

// @ts-expect-error: the generated types must notice a missing field.
const incomplete: paths["/v1/events"]["post"]["requestBody"]["content"]["application/json"] = { user };

console.log(JSON.stringify({
  due_times: [recorded.data!.due_at, at],
  recalls: [due.data!.expected_recall, then.data!.recall, many.data!.predictions[1].recall],
  refused_field: refused.error!.errors![0].field,
}));
