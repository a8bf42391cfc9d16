import { once } from "node:events";
import { readFileSync } from "node:fs";
import { isIP, type Socket } from "node:net";
import { connect, rootCertificates } from "node:tls";
import { Client } from "undici";
import { codeOf, messageOf } from "../../core/errors";
import { dial, type Resolver } from "./dial";
import { LayerError } from "./errors";
import { hostOf, portOf, proxyFor } from "./proxy";

export interface ConnectionOptions {
  /** PEM certificates to trust besides the usual ones. */
  readonly ca?: string;
  /** Default: the system's. */
  readonly resolver?: Resolver;
}

/** A connection that is ready for one request, and how to word that request on it. */
export interface Connection {
  readonly client: Client;
  readonly path: string;
  readonly headers: Record<string, string>;
}

/** Connects to a URL's server, through a proxy where the environment names one. */
export async function connectTo(url: URL, deadline: AbortSignal, options: ConnectionOptions): Promise<Connection> {
  const path = url.pathname + url.search;
  const proxy = proxyFor(url);
  if (!proxy) return { client: clientOn(await open(url, deadline, options), url), path, headers: {} };

  const toProxy = await open(proxy, deadline, options).catch((error: unknown) => {
    throw new LayerError("proxy", `${proxy.host}: ${messageOf(error)}`);
  });
  const authorization = authorizationIn(proxy);
  const headers = { host: url.host, ...(authorization && { "proxy-authorization": authorization }) };
  if (url.protocol === "http:") return { client: clientOn(toProxy, proxy), path: url.origin + path, headers };

  const tunnel = await tunnelThrough(toProxy, proxy, `${url.hostname}:${portOf(url)}`, headers, deadline);
  return { client: clientOn(await secure(tunnel, url, deadline, options), url), path, headers: {} };
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

/** The header for a `user:password@` in a URL. */
export function authorizationIn(url: URL): string | undefined {
  if (!url.username && !url.password) return undefined;
  return basicAuthorization(decodeURIComponent(url.username), decodeURIComponent(url.password));
}

async function open(url: URL, deadline: AbortSignal, options: ConnectionOptions): Promise<Socket> {
  const socket = await dial(hostOf(url), portOf(url), deadline, options.resolver);
  return url.protocol === "https:" ? secure(socket, url, deadline, options) : socket;
}

function clientOn(socket: Socket, url: URL): Client {
  let taken = false;
  socket.on("error", () => {});
  return new Client(url.origin, {
    headersTimeout: 0,
    bodyTimeout: 0,
    connect: (_options, done) =>
      queueMicrotask(() => {
        if (taken || socket.destroyed) done(new Error("the server closed the connection"), null);
        else done(null, socket);
        taken = true;
      }),
  });
}

async function tunnelThrough(
  socket: Socket,
  proxy: URL,
  target: string,
  headers: Record<string, string>,
  signal: AbortSignal,
): Promise<Socket> {
  try {
    const client = clientOn(socket, proxy);
    const request = { origin: proxy.origin, path: target, headers: { ...headers, host: target }, signal };
    const answer = await client.connect(request);
    if (answer.statusCode !== 200) throw new Error(`status ${answer.statusCode}`);
    return answer.socket as Socket;
  } catch (error) {
    socket.destroy();
    const reason = signal.aborted ? "no answer in time" : messageOf(error);
    throw new LayerError("proxy", `${proxy.host} did not open a tunnel to ${target} (${reason})`);
  }
}

async function secure(socket: Socket, url: URL, signal: AbortSignal, options: ConnectionOptions): Promise<Socket> {
  const host = hostOf(url);
  try {
    const servername = isIP(host) ? undefined : host;
    const secured = connect({ socket, host, servername, ca: trusted(options.ca) });
    await once(secured, "secureConnect", { signal });
    return secured;
  } catch (error) {
    socket.destroy();
    if (signal.aborted) throw new LayerError("TLS", `${url.host} did not finish the handshake in time`);
    const untrusted = /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)/.test(codeOf(error) ?? "");
    const hint = untrusted ? ". To trust a private CA, name its PEM file in SSL_CERT_FILE" : "";
    throw new LayerError("TLS", `${url.host}: ${messageOf(error).trim()}${hint}`);
  }
}

/** Naming any CA makes Node forget its own and those of `NODE_EXTRA_CA_CERTS`, so they are named again. */
function trusted(ca: string | undefined): string[] | undefined {
  const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = process.env;
  if (!ca && !SSL_CERT_FILE) return undefined;
  const fromFiles = [SSL_CERT_FILE, NODE_EXTRA_CA_CERTS].flatMap((file) => (file ? readFileSync(file, "utf8") : []));
  return [...rootCertificates, ...fromFiles, ...(ca ? [ca] : [])];
}
