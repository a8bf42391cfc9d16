import { ESXI_VM } from "../../core/resources/esxi";
import { KVM_DOMAIN } from "../../core/resources/kvm";

/** Keelson's virtual machines, which take the same inputs on every hypervisor. */
export const KEELSON_MACHINES = [KVM_DOMAIN, ESXI_VM];

export const KEELSON_PROVIDER = "pulumi:providers:keelson";
export const LIBVIRT_DOMAIN = "libvirt:index/domain:Domain";
export const VSPHERE_MACHINE = "vsphere:index/virtualMachine:VirtualMachine";
export const COMMANDS = ["command:local:Command", "command:remote:Command"];
