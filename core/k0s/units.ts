import type { K0sFile } from "../resources/k0s-nodes";

export function unitPath(name: string): string {
  return `/etc/systemd/system/${name}`;
}

/** A systemd unit or drop-in of Keelson's own. Its lines hold no text of the user's. */
export function unitFile(name: string, ...lines: string[]): K0sFile {
  return { path: unitPath(name), mode: "0644", content: ["# Written by Keelson.", ...lines, ""].join("\n") };
}
