import { appendFileSync, copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { cached } from "./cache";
import { digestOf, type FileServer } from "./file-server";
import { local } from "./process";
import { checkout } from "./scratch";

const SOURCE = join(checkout, "test", "support", "k0s-stand-in");

/** Where the stand-in writes what it did, and each of k0s's ordering rules that it saw broken. */
export const K0S_JOURNAL = "/var/log/k0s-stand-in.log";
/** Shell patterns for all that k0s and Keelson put on a member. */
export const K0S_FILES = "/etc/k0s /var/lib/k0s /usr/local/bin/k0s* /opt/bin/k0s* /etc/systemd/system/k0s*";

export interface K0sBinary {
  readonly path: string;
  readonly version: string;
  readonly real: boolean;
}

/** The real k0s that K0S_BINARY names, or else the stand-in. */
export function k0sBinary() {
  return process.env.K0S_BINARY ? realK0s(process.env.K0S_BINARY) : k0sStandIn("v1.36.3+k0s.2");
}

/** A k0s that {@link k0sBinary} can be upgraded to. Beside a real one, K0S_UPGRADE_BINARY must name it. */
export async function k0sUpgrade() {
  if (!process.env.K0S_BINARY) return k0sStandIn("v1.37.0+k0s.0");
  if (!process.env.K0S_UPGRADE_BINARY) throw new Error("Set K0S_UPGRADE_BINARY to a later k0s than K0S_BINARY.");
  return realK0s(process.env.K0S_UPGRADE_BINARY);
}

async function realK0s(path: string): Promise<K0sBinary> {
  return { path, version: (await local.run([path, "version"])).trim(), real: true };
}

/** The stand-in, as any release. It is a static program that needs only systemd. */
export async function k0sStandIn(version: string): Promise<K0sBinary> {
  const sources = readdirSync(SOURCE).map((name) => digestOf(join(SOURCE, name)));
  const recipe = await Promise.all(sources);
  const build = await cached("k0s-stand-in", recipe, (folder) =>
    local.run(["go", "build", "-ldflags=-s -w", "-o", join(folder, "k0s")], { cwd: SOURCE, env: { CGO_ENABLED: "0" } }),
  );
  const release = await cached("k0s-release", [recipe, version], async (folder) => {
    copyFileSync(join(build, "k0s"), join(folder, "k0s"));
    appendFileSync(join(folder, "k0s"), `\n${version}`);
  });
  return { path: join(release, "k0s"), version, real: false };
}

/** Serves a binary as k0s's releases are laid out. Spread the result into a cluster's settings. */
export async function serveK0s(files: FileServer, binary?: K0sBinary) {
  const { path, version } = binary ?? (await k0sBinary());
  const name = `k0s-${version}-amd64`;
  files.link(`k0s/${version}/${name}`, path);
  files.put(`k0s/${version}/sha256sums.txt`, `${await digestOf(path)} *${name}\n`);
  return { version, mirror: `${files.url}/k0s` };
}
