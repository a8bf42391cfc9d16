import type { Readable } from "node:stream";
import type { ClientChannel } from "ssh2";

/**
 * Makes a command wait while either of its two streams has no room. ssh2 1.17 lets the server send more whenever one
 * has room, so a command that also writes errors would fill our memory with output that waits for a slow reader.
 */
export function holdBackWhileFull(channel: ClientChannel): void {
  waitForBoth(channel, channel.stderr);
  waitForBoth(channel.stderr, channel);
}

/** ssh2 asks for more when `push` says that there is room, and in `_read`. */
function waitForBoth(stream: Readable, other: Readable): void {
  const [push, read] = [stream.push.bind(stream), stream._read.bind(stream)];
  const otherHasRoom = (): boolean => other.readableLength < other.readableHighWaterMark;
  stream.push = (chunk: Buffer | null): boolean => push(chunk) && otherHasRoom();
  stream._read = (size): void => (otherHasRoom() ? read(size) : undefined);
}
