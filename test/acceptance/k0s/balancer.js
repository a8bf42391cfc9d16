// node balancer.js ADDRESS...: passes each connection to k0s's three ports on to the next controller that takes it.
const { once } = require("node:events");
const { connect, createServer } = require("node:net");
const { pipeline } = require("node:stream");

const controllers = process.argv.slice(2);

function balance(port) {
  let turn = 0;
  const server = createServer(async (client) => {
    client.on("error", () => {});
    const first = turn++;
    for (const index of controllers.keys()) {
      const upstream = connect(port, controllers[(first + index) % controllers.length]);
      if (await once(upstream, "connect").catch(() => false)) return pipeline(client, upstream, client, () => {});
    }
    client.destroy();
  });
  return once(server.listen(port), "listening");
}

Promise.all([6443, 8132, 9443].map(balance)).then(() => console.log("up"));
