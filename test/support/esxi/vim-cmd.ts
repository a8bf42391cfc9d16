import { readdirSync, rmdirSync, rmSync } from "node:fs";
import { posix } from "node:path";
import type { Result } from "./jail";
import { obstacle, questionAbout, start, stop } from "./power";
import { snapshotCommands } from "./snapshots";
import { closeGaps, placeInOrder } from "./start-order";
import { settings, type HostState, type Vm } from "./state";
import {
  allVms,
  autostartDefaults,
  autostartSequence,
  datastoreSummaries,
  fault,
  guest,
  hardware,
  isValid,
  summary,
} from "./vim-output";
import { removeDisk } from "./vmkfstools";

const ok = (stdout = ""): Result => ({ code: 0, stdout });
const refuse = (stderr: string, stdout = ""): Result => ({ code: 1, stdout, stderr: `${stderr}\n` });
const faulted = (host: HostState, text: string): Result => ({ code: host.quirks.faultsExitZero ? 0 : 1, stdout: text });
const wrongState = (host: HostState) =>
  faulted(
    host,
    fault("vim.fault.InvalidPowerState", "The attempted operation cannot be performed in the current state."),
  );

export function register(host: HostState, given: string): Result {
  if (!host.exists(given)) return { code: 1, stdout: fault("vim.fault.NotFound", "The object could not be found.") };
  const vm: Vm = {
    id: 0,
    path: host.canonical(given),
    loaded: host.read(given),
    power: "Powered off",
    starts: 0,
    hardStops: 0,
  };
  const twin = host.vms.find(({ path }) => path === vm.path);
  if (twin)
    return { code: 1, stdout: fault("vim.fault.AlreadyExists", "It already exists.", `   name = "${twin.id}", \n`) };
  const nameOf = (each: Vm) => isValid(host, each) && settings(each.loaded).displayname;
  if (host.quirks.uniqueNames && host.vms.some((each) => nameOf(each) === nameOf(vm))) {
    return { code: 1, stdout: fault("vim.fault.DuplicateName", "The name already exists.") };
  }
  vm.id = host.nextId++;
  host.vms.push(vm);
  return ok(`${vm.id}\n`);
}

function powerOn(host: HostState, vm: Vm): Result {
  const early = host.quirks.firstPowerOnFails && !vm.powerOnTried;
  vm.powerOnTried = true;
  if (early || vm.power === "Powered on" || !isValid(host, vm)) return refuse("Power on failed", "Powering on VM:\n");
  vm.question = questionAbout(host, vm);
  const reason = obstacle(host, vm);
  if (vm.question || reason) return refuse(`Power on failed${reason ? `: ${reason}` : ""}`, "Powering on VM:\n");
  start(host, vm);
  return host.quirks.powerOnLies ? refuse("Power on failed", "Powering on VM:\n") : ok("Powering on VM:\n");
}

function unregister(host: HostState, vm: Vm): Result {
  if (vm.power === "Powered on") return wrongState(host);
  host.vms = host.vms.filter((each) => each !== vm);
  closeGaps(host);
  return ok();
}

