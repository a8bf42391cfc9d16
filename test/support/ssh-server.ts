import { spawn } from "node:child_process";
import { connect, createServer } from "node:net";
import { Server, utils } from "ssh2";
import { outputOf } from "../../provider/ssh/channel-output";
import { generateKeyPair } from "../../provider/ssh/keygen";
import { listen } from "./web";

/** An SSH server on loopback that runs commands in this machine's `sh`, with OpenSSH's limit of ten sessions. */
export async function sshServer(
  accepts: {
    key?: string;
    password?: string;
    method?: "password" | "keyboard-interactive";
  },
  mostSessions = 10,
) {
  const hostKey = generateKeyPair("host");
  const seen = {
    connections: 0,
    hangUps: 0,
    failedPasswords: 0,
    mostSessions: 0,
    users: [] as string[],
    forwards: [] as number[],
  };
  const methods: any = ["publickey", ...(accepts.method ? [accepts.method] : [])];
  const server = new Server({ hostKeys: [hostKey.privateKey] }, (client) => {
    let sessions = 0;
    seen.connections++;
    client.on("error", () => {});
    client.on("authentication", (attempt) => {
      const judge = (password?: string) =>
        password === accepts.password ? attempt.accept() : (seen.failedPasswords++, attempt.reject(methods));
      seen.users.push(attempt.username);
      if (attempt.method === "publickey" && accepts.key) {
        return attempt.key.data.equals((utils.parseKey(accepts.key) as any).getPublicSSH())
          ? attempt.accept()
          : attempt.reject(methods);
      }
      if (attempt.method !== accepts.method) return attempt.reject(methods);
      if (attempt.method === "password") return judge(attempt.password);
      if (attempt.method === "keyboard-interactive") attempt.prompt("Password: ", ([answer]) => judge(answer));
    });
    client.on("tcpip", (accept, _reject, { destPort }) => {
      const channel = accept();
      const socket = connect(destPort, "127.0.0.1").on("error", () => {});
      seen.forwards.push(destPort);
      // When the far end goes, OpenSSH says only that no more will come, and leaves the channel for the client to close.
      for (const event of ["end", "error"]) socket.on(event, () => channel.write("", () => channel.eof()));
      channel.pipe(socket).pipe(channel, { end: false });
    });
    client.on("session", (accept, reject) => {
      if (sessions === mostSessions) return reject();
      seen.mostSessions = Math.max(seen.mostSessions, ++sessions);
      const session = accept().on("close", () => sessions--);
      session.on("exec", (start, _refuse, { command }) => {
        if (command.includes("hang-up")) return client.end();
        const [channel, child] = [start(), spawn("sh", ["-c", command])];
        channel.on("close", () => child.kill()).pipe(child.stdin.on("error", () => {}));
        const { stdout, stderr, exit } = outputOf(channel);
        child.stdout.pipe(stdout, { end: false });
        child.stderr.pipe(stderr, { end: false });
        // A command that ends by SIGHUP takes the connection along, once its errors are sent.
        child.on("close", (code, signal) =>
          signal === "SIGHUP" ? stderr.end(() => (seen.hangUps++, client.end())) : exit(code ?? 1),
        );
      });
    });
  });
  return { ...(await listen(createServer((socket) => server.injectSocket(socket)))), hostKey: hostKey.publicKey, seen };
}
