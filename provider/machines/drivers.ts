import { lazy } from "../../core/lazy";
import type { HypervisorKind } from "../../core/names";
import type { Driver, SeenVm } from "./driver";

export type AnyDriver = Driver<unknown, unknown, SeenVm>;

const DRIVERS: Readonly<Record<HypervisorKind, string>> = { kvm: "../libvirt/driver", esxi: "../esxi/driver" };

export function driverFor(kind: HypervisorKind): AnyDriver {
  return lazy<{ driver: AnyDriver }>(__filename, DRIVERS[kind])().driver;
}
