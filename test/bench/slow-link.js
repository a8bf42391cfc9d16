// node slow-link.js HOST PORT MILLISECONDS: relays port 2222 there, with that round trip, and counts.
const { connect, createServer } = require("node:net");

const [host, port, roundTrip] = process.argv.slice(2);
const later = (work) => setTimeout(work, roundTrip / 2);

createServer({ noDelay: true }, (client) => {
  const server = connect({ host, port, noDelay: true });
  // What the client sends is one round trip deeper than the deepest that it has had an answer to.
  let [atServer, answered] = [0, 0];
  client.on("data", (data) => {
    const depth = answered + 1;
    later(() => ((atServer = depth), server.write(data)));
  });
  server.on("data", (data) => {
    const depth = atServer;
    later(() => ((answered = depth), client.write(data)));
  });
  client.on("error", () => {}).on("close", () => (console.log(`round trips: ${answered}`), later(() => server.end())));
  server.on("error", () => {}).on("close", () => later(() => client.end()));
}).listen(2222, () => console.log("ready"));
