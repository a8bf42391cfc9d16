import type { NodeNeed } from "../kubernetes/node-needs";
import type { K0sFile } from "../resources/k0s-nodes";
import { NVIDIA_DROP_IN } from "./containerd";

export type PackagedNeed = Exclude<NodeNeed, "nvidia-runtime">;

/** What meets a need that comes from a distribution's packages. */
export interface Provision {
  /** If this is there, no package is installed. */
  readonly program: string;
  readonly packages: { readonly apt: string; readonly dnf: string; readonly zypper: string };
  readonly module: string;
  readonly service?: string;
}

export const PROVISIONS: Readonly<Record<PackagedNeed, Provision>> = {
  iscsi: {
    program: "iscsiadm",
    packages: { apt: "open-iscsi", dnf: "iscsi-initiator-utils", zypper: "open-iscsi" },
    module: "iscsi_tcp",
    service: "iscsid",
  },
  "nfs-client": {
    program: "mount.nfs",
    packages: { apt: "nfs-common", dnf: "nfs-utils", zypper: "nfs-client" },
    module: "nfs",
  },
};

export const NEED_NAMES: Readonly<Record<NodeNeed, string>> = {
  iscsi: "iSCSI",
  "nfs-client": "an NFS client",
  "nvidia-runtime": "NVIDIA's runtime",
};

/** The one file that Keelson writes for each need. */
export const NEED_PATHS: Readonly<Record<NodeNeed, string>> = {
  iscsi: "/etc/modules-load.d/keelson-iscsi.conf",
  "nfs-client": "/etc/modules-load.d/keelson-nfs.conf",
  "nvidia-runtime": NVIDIA_DROP_IN,
};

/** Loads the need's module at every boot. */
export function moduleFile(need: PackagedNeed): K0sFile {
  return { path: NEED_PATHS[need], mode: "0644", content: `${PROVISIONS[need].module}\n` };
}

export interface NvidiaFacts {
  readonly device: boolean;
  readonly driver: boolean;
  readonly toolkit: boolean;
}

/** What keeps pods from a member's NVIDIA device, if it has one, and the fix. */
export function nvidiaAdvice(member: string, { device, driver, toolkit }: NvidiaFacts): string | undefined {
  if (!device || (driver && toolkit)) return undefined;
  const lacks = [!driver && "no NVIDIA driver is loaded", !toolkit && "NVIDIA's container toolkit is not installed"];
  const steps = [
    !driver && "install the driver (nvidia-driver on Debian, signed if it has Secure Boot) and reboot",
    !toolkit && "install nvidia-container-toolkit from NVIDIA's repository",
  ];
  return (
    `${member} has an NVIDIA device that no pod can use: ${lacks.filter(Boolean).join(", and ")}. ` +
    `There, ${steps.filter(Boolean).join(", and ")}. Then run \`keelson up --refresh\`.`
  );
}
