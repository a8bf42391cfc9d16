import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import { codeOf, messageOf } from "../../core/errors";
import { LayerError } from "./errors";

/** Finds a name's addresses of one family. */
export type Resolver = (hostname: string, family: 4 | 6) => Promise<readonly string[]>;

const IPV4_HEAD_START_MS = 2000;
const NEXT_ADDRESS_MS = 300;

let lastAaaa: Promise<unknown> = Promise.resolve();

/** Node runs two system lookups at a time. AAAA questions take turns, so that stalled ones leave room for A. */
const systemResolver: Resolver = (hostname, family) => {
  const ask = async (): Promise<string[]> =>
    (await lookup(hostname, { family, all: true })).map((found) => found.address);
  if (family === 4) return ask();
  const answer = lastAaaa.then(ask);
  lastAaaa = answer.catch(() => undefined);
  return answer;
};

/**
 * Opens a TCP connection, or fails with a LayerError no later than `deadline` aborts.
 *
 * A and AAAA are separate questions, and AAAA is asked only when IPv4 fails or is slow. Asking both at once waits for
 * both answers, and a system lookup that stalls cannot be cancelled.
 */
export async function dial(
  host: string,
  port: number,
  deadline: AbortSignal,
  resolver: Resolver = systemResolver,
): Promise<Socket> {
  if (isIP(host)) return connectTo(host, port, deadline);
  const overFamily = (family: 4 | 6) => async (signal: AbortSignal) => {
    const addresses = await resolve(host, family, signal, resolver);
    const attempts = addresses.map((address) => (inner: AbortSignal) => connectTo(address, port, inner));
    return firstToConnect(attempts, NEXT_ADDRESS_MS, signal);
  };
  return firstToConnect([overFamily(4), overFamily(6)], IPV4_HEAD_START_MS, deadline);
}

async function resolve(host: string, family: 4 | 6, signal: AbortSignal, resolver: Resolver): Promise<string[]> {
  const layer = family === 4 ? "DNS A" : "DNS AAAA";
  const silent = new LayerError(layer, `the resolver gave no answer for ${host} in time`);
  if (signal.aborted) throw silent;
  const addresses = await new Promise<readonly string[]>((found, failed) => {
    signal.addEventListener("abort", () => failed(silent), { once: true });
    resolver(host, family).then(found, (error: unknown) => {
      const code = codeOf(error);
      if (code === "ENOTFOUND" || code === "ENODATA") found([]);
      else failed(new LayerError(layer, `the resolver failed for ${host} (${code ?? messageOf(error)})`));
    });
  });
  if (addresses.length === 0) throw new LayerError(layer, `${host} has no such record`);
  return [...addresses];
}

async function connectTo(address: string, port: number, signal: AbortSignal): Promise<Socket> {
  const socket = connect({ host: address, port, noDelay: true });
  try {
    await once(socket, "connect", { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    const reason = signal.aborted ? "gave no answer in time" : `is unreachable (${codeOf(error) ?? messageOf(error)})`;
    throw new LayerError("connect", `${address} port ${port} ${reason}`);
  }
}

type Attempt = (signal: AbortSignal) => Promise<Socket>;

/** Starts each attempt when the one before it has failed or has had its head start, and keeps the first socket. */
async function firstToConnect(attempts: Attempt[], headStartMs: number, deadline: AbortSignal): Promise<Socket> {
  const settled = new AbortController();
  const signal = AbortSignal.any([deadline, settled.signal]);
  const running: Promise<Socket>[] = [];
  let winner: Socket | undefined;
  try {
    for (const attempt of attempts) {
      const current = attempt(signal);
      running.push(current);
      winner = await within(headStartMs, Promise.race([Promise.any(running), current]));
      if (winner || deadline.aborted) break;
    }
    winner ??= await Promise.any(running);
    return winner;
  } catch (error) {
    throw combine((error as AggregateError).errors as LayerError[]);
  } finally {
    settled.abort();
    for (const attempt of running) attempt.then((socket) => socket === winner || socket.destroy()).catch(() => {});
  }
}

/** The promise's value, or nothing when it fails or takes longer. */
async function within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((done) => (timer = setTimeout(() => done(undefined), ms)));
  return Promise.race([promise.catch(() => undefined), late]).finally(() => clearTimeout(timer));
}

/** One error that tells of every attempt, under the layer of the one that got furthest. */
function combine(errors: LayerError[]): LayerError {
  const layer = errors.find((error) => error.layer === "connect")?.layer ?? errors[0]?.layer ?? "connect";
  const combined = new LayerError(layer, "");
  combined.message = errors.map((error) => error.message).join("; ");
  return combined;
}
