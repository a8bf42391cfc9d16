import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { locateStack } from "../../../cli/engine/stack-location";
import { packageRoot } from "../../../cli/package-root";
import { firstUnreachable } from "../../../cli/start/downloads";
import { writeOfflineStack } from "../../../cli/start/offline-stack";
import { readStack } from "../../../stack/read";
import { sourceFromFile } from "../../../stack/source-file";
import { capturedMessages, temporaryFolder } from "../../support/folders";
import { serve } from "../../support/web";

describe("npm start's stacks", () => {
  const folder = temporaryFolder();
  const messages = capturedMessages();
  const dev = () =>
    locateStack(folder.write("Pulumi.dev.yaml", readFileSync(join(packageRoot, "Pulumi.dev.yaml"), "utf8")));
  const read = (file: string): any => readStack(sourceFromFile(file));

  it("dev is one guest with k0s, on a user-mode network of the user's session", () => {
    const { hosts, networks, machines, clusters, warnings } = read(dev().file);
    assert.equal(hosts.local.uri, "qemu:///session");
    assert.equal(networks[machines.dev.nics[0].network].mode, "user");
    assert.deepEqual(clusters.dev.controllers, ["dev"]);
    assert.deepEqual(warnings, []);
  });

  it("offline builds its image, and says why it has no cluster", () => {
    delete process.env.K0S_BINARY;
    const { stack, images, clusters } = read(writeOfflineStack(dev()));
    assert.equal(stack, "offline");
    assert.deepEqual(images.debian.build, { release: "bookworm", packages: [] });
    assert.deepEqual(clusters, {});
    assert.match(messages[0]!, /K0S_BINARY/);
  });

  it("offline has a cluster when there is a k0s binary", () => {
    process.env.K0S_BINARY = folder.write("k0s", "#!/bin/sh\n");
    const { binary, version, controllers } = read(writeOfflineStack(dev())).clusters.dev;
    assert.deepEqual([binary, version, controllers], [process.env.K0S_BINARY, undefined, ["dev"]]);
  });

  it("names the download that cannot be had", async () => {
    process.env.no_proxy = "*";
    const server = await serve(({ url }, response) => response.writeHead(url === "/there" ? 200 : 404).end());
    const stackWith = (path: string) =>
      locateStack(
        folder.write(
          "one.yaml",
          `config:\n  keelson:images:\n    one: { url: "${server.url}${path}", sha256: ${"a".repeat(64)} }`,
        ),
      );
    assert.equal(await firstUnreachable(stackWith("/there")), undefined);
    assert.match((await firstUnreachable(stackWith("/gone")))!, /gone.*404/);
    server.close();
  });
});
