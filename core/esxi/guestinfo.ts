import { gzipSync } from "node:zlib";
import type { Seed } from "../cloud-init/seed";
import { toCloudYaml } from "../cloud-init/yaml";
import { InvalidValue } from "../errors";

const LIMIT_BYTES = 64 * 1024;
const GZIP_OS_FIELD = 9;
const UNIX = 3;

const HOOK_NAME = "keelson-keep-config";

/**
 * cloud-init reads guestinfo at every boot, and saves what it finds over the configuration that it had, even when the
 * user data has been blanked. It runs this just afterwards, from the instance's `boothooks` folder. At a blank boot, it
 * puts the configuration back and runs the user data's own boothooks.
 */
export const KEEP_CONFIG = `Content-Type: text/cloud-boothook
MIME-Version: 1.0
Content-Disposition: attachment; filename="${HOOK_NAME}"

#!/bin/sh
instance=\${0%/boothooks/*}
config=$instance/cloud-config.txt
[ ! -s "$instance/user-data.txt" ] || exec cp -p "$config" "$config.keelson"
[ ! -f "$config.keelson" ] || cp -p "$config.keelson" "$config"
for hook in "$instance"/boothooks/*; do [ "$hook" = "$0" ] || "$hook"; done
`;

/** The VMX keys that cloud-init's VMware datasource reads. */
export function guestinfo({ metaData, networkConfig, userData }: Seed): Record<string, string> {
  // Any user of the guest can read guestinfo, and the user data holds its private host key.
  const metadata = toCloudYaml({ ...metaData, network: networkConfig, redact: ["userdata"] });
  return { ...encoded("metadata", metadata), ...encoded("userdata", userData), ...encoded("vendordata", KEEP_CONFIG) };
}

function encoded(name: string, text: string): Record<string, string> {
  const packed = gzipSync(text, { level: 9 });
  packed[GZIP_OS_FIELD] = UNIX;
  const value = packed.toString("base64");
  if (value.length > LIMIT_BYTES) {
    throw new InvalidValue(
      `guestinfo.${name} takes ${value.length} bytes once compressed and encoded, and ESXi allows ${LIMIT_BYTES}`,
      "Shorten userData: put large files in the image, or fetch them in a run step.",
    );
  }
  return { [`guestinfo.${name}`]: value, [`guestinfo.${name}.encoding`]: "gzip+base64" };
}
