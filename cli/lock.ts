import { join } from "node:path";
import { UserError } from "../core/errors";
import { lockKeyOf } from "../core/kubernetes/charts";
import { releasesOf } from "../core/kubernetes/workloads";
import { lockFileName } from "../core/paths";
import { LOCK_SECTION, pinChart } from "../provider/charts/remote";
import { digestOfImage, lockKeyOf as imageKeyOf } from "../provider/images/pin";
import { LockFile } from "../provider/local/lock-file";
import type { Stack, StackSource } from "../stack/model";
import { readStack } from "../stack/read";
import { imageSourceOf } from "../stack/resolve/images";
import { planCluster } from "../stack/resolve/workloads";
import { MASK } from "../stack/secrets";
import { withSecrets } from "./secrets";

interface Pin {
  readonly version?: string;
  readonly digest: string;
}

/** Something that belongs in the lock file. */
interface Pinnable {
  readonly section: string;
  readonly key: string;
  pin(): Promise<Pin>;
}

export interface LockResult {
  readonly path: string;
  /** One for each pin. */
  readonly lines: readonly string[];
  readonly failures: readonly string[];
}

/** Adds the pins that are missing, or moves them all. A source that fails keeps its pin. */
export async function lockStack(source: StackSource, update: boolean): Promise<LockResult> {
  const masked = readStack(source);
  const logins = Object.values(masked.clusters).flatMap((cluster) => cluster.repositories);
  const needsSecrets = logins.some(({ username, password }) => username === MASK || password === MASK);
  const stack = needsSecrets ? readStack(await withSecrets(source)) : masked;

  const lock = new LockFile(join(stack.root, lockFileName(stack.stack)));
  const all = [...imagesOf(stack, lock, update), ...chartsOf(stack, lock, update)];
  const wanted = [...new Map(all.map((item) => [item.key, item])).values()];
  const outcomes = await Promise.all(
    wanted.map(async ({ section, key, pin }) => {
      const before = lock.get<Pin>(section, key);
      try {
        return { line: describe(key, before, await pin()) };
      } catch (error) {
        if (error instanceof UserError) return { failure: error.message };
        throw error;
      }
    }),
  );
  const failures = outcomes.flatMap(({ failure }) => failure ?? []);
  if (failures.length === 0) {
    for (const section of ["images", LOCK_SECTION]) {
      lock.keepOnly(section, wanted.filter((item) => item.section === section).map(({ key }) => key));
    }
  }
  return { path: lock.path, lines: outcomes.flatMap(({ line }) => line ?? []), failures };
}

function imagesOf(stack: Stack, lock: LockFile, update: boolean): Pinnable[] {
  return Object.values(stack.images).flatMap((image) => {
    const source = imageSourceOf(image, "kvm");
    const key = source && imageKeyOf(source);
    return key ? [{ section: "images", key, pin: () => digestOfImage(source, lock, { update }) }] : [];
  });
}

function chartsOf(stack: Stack, lock: LockFile, update: boolean): Pinnable[] {
  return Object.keys(stack.clusters).flatMap((name) => {
    const { workloads, access } = planCluster(stack, name);
    return releasesOf(workloads).flatMap(({ chart }) =>
      "path" in chart ? [] : [{ section: LOCK_SECTION, key: lockKeyOf(chart), pin: () => pinChart(chart, access, { lock, update }) }],
    );
  });
}

function describe(key: string, before: Pin | undefined, after: Pin): string {
  const short = ({ version, digest }: Pin): string => [version, digest.slice(0, "sha256:".length + 12)].join(" ").trim();
  if (!before) return `added  ${key}  ${short(after)}`;
  return before.digest === after.digest ? `kept   ${key}  ${short(after)}` : `moved  ${key}  ${short(before)} -> ${short(after)}`;
}
