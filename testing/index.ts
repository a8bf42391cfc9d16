/** `keelson/testing`: runs your program against mocks, with no engine, host or network. */
import { type Overrides, recordingMonitor, type Registered } from "./monitor";
import { runInRuntime, type RuntimeOptions } from "./runtime";
import { Transforms } from "./transforms";

export type { Registered };
export type MockOptions = Overrides & RuntimeOptions;

export interface MockedRun {
  readonly resources: readonly Registered[];
  /** What the program returned, with every `Output` resolved. */
  readonly outputs: unknown;
  readonly warnings: readonly string[];
  all(type: string): Registered[];
  /** Throws unless exactly one resource has this type, and this name if one is given. */
  one(type: string, name?: string): Registered;
  /** Whether the engine must finish `earlier` before it starts `later`. */
  waitsFor(later: Registered, earlier: Registered): boolean;
}

/** Runs a program as the stack `dev` of the project `keelson`, and rejects with its first error. Run one at a time. */
export async function runProgram(program: () => unknown, options: MockOptions = {}): Promise<MockedRun> {
  const resources: Registered[] = [];
  const warnings: string[] = [];
  const transforms = new Transforms();
  const monitor = recordingMonitor(resources, options, transforms);
  const outputs = await runInRuntime(program, monitor, transforms, warnings, options);

  const all = (type: string): Registered[] => resources.filter((resource) => resource.type === type);
  const one = (type: string, name?: string): Registered => {
    const found = all(type).filter((resource) => name === undefined || resource.name === name);
    if (!found[0] || found[1]) throw new Error(`Expected one ${type} ${name ?? ""}, and found ${found.length}.`);
    return found[0];
  };
  const waitsFor = (later: Registered, earlier: Registered, seen = new Set<string>()): boolean =>
    [...later.dependencies, later.parent, later.provider.replace(/::[^:]*$/, "")].some((urn) => {
      const next = resources.find((resource) => resource.urn === urn);
      return next !== undefined && !seen.has(urn) && (next === earlier || waitsFor(next, earlier, seen.add(urn)));
    });
  return { resources, outputs, warnings, all, one, waitsFor };
}
