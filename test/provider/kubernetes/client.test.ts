import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import * as https from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { KubernetesClient, Unreachable } from "../../../provider/kubernetes/client";
import { isolatedDownloads, listen, serve, testCertificate } from "../../support/web";

function clientFor(
  server: string,
  user: object,
  cluster: object = { "certificate-authority-data": btoa(testCertificate().cert) },
) {
  const kubeconfig = {
    clusters: [{ name: "c", cluster: { server, ...cluster } }],
    users: [{ name: "u", user }],
    contexts: [{ name: "x", context: { cluster: "c", user: "u" } }],
  };
  return new KubernetesClient(JSON.stringify(kubeconfig), new AbortController().signal);
}

describe("KubernetesClient", () => {
  const downloads = isolatedDownloads();
  const echo = () =>
    downloads.own(
      serve(({ url, headers }, response) => response.end(JSON.stringify({ url, as: headers.authorization })), {
        tls: true,
      }),
    );
  const plugin = (script: string, env: object[] = []) => ({
    exec: { apiVersion: "client.authentication.k8s.io/v1beta1", command: "sh", args: ["-c", script], env },
  });

  it("runs a credential plugin once while its token lasts, and again when it does not", async () => {
    const { url } = await echo();
    for (const [expiry, runs] of [
      ["2999-01-01T00:00:00Z", 1],
      ["2000-01-01T00:00:00Z", 2],
    ] as const) {
      const log = join(downloads.cache, expiry);
      const status = JSON.stringify({ status: { token: "minted", expirationTimestamp: expiry } });
      const client = clientFor(
        `${url}/prefix/`,
        plugin(`echo "$KUBERNETES_EXEC_INFO" >> "$LOG"; echo '${status}'`, [{ name: "LOG", value: log }]),
      );
      await client.get("/api");
      assert.deepEqual(await client.get("/api"), { url: "/prefix/api", as: "Bearer minted" });
      assert.equal(readFileSync(log, "utf8").match(/ExecCredential/g)!.length, runs);
    }
  });

  it("tells why a credential plugin failed, and never what it printed", async () => {
    const { url } = await echo();
    await assert.rejects(
      clientFor(url, plugin("echo session expired >&2; exit 1")).get("/api"),
      /`sh` failed: session expired/,
    );
    await assert.rejects(clientFor(url, plugin("echo raw-token")).get("/api"), /did not print an ExecCredential$/);
  });

  it("presents a client certificate", async () => {
    const { cert, key } = testCertificate();
    const server = https.createServer({ cert, key, ca: cert, requestCert: true }, (_, response) => response.end("{}"));
    const url = `https://127.0.0.1:${(await downloads.own(listen(server))).port}`;
    assert.deepEqual(
      await clientFor(url, { "client-certificate-data": btoa(cert), "client-key-data": btoa(key) }).get("/api"),
      {},
    );
    await assert.rejects(clientFor(url, {}).get("/api"), Unreachable);
  });

  it("sends no token to a server that it cannot verify", async () => {
    const { url, requests } = await echo();
    await assert.rejects(
      clientFor(url, { token: "t" }, {}).get("/api"),
      /Cannot reach the Kubernetes API.*certificate/,
    );
    assert.equal(requests.length, 0);
  });

  it("reads a token file, and asks as another user with each group in a header of its own", async () => {
    const { url } = await downloads.own(
      serve(({ headersDistinct }, response) => response.end(JSON.stringify(headersDistinct)), { tls: true }),
    );
    const tokenFile = join(downloads.cache, "token");
    writeFileSync(tokenFile, "from-a-file\n");
    const seen: any = await clientFor(url, { tokenFile, as: "ops", "as-groups": ["a", "b"] }).get("/api");
    assert.deepEqual(
      [seen.authorization, seen["impersonate-user"], seen["impersonate-group"]],
      [["Bearer from-a-file"], ["ops"], ["a", "b"]],
    );
  });

  it("goes through the kubeconfig's proxy", async () => {
    const { url, port } = await echo();
    const tunnels: string[] = [];
    const proxy = createServer().on("connect", (request, socket) => {
      tunnels.push(request.url!);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
    });
    const cluster = {
      "certificate-authority-data": btoa(testCertificate().cert),
      "proxy-url": `http://127.0.0.1:${(await downloads.own(listen(proxy))).port}`,
    };
    assert.deepEqual(await clientFor(url, {}, cluster).get("/api"), { url: "/api" });
    assert.deepEqual(tunnels, [new URL(url).host]);
  });

  it("loads the official client only for a request", () => {
    const code = `require("./cli/deployed/status"); require("./provider/kubernetes/namespace");
      console.log(Object.keys(require.cache).filter((path) => path.includes("client-node")).length)`;
    const printed = execFileSync(process.execPath, ["--require", "./bin/typescript.js", "--eval", code]);
    assert.equal(String(printed), "0\n");
  });

  it("tells absent from refused", async () => {
    const { url } = await downloads.own(
      serve((request, response) => response.writeHead(Number(request.url!.slice(1))).end('{"message":"no"}'), {
        tls: true,
      }),
    );
    assert.equal(await clientFor(url, {}).get("/404"), undefined);
    await assert.rejects(clientFor(url, {}).get("/403"), /answered 403: no/);
  });
});
