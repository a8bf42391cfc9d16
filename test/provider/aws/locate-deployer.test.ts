import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { locateDeployer } from "../../../provider/aws/locate-deployer";

describe("locateDeployer", () => {
  const pages: Record<string, string> = { "/address": "203.0.113.7\n", "/portal": "<html>Sign in</html>" };
  const server = createServer(({ url }, response) => response.writeHead(pages[url!] ? 200 : 404).end(pages[url!]));
  before(() => once(server.listen(0, "127.0.0.1"), "listening"));
  after(() => {
    delete process.env.KEELSON_ADDRESS_URL;
    server.close();
  });

  function ask(path: string, publicAddress = true) {
    process.env.KEELSON_ADDRESS_URL = `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`;
    return locateDeployer({ publicAddress });
  }

  it("reports the address that the service sees, if asked to", async () => {
    assert.equal((await ask("/address")).publicAddress, "203.0.113.7");
    assert.deepEqual(Object.keys(await ask("/address", false)), ["localAddresses"]);
  });

  it("reports why there is none", async () => {
    assert.match((await ask("/portal")).failure!, /other than an address/);
    assert.match((await ask("/missing")).failure!, /404/);
  });
});
