/** A machine's defaults. Stacks that leave a field out depend on its value here, so none may change. */
export const MACHINE_DEFAULTS = {
  cpus: 2,
  memoryMiB: 2048,
  diskMiB: 20480,
  firmware: "bios",
  arch: "amd64",
  autostart: true,
  power: "on",
  wait: true,
  bootTimeoutSeconds: 600,
  generation: 1,
} as const;

/** The guest ports that a user-mode network always forwards: SSH and the Kubernetes API. */
export const FORWARDED_PORTS = [22, 6443] as const;

/** The address that QEMU gives a guest on a user-mode network. */
export const USER_MODE_ADDRESS = "10.0.2.15";
