import { UserError } from "../../core/errors";
import { onDatastore } from "../../core/esxi/paths";
import type { Context } from "../plugin/context";
import { faultIn, tryVim, vimFailure } from "./commands";
import { datastores } from "./datastores";
import { type Listing, parseListing, parseSummary, type Summary, unescapeName } from "./vim-output";

/** A VM that hostd knows. Ids change when a VM is registered again, so none is ever stored. */
export interface Registered extends Summary {
  readonly id: number;
  /** The VMX, by its datastore's UUID. Missing when that datastore cannot be read. */
  readonly path: string | undefined;
}

/** The VMs with this display name, or with this VMX on any datastore. */
export async function lookUp(context: Context, wanted: { name?: string; file?: string }): Promise<Registered[]> {
  const listing = await list(context);
  const { name, file } = wanted;
  const likely = listing.rows.filter(
    ({ text }) =>
      (name !== undefined && unescapeName(text).startsWith(`${name} `)) ||
      (file !== undefined && text.includes(`] ${file} `)),
  );
  const ids = new Set([...likely.map(({ id }) => id), ...listing.invalid]);
  const described = (await Promise.all([...ids].map((id) => describe(context, id)))).filter((vm) => vm !== undefined);
  const found = described.filter((vm) => vm.name === name || vm.file === file);
  if (!found.some(({ path }) => path !== undefined)) refuseOutOfReach(described, wanted);
  return found;
}

/** Every VM, and the ids of those that hostd cannot load. */
export async function allRegistered(context: Context): Promise<{ vms: Registered[]; unreadable: number[] }> {
  const { rows, invalid } = await list(context);
  const ids = new Set([...rows.map(({ id }) => id), ...invalid]);
  const vms = (await Promise.all([...ids].map((id) => describe(context, id)))).filter((vm) => vm !== undefined);
  return { vms, unreadable: invalid.filter((id) => !vms.some((vm) => vm.id === id)) };
}

async function list(context: Context): Promise<Listing> {
  const result = await tryVim(context, "vmsvc/getallvms");
  const listing = result.code === 0 ? parseListing(result.stdout, result.stderr) : undefined;
  if (!listing) throw vimFailure("vmsvc/getallvms", result);
  return listing;
}

/** A VM on a datastore that cannot be read is not gone. hostd may have lost its name, so that of its VMX counts too. */
function refuseOutOfReach(vms: readonly Registered[], { name, file }: { name?: string; file?: string }): void {
  const endings = [...(name === undefined ? [] : [`/${name}.vmx`]), ...(file === undefined ? [] : [`] ${file}`])];
  const vm = vms.find(
    (each) => each.path === undefined && (each.name === name || endings.some((ending) => each.file.endsWith(ending))),
  );
  if (!vm) return;
  throw new UserError(
    `${name ?? "the VM"} is registered as ${vm.file}, and that datastore cannot be read. Repair it or, ` +
      `if the VM is lost for good, run on the host: vim-cmd vmsvc/unregister ${vm.id}`,
  );
}

async function describe(context: Context, id: number): Promise<Registered | undefined> {
  const [result, stores] = await Promise.all([tryVim(context, "vmsvc/get.summary", id), datastores(context)]);
  if (faultIn(result) === "vim.fault.NotFound") return undefined;
  const names = stores.map(({ name }) => name);
  const summary = parseSummary(result.stdout, names);
  // An inaccessible VM has a summary with no path in it.
  if (!summary && result.stdout.includes("(vim.vm.Summary)")) return undefined;
  if (!summary) throw vimFailure("vmsvc/get.summary", result);
  const store = stores.find(({ name }) => name === summary.datastore);
  return { ...summary, id, path: store && onDatastore(store.uuid, summary.file) };
}

/** Registers a VMX unless it is registered already, and gives its id. */
export async function register(context: Context, path: string): Promise<number> {
  const result = await tryVim(context, "solo/registervm", path);
  const pattern = faultIn(result) === "vim.fault.AlreadyExists" ? /name = "(\d+)"/ : /^\s*(\d+)\s*$/;
  const id = pattern.exec(result.stdout)?.[1];
  if (id === undefined) throw vimFailure("solo/registervm", result);
  return Number(id);
}

export async function unregister(context: Context, id: number): Promise<void> {
  const result = await tryVim(context, "vmsvc/unregister", id);
  const fault = faultIn(result);
  if (fault !== "vim.fault.NotFound" && (fault || result.code !== 0)) throw vimFailure("vmsvc/unregister", result);
}
