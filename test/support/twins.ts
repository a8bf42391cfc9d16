import assert from "node:assert/strict";
import Module from "node:module";
import { join } from "node:path";
import { exports as entries } from "../../package.json";
import { mocked, type Registered } from "./mocks";
import { EXAMPLES } from "./stacks";

/** The program of an example in examples/typescript. */
export function loadTwin(name: string) {
  return loadProgram(join(EXAMPLES, "typescript", `${name}.ts`)).default;
}

/** Loads a user's file, with `keelson` and its other entries taken from this checkout. */
export function loadProgram(file: string) {
  const loader = Module as any;
  const resolve = loader._resolveFilename;
  loader._resolveFilename = (id: string, ...rest: unknown[]) => {
    const compiled = /^keelson(\/|$)/.test(id) && (entries as any)[id.replace("keelson", ".")];
    return resolve(compiled ? join(EXAMPLES, "..", compiled.replace(/dist\/(.*)\.js/, "$1.ts")) : id, ...rest);
  };
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports
    return require(file);
  } finally {
    loader._resolveFilename = resolve;
  }
}

export function declared({ resources }: { resources: Registered[] }) {
  const entries = resources.map(({ urn, inputs, secretInputs, provider, protect }) => [
    urn,
    { inputs, secretInputs, provider, protect },
  ]);
  return Object.fromEntries(entries);
}

/** Asserts that a twin declares the resources of a stack file's run, with the same inputs, secrets and providers. */
export async function assertTwins(name: string, stackRun: { resources: Registered[] }) {
  const twin = await mocked(loadTwin(name));
  assert.deepEqual(declared(twin), declared(stackRun));
  assert.deepEqual(twin.warnings, []);
  return twin;
}
