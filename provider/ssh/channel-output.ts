import { Writable } from "node:stream";
import pLimit from "p-limit";
import type { ServerChannel } from "ssh2";

interface ChannelOutput {
  readonly stdout: Writable;
  readonly stderr: Writable;
  /** Sends the exit code and closes the channel, after all that was written to either stream. */
  exit(code: number): void;
}

/**
 * The output of a command that an ssh2 server runs. When the reader catches up, ssh2 1.17 resumes only one of the two
 * streams, and picks stdout if that has ever waited. So one write goes at a time, and is then cleared from the channel.
 */
export function outputOf(channel: ServerChannel): ChannelOutput {
  const inTurn = pLimit(1);
  const queueFor = (stream: Writable): Writable =>
    new Writable({
      write: (chunk: Buffer, _encoding, done) =>
        void inTurn(async () => {
          await new Promise((sent) => stream.write(chunk, sent));
          Object.assign(channel, { _chunk: undefined, _chunkcb: undefined });
          done();
        }),
      // A command whose connection was lost can still have output on its way after the exit.
    }).on("error", () => undefined);
  const [stdout, stderr] = [queueFor(channel), queueFor(channel.stderr)];
  return {
    stdout,
    stderr,
    exit: (code) => void stdout.end(() => stderr.end(() => (channel.exit(code), channel.end()))),
  };
}
