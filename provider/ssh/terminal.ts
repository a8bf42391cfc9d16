import { once } from "node:events";
import type { Client, ClientChannel } from "ssh2";
import { holdBackWhileFull } from "./channel-window";

/** What OpenSSH exits with when the command's own code is unknown. */
const LOST = 255;

/** Joins this process's input and output to a command, or with none to a login shell. Gives its exit code. */
export function runSession(client: Client, command: string | undefined, terminal: boolean): Promise<number> {
  const { columns: cols = 80, rows = 24 } = process.stdout;
  const pty = terminal && { cols, rows, term: process.env.TERM ?? "xterm" };
  return new Promise((resolve, reject) => {
    // A quick command's exit can arrive with the channel, so the listeners go on at once.
    const opened = (error: Error | undefined, channel: ClientChannel): void =>
      error ? reject(error) : resolve(relay(channel, terminal));
    if (command === undefined) client.shell(pty, opened);
    else client.exec(command, { pty }, opened);
  });
}

async function relay(channel: ClientChannel, terminal: boolean): Promise<number> {
  const { stdin, stdout, stderr } = process;
  const raw = terminal && stdin.isTTY;
  const resize = (): void => channel.setWindow(stdout.rows, stdout.columns, 0, 0);
  let code = LOST;
  channel.on("exit", (status: number | null) => (code = status ?? LOST));
  if (raw) stdin.setRawMode(true);
  if (terminal) stdout.on("resize", resize);
  // A reader such as `head` may leave early.
  stdout.on("error", () => channel.resume().close());
  holdBackWhileFull(channel);
  channel.stderr.pipe(stderr);
  stdin.pipe(channel).pipe(stdout);
  try {
    await once(channel, "close");
    return code;
  } finally {
    stdout.off("resize", resize);
    if (raw) stdin.setRawMode(false);
    stdin.unpipe(channel).destroy();
  }
}
