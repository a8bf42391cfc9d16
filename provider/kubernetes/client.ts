import { messageOf, UserError } from "../../core/errors";
import { activeContext, type KubeContext } from "../../core/kubernetes/kubeconfig";
import { connectTo, type ConnectionOptions } from "../http";
import { type Credentials, credentialsOf, fromBase64 } from "./credentials";

/** The API server refused a request. */
export class ApiError extends UserError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The API server could not be asked. */
export class Unreachable extends UserError {}

export interface Metadata {
  readonly name: string;
  readonly uid: string;
  readonly deletionTimestamp?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly managedFields?: readonly { readonly manager: string }[];
}

export interface Stored {
  readonly metadata: Metadata;
  readonly data?: Readonly<Record<string, string>>;
}

type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

const CONNECT_MS = 12_000;
/** Longer than the 30 s that the server may wait for a webhook. */
const ANSWER_MS = 45_000;
const RENEW_MS = 30_000;
const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/** Just enough of a Kubernetes client for what Pulumi's provider cannot do. Every request has a deadline. */
export class KubernetesClient {
  private readonly context: KubeContext;
  private credentials?: Promise<Credentials>;

  constructor(
    kubeconfig: string,
    private readonly signal: AbortSignal,
  ) {
    this.context = activeContext(kubeconfig);
  }

  /** The object at an API path, or nothing if there is none. */
  get<Result = Stored>(path: string): Promise<Result | undefined> {
    return this.request<Result>("GET", path).catch(ignoreStatus(404));
  }

  /** The metadata alone of a collection's objects. */
  async list(path: string, labelSelector = ""): Promise<Metadata[]> {
    const query = new URLSearchParams({ labelSelector });
    const list = await this.request<{ items: Stored[] | null }>("GET", `${path}?${query}`, undefined, {
      accept: METADATA_LIST,
    });
    return (list.items ?? []).map((item) => item.metadata);
  }

  /** Server-side apply, which takes the fields from whoever held them. */
  async apply(path: string, object: object): Promise<void> {
    const headers = { "content-type": "application/apply-patch+yaml" };
    await this.request("PATCH", `${path}?fieldManager=keelson&force=true`, object, headers);
  }

  async merge(path: string, patch: object): Promise<void> {
    await this.request("PATCH", path, patch, { "content-type": "application/merge-patch+json" });
  }

  /** Deletes exactly this object, not a later one of its name. */
  async delete(path: string, { uid }: Metadata): Promise<void> {
    await this.request("DELETE", path, { preconditions: { uid } }).catch(ignoreStatus(404));
  }

  async request<Result>(
    method: Method,
    path: string,
    body?: object,
    headers: Record<string, string> = {},
  ): Promise<Result> {
    const { status, text } = await this.exchange(method, path, body && JSON.stringify(body), headers);
    let answer: { message?: string } | undefined;
    try {
      answer = JSON.parse(text) as typeof answer;
    } catch {
      // Load balancers answer in plain text, and so does the server for a group that it does not have.
    }
    if (status < 300 && answer) return answer as Result;
    if (status === 401) this.credentials = undefined;
    throw new ApiError(
      status,
      `${this.context.cluster.server} answered ${status}: ${answer?.message ?? text.slice(0, 200).trim()}`,
    );
  }

  private async exchange(
    method: Method,
    apiPath: string,
    body: string | undefined,
    extra: Record<string, string>,
  ): Promise<{ status: number; text: string }> {
    const { cluster, user } = this.context;
    const url = new URL(cluster.server.replace(/\/+$/, "") + apiPath);
    const deadline = new AbortController();
    const signal = AbortSignal.any([this.signal, deadline.signal]);
    let timer: NodeJS.Timeout | undefined;
    try {
      const credentials = await this.signIn();
      timer = setTimeout(() => deadline.abort(), CONNECT_MS);
      const { client, path, headers: routing } = await connectTo(url, signal, this.connection(credentials));
      clearTimeout(timer);
      timer = setTimeout(() => deadline.abort(new Error("connected, but got no answer in time")), ANSWER_MS);
      const headers = {
        accept: "application/json",
        "content-type": "application/json",
        "user-agent": "keelson",
        authorization: credentials.authorization,
        "impersonate-user": user.as,
        "impersonate-group": user["as-groups"] ?? undefined,
        ...extra,
        ...routing,
      };
      try {
        const response = await client.request({ method, path, headers, body, signal });
        return { status: response.statusCode, text: await response.body.text() };
      } finally {
        await client.destroy();
      }
    } catch (error) {
      this.signal.throwIfAborted();
      throw new Unreachable(`Cannot reach the Kubernetes API at ${url.origin}: ${messageOf(error)}`);
    } finally {
      clearTimeout(timer);
    }
  }

  private async signIn(): Promise<Credentials> {
    const held = this.credentials;
    const credentials = await held?.catch(() => undefined);
    if (credentials && credentials.expiresAt > Date.now() + RENEW_MS) return credentials;
    // Of the requests that find them stale together, only the first asks again.
    if (this.credentials === held || !this.credentials) this.credentials = credentialsOf(this.context, this.signal);
    return this.credentials;
  }

  private connection({ cert, key }: Credentials): ConnectionOptions {
    const { cluster } = this.context;
    const ca = fromBase64(cluster["certificate-authority-data"]);
    const servername = cluster["tls-server-name"];
    const proxy = cluster["proxy-url"] ? new URL(cluster["proxy-url"]) : undefined;
    if (proxy && !/^https?:$/.test(proxy.protocol)) throw new UserError("its proxy-url must be an HTTP proxy");
    const rejectUnauthorized = !cluster["insecure-skip-tls-verify"];
    return { proxy, tls: { cert, key, rejectUnauthorized, ...(ca && { ca }), ...(servername && { servername }) } };
  }
}

/** A `catch` handler for an answer that is no failure. */
export function ignoreStatus(status: number): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ApiError && error.status === status) return undefined;
    throw error;
  };
}
