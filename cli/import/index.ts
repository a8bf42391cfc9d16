import { UserError } from "../../core/errors";
import type { FoundHost } from "../../core/import/found";
import type { TerraformResource } from "../../core/import/terraform-state";
import { chooseFrom } from "../../core/mistakes";
import type { HypervisorKind } from "../../core/names";
import { leavesOf, own, required } from "../../core/objects";
import type { Context } from "../../provider/plugin/context";
import type { Stack, StackSource } from "../../stack/model";
import { readStack } from "../../stack/read";
import { connectionOf } from "../../stack/resolve/hosts";
import { MASK } from "../../stack/secrets";
import { sourceFromFile } from "../../stack/source-file";
import { Hosts } from "../hosts";
import { withSecrets } from "../secrets";
import { surveyEsxi } from "./esxi";
import { machineOf } from "./known";
import { surveyKvm } from "./kvm";
import { type PlacedVm, planImport, type Selection } from "./plan";
import { formatOutcome } from "./report";
import { addToStackFile } from "./stack-file";
import { readStateFile } from "./state-file";
import { StateOnHosts, type SurveyedHost } from "./terraform";

export interface ImportRequest {
  /** With a Terraform state it may be left out, and then every host of the right kind is searched. */
  readonly host?: string;
  readonly fromTerraform?: string;
  /** Only the VMs of these names. */
  readonly vm?: readonly string[];
  readonly dryRun?: boolean;
}

type Survey = (stack: Stack, source: StackSource, hosts: readonly string[]) => Promise<SurveyedHost[]>;

const SURVEYS: Record<HypervisorKind, (context: Context) => Promise<FoundHost>> = { kvm: surveyKvm, esxi: surveyEsxi };

/** Adds entries for what is on hosts to a stack file, and gives the report. It changes no host. */
export async function importInto(file: string, request: ImportRequest, survey: Survey = surveyHosts): Promise<string> {
  const { fromTerraform, dryRun = false } = request;
  const source = sourceFromFile(file);
  const stack = readStack(source);
  const resources = fromTerraform === undefined ? undefined : await readStateFile(fromTerraform);
  const hosts = await survey(stack, source, hostsToRead(stack, request.host, resources));
  const state = resources && new StateOnHosts(resources, hosts);
  const selection = narrowed(state?.selection ?? everythingOn(hosts), request.vm);
  const plan = planImport(source, selection);
  if (!dryRun && Object.keys(plan.additions).length > 0) addToStackFile(file, source.config, plan.additions);

  const isKeelsons = (vm: PlacedVm): boolean =>
    machineOf(stack, vm.host, vm) !== undefined ||
    plan.machines.some((added) => added.vm.host === vm.host && added.vm.id === vm.id);
  return formatOutcome({ file, dryRun, selection, plan, handover: state?.handover(isKeelsons, selection) });
}

function hostsToRead(stack: Stack, host: string | undefined, resources?: readonly TerraformResource[]): string[] {
  const declare = "Add it under keelson:hosts first, such as rack: { kind: kvm, uri: qemu+ssh://user@host/system }.";
  const names = stack.declared.hosts;
  if (host !== undefined) {
    const spec = own(stack.hosts, host);
    // What was typed may be an address with a password in it.
    if (!spec) throw new UserError(`The stack has no host of that name. ${chooseFrom(host, names, declare)}`);
    if (spec.lost) throw new UserError(`${host} is marked as lost, so nothing contacts it.`);
    return [host];
  }
  if (!resources)
    throw new UserError(`Name the host to import from. ${names.length > 0 ? chooseFrom("", names) : declare}`);
  const fitting = Object.entries(stack.hosts).filter(
    ([, spec]) => !spec.lost && !spec.maintenance && resources.some(({ kind }) => kind === spec.kind),
  );
  if (fitting.length > 0) return fitting.map(([name]) => name);
  throw new UserError(
    `A state does not say where its host is, and the stack has no ${resources[0]?.kind} host. ${declare}`,
  );
}

/** The passphrase is needed only if one of these hosts logs in with a secret. */
async function surveyHosts(masked: Stack, source: StackSource, names: readonly string[]): Promise<SurveyedHost[]> {
  const needsSecrets = names.some((name) => leavesOf(masked.hosts[name]).includes(MASK));
  const stack = needsSecrets ? readStack(await withSecrets(source)) : masked;
  const hosts = new Hosts(stack);
  const surveys = names.map(async (name) => {
    const spec = required(stack.hosts, name);
    const context = hosts.context(connectionOf(name, spec));
    return { name, kind: spec.kind, ...(await context.step("list its VMs", () => SURVEYS[spec.kind](context))) };
  });
  return Promise.all(surveys).finally(() => hosts.close());
}

function everythingOn(hosts: readonly SurveyedHost[]): Selection {
  return {
    vms: hosts.flatMap(({ name: host, vms }) => vms.map((vm) => ({ ...vm, host }))),
    networks: hosts.flatMap(({ name: host, networks }) => networks.map((wiring) => ({ host, wiring }))),
    leftovers: hosts.flatMap(({ name, leftovers }) => leftovers.map((leftover) => `${name}: ${leftover}`)),
  };
}

function narrowed(selection: Selection, wanted: readonly string[] | undefined): Selection {
  if (!wanted) return selection;
  const known = selection.vms.map(({ vmName }) => vmName);
  const missing = wanted.find((name) => !known.includes(name));
  if (missing !== undefined) {
    throw new UserError(`No VM is named ${JSON.stringify(missing)}. ${chooseFrom(missing, known, "None was found.")}`);
  }
  return { vms: selection.vms.filter(({ vmName }) => wanted.includes(vmName)), networks: [], leftovers: [] };
}
