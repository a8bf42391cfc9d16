import type { Report } from "../../core/mistakes";
import { mapValues } from "../../core/objects";
import { readText } from "../files";
import { INLINE_USER_DATA } from "../resolve/machines";
import type { Sections } from "../schema";

/** A node group's `userData` is a file's path, unless it is the text itself. One line of TOML is text too. */
export function isNodeUserDataPath(text: string): boolean {
  return !INLINE_USER_DATA.test(text) && !/^\s*(\[|settings\.\S+\s*=)/.test(text);
}

/** The clusters, with the text of each file that a node group names as its `userData`. */
export function withNodeUserData(clusters: Sections["clusters"], root: string, report: Report): Sections["clusters"] {
  return mapValues(clusters, (cluster, name) => {
    if (cluster.kind !== "eks") return cluster;
    const nodeGroups = mapValues(cluster.nodeGroups, (group, key) => {
      const { userData: path } = group;
      if (path === undefined || !isNodeUserDataPath(path)) return group;
      const at = ["clusters", name, "nodeGroups", key, "userData"];
      // One line of a script or a cloud-config is taken for a path, and may hold a password.
      const userData = report.attempt(at, /\s/.test(path) ? undefined : path, () => readText(root, path));
      if (userData === undefined) report.settle(at);
      return { ...group, userData };
    });
    return { ...cluster, nodeGroups };
  });
}
