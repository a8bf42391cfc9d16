import { digestFromChecksums } from "../checksums";
import type { ByArchitecture, K0sArchitecture } from "../resources/k0s";

export const K0S_RELEASES = "https://github.com/k0sproject/k0s/releases/download";
export const K0S_ARCHITECTURES: readonly K0sArchitecture[] = ["amd64", "arm64", "arm"];

function releaseUrl(mirror: string, version: string, file: string): string {
  return [mirror.replace(/\/+$/, ""), encodeURIComponent(version), encodeURIComponent(file)].join("/");
}

export function checksumsUrl(mirror: string, version: string): string {
  return releaseUrl(mirror, version, "sha256sums.txt");
}

export function binaryUrl(mirror: string, version: string, architecture: string): string {
  return releaseUrl(mirror, version, `k0s-${version}-${architecture}`);
}

/** The binaries' digests in a release's sha256sums.txt, whose lines are `<hex> *<name>`. */
export function binaryDigests(checksums: string, version: string): ByArchitecture {
  return Object.fromEntries(
    K0S_ARCHITECTURES.flatMap((architecture) => {
      const digest = digestFromChecksums(checksums, `k0s-${version}-${architecture}`);
      return digest?.startsWith("sha256:") ? [[architecture, digest]] : [];
    }),
  );
}

/** k0s's name for what `uname -m` prints. */
export function architectureOf(machine: string): string {
  if (machine === "x86_64") return "amd64";
  if (machine === "aarch64") return "arm64";
  return /^armv[78]l$/.test(machine) ? "arm" : machine;
}

export function forArchitecture(values: ByArchitecture, architecture: string): string | undefined {
  return values[architecture as K0sArchitecture] ?? values.any;
}
