// The REST API, typed by proto/openapi.yaml.
import createClient from "openapi-fetch";
import type { components, paths } from "../schema.d.ts";

export type Schema = components["schemas"];
export type Cluster = Schema["Cluster"];
export type Node = Schema["Node"];
export type Region = Schema["Region"];

// Longer than a node takes to give up on the others.
const PATIENCE_MS = 30_000;

export const api = createClient<paths>({
  // Relative, so that a proxy may serve the pages under a path, and without the URL's password.
  baseUrl: new URL("api/v1", location.origin + location.pathname).href,
  fetch: (request) => fetch(request, { signal: AbortSignal.timeout(PATIENCE_MS) }),
});

export class ApiError extends Error {
  /** 0 if there was no answer. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The data of a call. Throws an ApiError with the node's own words. */
export async function answerTo<T>(
  call: Promise<{ data?: T; error?: string; response: Response }>,
): Promise<T> {
  const { data, error, response } = await call.catch(() => {
    throw new ApiError(0, "this node does not answer");
  });
  if (data === undefined) throw new ApiError(response.status, error?.trim() ?? response.statusText);
  return data;
}

export const listKeyspaces = async () => (await answerTo(api.GET("/keyspaces"))).keyspaces;

/** Redis' database 0. */
export const DEFAULT_KEYSPACE = "v1.default";

/** The nodes that have not been removed. */
export const membersOf = (cluster: Cluster) =>
  cluster.nodes.filter((node) => node.state !== "tombstone");
