import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import type { AddressInfo, Server, Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

let certificate: { key: string; cert: string } | undefined;

/** A self-signed certificate for 127.0.0.1 and charts.test, which is its own CA. */
export function testCertificate() {
  if (certificate) return certificate;
  const folder = mkdtempSync(join(tmpdir(), "keelson-cert-"));
  const command =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test " +
    "-addext subjectAltName=IP:127.0.0.1,DNS:charts.test -keyout key -out cert";
  execFileSync("openssl", command.split(" "), { cwd: folder, stdio: "pipe" });
  certificate = { key: readFileSync(join(folder, "key"), "utf8"), cert: readFileSync(join(folder, "cert"), "utf8") };
  rmSync(folder, { recursive: true });
  return certificate;
}

/** Puts a server on a free loopback port. */
export async function listen(server: Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  };
  return { port: (server.address() as AddressInfo).port, close };
}

/** A web server on loopback that records its requests. */
export async function serve(handler: http.RequestListener, { tls = false } = {}) {
  const requests: http.IncomingMessage[] = [];
  const server = tls ? https.createServer(testCertificate(), handler) : http.createServer(handler);
  server.on("request", (request) => requests.push(request));
  const { port, close } = await listen(server);
  return { url: `${tls ? "https" : "http"}://127.0.0.1:${port}`, port, requests, server, close };
}

/** Gives each test of a suite an empty download cache and no proxy, and closes the servers passed to `own`. */
export function isolatedDownloads() {
  let saved: NodeJS.ProcessEnv;
  const servers: { close(): void }[] = [];
  const context = {
    cache: "",
    async own<T extends { close(): void }>(starting: Promise<T>): Promise<T> {
      servers.push(await starting);
      return starting;
    },
  };
  const variables = /^((https?|no)_proxy|SSL_CERT_FILE|KEELSON_.*)$/i;
  const clear = () => {
    for (const name of Object.keys(process.env)) if (variables.test(name)) Reflect.deleteProperty(process.env, name);
  };
  beforeEach(() => {
    saved = { ...process.env };
    clear();
    process.env.KEELSON_CACHE_DIR = context.cache = mkdtempSync(join(tmpdir(), "keelson-cache-"));
  });
  afterEach(() => {
    servers.splice(0).forEach((server) => server.close());
    rmSync(context.cache, { recursive: true, force: true });
    clear();
    Object.assign(process.env, saved);
  });
  return context;
}
