// node requests.js URL: asks five times a second, each time on a new connection, until SIGTERM or for 20 minutes.
const { get } = require("node:http");

const count = { sent: 0, lost: [] };

function ask() {
  count.sent++;
  const lose = (why) => count.lost.push(`${new Date().toISOString()} ${why}`);
  get(process.argv[2], { agent: false, signal: AbortSignal.timeout(10_000) })
    .on("response", (response) => response.resume().statusCode === 200 || lose(response.statusCode))
    .on("error", (error) => lose(error.code));
}

const asking = setInterval(ask, 200);
const stop = () => clearInterval(asking);
process.on("SIGTERM", stop).on("exit", () => console.log(JSON.stringify(count)));
setTimeout(stop, 20 * 60_000).unref();
