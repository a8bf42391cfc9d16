import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

/** Where the settings of the building machine's apt lie in the new system. They must not stay there. */
export const borrowedSettings = "/etc/apt/apt.conf.d/98builder";

const keyring = "/usr/share/keyrings/debian-archive-keyring.gpg";

/** Settings that say how to reach a mirror, as opposed to what to keep from it. */
const transport = /^Acquire::(https?::\S+|Retries|ForceIPv[46]|Check-Date|Check-Valid-Until) ".+";$/i;

export interface Mirror {
  /** Options for mmdebstrap. */
  readonly options: string[];
  /** The text of a sources.list. Empty if this machine uses no Debian mirror, and mmdebstrap's default must serve. */
  readonly sources: string;
}

/**
 * Lets mmdebstrap reach Debian as this machine's apt does: by its mirrors, proxies and logins. None of them is put
 * on a command line.
 *
 * @param folder A private folder, in which mmdebstrap must run.
 */
export async function machineMirror(release: string, folder: string): Promise<Mirror> {
  const format = ["indextargets", "--format", "$(REPO_URI) $(RELEASE) $(ORIGIN)"];
  const [known, configured, dump] = await Promise.all([
    output("apt-get", format),
    output("apt-get", [...format, "--no-release-info"]),
    output("apt-config", ["dump"]),
  ]);
  const settings = join(folder, "apt.conf");
  const logins = ['Dir::Etc::netrc "/etc/apt/auth.conf";', 'Dir::Etc::netrcparts "/etc/apt/auth.conf.d";'];
  const lines = [...dump.split("\n").filter((line) => transport.test(line)), ...logins];
  await writeFile(settings, lines.join("\n") + "\n", { mode: 0o600 });
  return {
    options: [
      `--setup-hook=upload apt.conf ${borrowedSettings}`,
      ...(existsSync(keyring) ? [`--keyring=${keyring}`] : []),
    ],
    sources: debianSources(known + configured, release),
  };
}

/**
 * A sources.list for `release`, on the Debian mirrors among apt's targets.
 *
 * @param targets Lines of address, suite and origin. Before the first `apt-get update`, origins are unknown.
 */
export function debianSources(targets: string, release: string): string {
  const debian = targets
    .split("\n")
    .map((line) => line.split(" "))
    .filter(
      ([uri = "", , origin]) => origin === "Debian" || (origin === "$(ORIGIN)" && /\/debian(-security)?\/$/.test(uri)),
    );
  const main = debian.find(([, suite = ""]) => /^[a-z]+$/.test(suite))?.[0];
  const security = debian.find(([, suite = ""]) => suite.endsWith("-security"))?.[0];
  if (!main) return "";
  const lines = [`deb ${main} ${release} main`, `deb ${main} ${release}-updates main`];
  if (security) lines.push(`deb ${security} ${release}-security main`);
  return lines.join("\n") + "\n";
}

async function output(program: string, args: readonly string[]): Promise<string> {
  return (await promisify(execFile)(program, args)).stdout;
}
