import { createHash } from "node:crypto";
import { createReadStream, existsSync, statSync, symlinkSync, writeFileSync, mkdirSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join, posix } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Host } from "./network";
import { scratch } from "./scratch";

/** Serves a folder over HTTP from the test's own process, so the test must not block while it is in use. */
export class FileServer {
  /** Each request so far, as `GET /path`. */
  readonly requests: string[] = [];
  readonly root = scratch("files");
  url = "";
  private readonly server = createServer((request, response) => this.answer(request, response));

  /** On a host of a lab network, or else on loopback. Port 0 takes a free one. */
  static async start(on?: Host, port = 0) {
    const files = new FileServer();
    if (on) await on.listen(files.server, port);
    else await new Promise<void>((resolve) => files.server.listen(port, "127.0.0.1", resolve));
    files.url = `http://${on?.address ?? "127.0.0.1"}:${(files.server.address() as AddressInfo).port}`;
    return files;
  }

  /** Serves `content` at `path`, and gives its URL. */
  put(path: string, content: string | Buffer) {
    writeFileSync(this.clear(path), content);
    return `${this.url}/${path}`;
  }

  /** Serves an existing file at `path`, without a copy, and gives its URL. */
  link(path: string, file: string) {
    symlinkSync(file, this.clear(path));
    return `${this.url}/${path}`;
  }

  async stop() {
    this.server.closeAllConnections();
    await new Promise((resolve) => this.server.close(resolve));
  }

  private clear(path: string) {
    const file = join(this.root, path);
    mkdirSync(dirname(file), { recursive: true });
    rmSync(file, { force: true });
    return file;
  }

  private answer(request: IncomingMessage, response: ServerResponse) {
    const path = posix.normalize(decodeURIComponent(new URL(request.url!, "http://lab").pathname));
    this.requests.push(`${request.method} ${path}`);
    const file = join(this.root, path);
    if (!existsSync(file) || !statSync(file).isFile()) return void response.writeHead(404).end();
    response.writeHead(200, { "content-length": statSync(file).size });
    if (request.method === "HEAD") response.end();
    else pipeline(createReadStream(file), response).catch(() => response.destroy());
  }
}

/** A file's digest in hexadecimal. */
export async function digestOf(file: string, algorithm = "sha256") {
  const hash = createHash(algorithm);
  await pipeline(createReadStream(file), hash);
  return hash.digest("hex");
}
