import { parseK0sVersion } from "../../core/k0s/versions";
import { K0S_MEMBERSHIP } from "../../core/resources/k0s";
import { COMMANDS } from "../machines/types";
import { defineRule } from "../rule";

export const k0sVersionPinned = defineRule({
  name: "k0s-version-pinned",
  description: "k0s is pinned to one release, or to the digest of a binary.",
  levels: { dev: "mandatory", production: "mandatory" },

  check({ type, inputs }, { report }) {
    if (type === K0S_MEMBERSHIP) {
      const version = inputs.get("version");
      const pinned = version.isSet ? isRelease(version.text() ?? "") : inputs.get("binary").entries().length > 0;
      if (!pinned) report(version, `is ${version.shown}`, "Set `version` to a whole tag, such as v1.36.3+k0s.2.");
    } else if (COMMANDS.includes(type)) {
      const command = inputs.get("create").text() ?? "";
      if (!command.includes("get.k0s.sh") || command.includes("K0S_VERSION=")) return;
      if (inputs.get("environment", "K0S_VERSION").isSet) return;
      report(inputs.get("create"), "installs whichever k0s is newest", "Give the install script K0S_VERSION.");
    }
  },
});

function isRelease(version: string): boolean {
  try {
    return Boolean(parseK0sVersion(version));
  } catch {
    return false;
  }
}