const vmCommands: Record<string, (host: HostState, vm: Vm) => Result> = {
  "power.on": powerOn,
  "power.getstate": (host, vm) => {
    if (vm.stoppingFor !== undefined && vm.stoppingFor-- === 0) stop(host, vm);
    return ok(`Retrieved runtime info\n${vm.power}\n`);
  },
  "power.off": (host, vm) => {
    if (vm.power === "Powered off") return refuse("Power off failed", "Powering off VM:\n");
    vm.hardStops++;
    stop(host, vm);
    return ok("Powering off VM:\n");
  },
  "power.shutdown": (host, vm) => {
    if (vm.power !== "Powered on") return wrongState(host);
    if (host.quirks.noTools) return faulted(host, fault("vim.fault.ToolsUnavailable", "VMware Tools is not running."));
    if (!host.quirks.ignoresShutdown) vm.stoppingFor ??= 1;
    return ok();
  },
  message: (_, vm) => ok(vm.question ? `Virtual machine message _vmx1:\n${vm.question}\n` : "No message.\n"),
  "power.reboot": (host, vm) => {
    if (vm.power !== "Powered on") return wrongState(host);
    host.emit("rebooted", vm);
    return ok();
  },
  "device.getdevices": (_, vm) => ok(hardware(vm)),
  "get.summary": (host, vm) => ok(summary(host, vm)),
  "get.guest": (host, vm) => ok(guest(host, vm)),
  reload: (host, vm) => {
    if (vm.power === "Powered off" && host.exists(vm.path)) vm.loaded = host.read(vm.path);
    return ok();
  },
  unregister,
  destroy: (host, vm) => {
    if (vm.power === "Powered on") return wrongState(host);
    for (const disk of host.disksOf(vm)) if (host.exists(disk)) removeDisk(host, disk);
    const folder = host.jail.path(posix.dirname(vm.path));
    for (const name of readdirSync(folder)) if (/\.(vmx|vmxf|vmsd|nvram|log)$/.test(name)) rmSync(`${folder}/${name}`);
    if (readdirSync(folder).length === 0) rmdirSync(folder);
    return unregister(host, vm);
  },
};

function withVm(host: HostState, id: string | undefined, action: (vm: Vm) => Result): Result {
  if (id === undefined) return refuse("Insufficient arguments.");
  const vm = host.vms.find((each) => String(each.id) === id);
  if (vm) return action(vm);
  return faulted(host, fault("vim.fault.NotFound", `Unable to find a VM corresponding to "${id}"`));
}

function autostart(host: HostState, verb: string, given: string[]): Result | undefined {
  const args = given[0] === "--" ? given.slice(1) : given;
  if (args === given && args.some((arg) => arg.startsWith("-"))) return refuse("Invalid option");
  if (verb === "get_autostartseq" && args.length === 0) return ok(autostartSequence(host));
  if (verb === "get_defaults" && args.length === 0) return ok(autostartDefaults(host));
  if (verb === "enable_autostart" && args.length === 1) {
    host.autostartEnabled = ["true", "1"].includes(args[0]!);
    return ok();
  }
  if (verb !== "update_autostartentry" || args.length !== 7) return undefined;
  return withVm(host, args[0], (vm) => {
    if (placeInOrder(host, vm, args[1]!, Number(args[3]))) return ok("Updated AutoStart order.\n");
    return faulted(host, fault("vmodl.fault.InvalidArgument", "A specified parameter was not correct: startOrder"));
  });
}

export function vimCmd(host: HostState, [command = "", ...args]: string[]): Result {
  if (host.quirks.hostdFailures) {
    return --host.quirks.hostdFailures % 2
      ? faulted(host, fault("vmodl.fault.ManagedObjectNotFound", "The object has already been deleted."))
      : refuse("Failed to login: Connection reset by peer");
  }
  const verb = posix.basename(command);
  const family = posix.dirname(command);
  if (command === "vmsvc/getallvms" && args.length === 0) return { code: 0, ...allVms(host) };
  if (command === "hostsvc/datastore/listsummary" && args.length === 0) return ok(datastoreSummaries(host));
  if (command === "solo/registervm" && [1, 2].includes(args.length)) return register(host, args[0]!);
  if (family === "vmsvc" && Object.hasOwn(vmCommands, verb) && args.length <= 1) {
    return withVm(host, args[0], (vm) => vmCommands[verb]!(host, vm));
  }
  if (family === "vmsvc" && Object.hasOwn(snapshotCommands, verb)) {
    return withVm(host, args[0], (vm) => snapshotCommands[verb]!(host, vm, args.slice(1)));
  }
  const answer = family === "hostsvc/autostartmanager" ? autostart(host, verb, args) : undefined;
  return answer ?? refuse(`Unknown command: '${[command, ...args].join(" ")}'`);
}
