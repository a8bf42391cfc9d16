import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { LabProject } from "./project";
import { checkout } from "./scratch";

export const RELEASED_STATES = join(checkout, "test", "fixtures", "state");

/**
 * With KEELSON_RECORD_STATE set to a release's name, saves what a user would have stored after this deployment.
 * A release's files are never written again: later releases must open them as they are.
 */
export async function recordState(project: LabProject, example: string) {
  const release = process.env.KEELSON_RECORD_STATE;
  const file = join(RELEASED_STATES, `${example}.${release}.json`);
  if (!release || existsSync(file)) return;
  const state = await project.exportState();
  // These name the checkout's folder.
  state.deployment.resources = state.deployment.resources.map(
    ({ sourcePosition, stackTrace, ...resource }: any) => resource,
  );
  delete state.deployment.metadata;
  const names = ["Pulumi.lab.yaml", "keelson.lab.lock", "files/first.yaml"].filter((name) =>
    existsSync(join(project.dir, name)),
  );
  const files = Object.fromEntries(names.map((name) => [name, readFileSync(join(project.dir, name), "utf8")]));
  mkdirSync(RELEASED_STATES, { recursive: true });
  writeFileSync(file, `${JSON.stringify({ files, state }, null, 1)}\n`);
}
