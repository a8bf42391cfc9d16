import { UserError } from "../../core/errors";

/** Where a request failed. `DNS A` also stands for a name that has neither kind of address. */
export type Layer = "DNS A" | "DNS AAAA" | "connect" | "proxy" | "TLS" | "HTTP" | "HTTP status";

/** One layer's failure, before it is known which URL it spoils. */
export class LayerError extends Error {
  constructor(
    readonly layer: Layer,
    detail: string,
  ) {
    super(`${layer}: ${detail}`);
  }
}

/** A request that failed, with the layer at which it did. */
export class FetchError extends UserError {
  readonly layer: Layer;

  constructor(url: URL, cause: LayerError) {
    super(`Cannot fetch ${displayUrl(url)}: ${cause.message}`);
    this.layer = cause.layer;
  }
}

/** A server that answered, but not with what was asked for. */
export class StatusError extends FetchError {
  constructor(
    readonly url: URL,
    readonly status: number,
    reason: string,
    /** The `WWW-Authenticate` header. */
    readonly challenge?: string,
  ) {
    super(url, new LayerError("HTTP status", `${status} ${reason}`.trim()));
  }
}

/** A URL without the parts that can hold credentials. */
export function displayUrl(url: URL): string {
  return `${url.protocol}//${url.host}${url.pathname}`;
}
