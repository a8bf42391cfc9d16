import * as pulumi from "@pulumi/pulumi";
import { type LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import type { MockMonitor } from "@pulumi/pulumi/runtime/mocks";
import * as settings from "@pulumi/pulumi/runtime/settings";
import * as state from "@pulumi/pulumi/runtime/state";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../core/errors";

const SETTLE_MS = 50;

/** The SDK has these, and leaves them out of its types. */
const { waitForRPCs } = settings as unknown as { waitForRPCs(): Promise<void> };
const { getStore, withLocalStorage } = state as unknown as {
  getStore(): { settings: object; supportsTransforms: boolean; callbacks?: object };
  withLocalStorage<Result>(run: () => Promise<Result>): Promise<Result>;
};

export interface RuntimeOptions {
  /** Whether the program is told that this is a preview. @default false */
  readonly preview?: boolean;
  /** The stack's configuration, by full keys such as `aws:region`. */
  readonly config?: Record<string, string>;
}

/** Runs a program in a runtime of its own until all is declared, and gives what it returned, with no `Output` left. */
export function runInRuntime(
  program: () => unknown,
  monitor: MockMonitor,
  callbacks: object,
  warnings: string[],
  { preview = false, config = {} }: RuntimeOptions,
): Promise<unknown> {
  const log = (request: LogRequest, done: () => void): void => {
    if (request.getSeverity() === LogSeverity.WARNING) warnings.push(request.getMessage());
    done();
  };
  return withLocalStorage(async () => {
    await pulumi.runtime.setMocks(monitor.mocks, "keelson", "dev", preview);
    Object.assign(getStore().settings, {
      monitor,
      engine: { log, setRootResource: (_: unknown, done: () => void) => done() },
    });
    Object.assign(getStore(), { supportsTransforms: true, callbacks });
    pulumi.runtime.setAllConfig(config);
    let returned: unknown;
    await failingOnRejections(async (fail) => {
      // The stack is registered whatever the program does, as under the engine.
      const start = async (): Promise<void> => void (returned = await program());
      await pulumi.runtime.runInPulumiStack(() => start().catch(fail));
      await waitForRPCs();
    });
    return (pulumi.output(returned) as unknown as { promise(): Promise<unknown> }).promise();
  });
}

/** A program that fails while an `Output` resolves rejects many promises that no one awaits, which would stop mocha. */
async function failingOnRejections(work: (fail: (error: unknown) => void) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  const listeners = process.listeners("unhandledRejection");
  await new Promise<void>((done) => {
    const fail = (error: unknown): void => {
      if (failures.push(error) === 1) void pulumi.log.error(messageOf(error));
      done();
    };
    process.removeAllListeners("unhandledRejection").on("unhandledRejection", fail);
    work(fail).then(done, fail);
  });
  // After a failure the SDK's own wait never ends, so this waits until nothing more fails.
  for (let seen = 0; seen < failures.length; await sleep(SETTLE_MS).then(() => nextTurn())) seen = failures.length;
  await nextTurn();
  process.removeAllListeners("unhandledRejection");
  for (const listener of listeners) process.on("unhandledRejection", listener);
  if (failures.length > 0) throw failures[0];
}
