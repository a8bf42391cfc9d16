import { parseSshDestination } from "../../core/connection";
import { isCatalogueName } from "../../core/images/catalogue";
import { addressInLogin } from "../../core/layout";
import { FIELD_ROWS, MACHINE_FIELDS, type MachineSettings, stackKeyOf, withDefaults } from "../../core/machine-fields";
import { own } from "../../core/objects";
import { readText } from "../files";
import { chooseFrom, type Report } from "../../core/mistakes";
import type { ResolvedMachine, ResolvedSshMachine, ResolvedVm, Stack, Unresolved } from "../model";
import { sshFields } from "../schema/fields";
import { type InstanceSpec, MAX_MACHINES } from "../schema/machines";
import { hostLayoutOf } from "./hosts";
import { catalogueFix } from "./images";
import { type Instance, instancesOf } from "./instances";
import { resolveNics } from "./nics";

const SSH_ONLY = ["ssh", "address", "lost", ...Object.keys(sshFields)];
export const INLINE_USER_DATA = /\n|^#(cloud-|!|include)/;
const ANY_MACHINE = ["run", "generation", "protect", "renamedFrom"];

export function resolveMachines(stack: Unresolved, report: Report): Pick<Stack, "machines" | "groups"> {
  const entries = Object.entries(stack.machines);
  const total = entries.reduce(
    (sum, [, { count, instances }]) => sum + (count ?? Object.keys(instances ?? [0]).length),
    0,
  );
  if (total > MAX_MACHINES) {
    report.mistake(["machines"], total, `more than ${MAX_MACHINES} machines`, "Split them over several stacks.");
    return { machines: {}, groups: {} };
  }
  const machines = new Map<string, ResolvedMachine>();
  const groups: Record<string, string[]> = {};
  const texts = new Map<string, string | undefined>();
  for (const [group, entry] of entries) {
    const instances = instancesOf(group, entry, report);
    groups[group] = instances.map(({ name }) => name);
    for (const instance of instances) {
      const { name } = instance;
      if (machines.has(name) || (name !== group && Object.hasOwn(stack.machines, name))) {
        report.mistake(instance.pathOf(), name, `a second machine or group is named ${name}`, "Rename one of them.");
        continue;
      }
      const { ssh } = instance.spec;
      refuseForeignFields(instance, report);
      machines.set(name, ssh === undefined ? resolveVm(instance, stack, texts, report) : resolveSsh(instance, ssh));
    }
  }
  return { machines: Object.fromEntries(machines), groups };
}

function refuseForeignFields({ spec, pathOf }: Instance, report: Report): void {
  const exists = spec.ssh !== undefined;
  for (const [field, value] of Object.entries(spec)) {
    if (value === undefined || ANY_MACHINE.includes(field) || SSH_ONLY.includes(field) === exists) continue;
    const problem = exists ? "does not apply to a machine that already runs" : "applies only beside `ssh`";
    const fix = field === "address" ? "Give a VM's address under `networks`." : "Remove it.";
    report.mistake(pathOf(field as keyof InstanceSpec), value, problem, fix);
  }
}

function common({
  name,
  group,
  spec,
  pathOf,
}: Instance): Omit<ResolvedSshMachine, "kind" | "target" | "host" | "lost"> {
  const { run = [], generation = MACHINE_FIELDS.generation.default, protect = false, renamedFrom } = spec;
  return {
    name,
    group,
    run,
    generation,
    protect,
    renamedFrom,
    pathOf: (argument) => pathOf((argument && stackKeyOf(argument)) as keyof InstanceSpec),
  };
}

function resolveSsh(instance: Instance, destination: string): ResolvedSshMachine {
  const { password, privateKey, privateKeyFile, hostKey, address, lost = false } = instance.spec;
  const target = { ...parseSshDestination(destination), password, privateKey, privateKeyFile, hostKey };
  return {
    ...common(instance),
    kind: "ssh",
    target,
    lost,
    address: address ?? addressInLogin(target.host),
  };
}

function resolveVm(
  instance: Instance,
  stack: Unresolved,
  texts: Map<string, string | undefined>,
  report: Report,
): ResolvedVm {
  const { spec } = instance;
  const host = chooseEntry(instance, "host", stack.declared.hosts, report);
  // An adopted VM has its disk already, so it needs an image only for a rebuild.
  const image = spec.adopt && !spec.image ? "" : chooseImage(instance, stack.declared.images, report);
  const hostSpec = own(stack.hosts, host);
  const kind = hostSpec?.kind ?? "kvm";
  const given: Partial<MachineSettings> = Object.fromEntries(
    FIELD_ROWS.map(([name]) => [name, Reflect.get(spec, stackKeyOf(name))]),
  );
  if (spec.userData && !texts.has(spec.userData)) texts.set(spec.userData, userDataOf(instance, stack.root, report));
  const arch = spec.arch ?? own(stack.images, image)?.arch;
  return {
    ...withDefaults({ ...given, arch, userData: spec.userData && texts.get(spec.userData) }),
    ...common(instance),
    kind,
    user: stack.access.user,
    userDataFile: spec.userData && !INLINE_USER_DATA.test(spec.userData) ? spec.userData : undefined,
    host,
    hypervisor: hostSpec && hostLayoutOf(host, hostSpec),
    movedFrom: formerHostOf(instance, stack, report),
    image,
    nics: resolveNics(instance, host, kind, stack, report),
    dataDisks: spec.dataDisks ?? {},
  };
}

function formerHostOf({ spec, pathOf }: Instance, stack: Unresolved, report: Report): ResolvedVm["movedFrom"] {
  const { movedFrom: host } = spec;
  if (host === undefined) return undefined;
  if (!stack.declared.hosts.includes(host)) {
    const fix = `${chooseFrom(host, stack.declared.hosts, "Declare it.")} If the move has finished, remove movedFrom.`;
    report.mistake(pathOf("movedFrom"), host, "not declared in keelson:hosts", fix);
  }
  const kind = own(stack.hosts, host)?.kind;
  return kind && { host, kind };
}

/** A declared image, or a name from the catalogue. Empty after a mistake. */
function chooseImage(instance: Instance, declared: readonly string[], report: Report): string {
  const { image } = instance.spec;
  if (image !== undefined && isCatalogueName(image)) return image;
  const fix = declared.includes(image ?? "") ? undefined : catalogueFix(image, declared);
  if (fix === undefined) return chooseEntry(instance, "image", declared, report);
  const problem = image === undefined ? "missing" : "neither declared in keelson:images nor in the catalogue";
  report.mistake(instance.pathOf("image"), image, problem, fix);
  return "";
}

/** The named host or image, or the only one that there is. Empty after a mistake. */
function chooseEntry(
  { spec, pathOf }: Instance,
  field: "host" | "image",
  declared: readonly string[],
  report: Report,
): string {
  const name = spec[field] ?? (declared.length === 1 ? declared[0] : undefined);
  if (name !== undefined) return report.reference(pathOf(field), name, `${field}s`, declared) ? name : "";
  const fix = declared.length > 0 ? `Set it to one of: ${declared.join(", ")}.` : `Add one under keelson:${field}s.`;
  report.mistake(pathOf(field), undefined, "missing", fix);
  return "";
}

function userDataOf({ spec: { userData = "" }, pathOf }: Instance, root: string, report: Report): string | undefined {
  if (INLINE_USER_DATA.test(userData)) return userData;
  // One line of a cloud-config is taken for a path, and may hold a password.
  return report.attempt(pathOf("userData"), userData.includes(": ") ? undefined : userData, () =>
    readText(root, userData),
  );
}
