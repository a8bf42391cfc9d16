import { checkBackups, type BackupSettings } from "../../core/k0s/backups";
import { checkDropIns, checkRegistryUse } from "../../core/k0s/check-node-settings";
import { checkNodeFiles, holdsCredential, modeOf, type NodeFile, type NodeFiles } from "../../core/k0s/node-files";
import { type ProxySettings, readProxy } from "../../core/k0s/proxy";
import { readRegistries } from "../../core/k0s/registries";
import type { KeyPath, Report } from "../../core/mistakes";
import { isRecord, mapValues, own, sortedByKey } from "../../core/objects";
import type { K0sFile, K0sNodeSettings, K0sRegistries, RegistrySettings } from "../../core/resources/k0s-nodes";
import { holdsUrlCredential } from "../../core/url-credentials";
import { enforce } from "../enforce";
import { type DeepInput, type InputsOf, isPlain, plainPartOf, resolved, whenKnown } from "../resource";
import * as pulumi from "../sdk";
import type { DeployedArgs, K0sMemberArgs } from "./args";
import { digestOfLocal, localHoldsCredential, readLocalText, sizeOfLocal } from "./files";
import type { Members } from "./layout";

/** Gives what one member's machine gets of the cluster's settings and of its own. */
export type NodeSettingsOf = (
  member: K0sMemberArgs,
) => InputsOf<Pick<K0sNodeSettings, "registries" | "proxy" | "files">>;

type Judge = <Given, Result>(
  given: DeepInput<Given>,
  read: (known: Given, report: Report) => Result,
) => pulumi.Input<Result>;

/** Checks the cluster's registries, proxy and backups and its members' files: at once, or when their `Output`s are known. */
export function nodeSettingsOf(name: string, args: DeployedArgs, members: Members): NodeSettingsOf {
  const at = [`cluster ${name}`];
  const judge = judging(args.deployment.layout.checked);
  const all = [...members.controllers, ...members.workers];
  const version = plainPartOf<string | undefined>(args.version);
  const flags = Object.fromEntries(
    all.map(({ machine, flags }) => [
      machine.name,
      plainPartOf<readonly string[] | undefined>(flags)?.filter(Boolean) ?? [],
    ]),
  );

  judge<BackupSettings | undefined, unknown>(args.backups, (known, report) =>
    checkBackups(known, [...at, "backups"], report),
  );
  const registries = judge<Readonly<Record<string, RegistrySettings>> | undefined, unknown>(
    args.registries,
    (known, report) => {
      const read = readRegistries(known, readLocalText, [...at, "registries"], report);
      if (read) checkRegistryUse({ version, flags }, [...at, "registries"], report);
      return read && mapValues(read, sealLogin);
    },
  ) as DeepInput<K0sRegistries | undefined>;
  const proxy = judge<string | ProxySettings | undefined, unknown>(args.proxy, (known, report) => {
    const read = readProxy(known, [...at, "proxy"], report);
    return holdsUrlCredential(read) ? pulumi.secret(read) : read;
  }) as DeepInput<K0sNodeSettings["proxy"]>;

  const files = new Map(
    (["controllers", "workers"] as const).flatMap((list) =>
      members[list].map(
        (member, index) => [member.machine, filesOf(member, version, [...at, list, index], judge)] as const,
      ),
    ),
  );
  return ({ machine }) => ({ registries, proxy, files: files.get(machine) });
}

/** A stack file's reader has given the warnings already. */
function judging(checked: boolean): Judge {
  return <Given, Result>(given: DeepInput<Given>, read: (known: Given, report: Report) => Result) =>
    whenKnown<Given, Result>(given, (known) =>
      enforce((report) => {
        if (!isPlain<Given>(given)) report.concealAll();
        const result = read(known, report);
        if (checked) report.warnings.length = 0;
        return result;
      }),
    );
}

function sealLogin({ password, clientKey, ...open }: K0sRegistries[string]): object {
  return { ...open, password: password && pulumi.secret(password), clientKey: clientKey && pulumi.secret(clientKey) };
}

function filesOf(
  { files }: K0sMemberArgs,
  version: string | undefined,
  at: KeyPath,
  judge: Judge,
): DeepInput<readonly K0sFile[] | undefined> {
  if (files === undefined) return undefined;
  const placeOf = (path: string): KeyPath => [...at, "files", path];
  const checked = judge<NodeFiles, NodeFiles>(files, (known = {}, report) => {
    checkNodeFiles(known, sizeOfLocal, placeOf, report);
    checkDropIns(known, version, placeOf, report);
    return known;
  });
  // One secret makes a secret of the whole map, so each file is asked by itself.
  const isSecret = (path: string): Promise<boolean> =>
    pulumi.isSecret(resolved<unknown>(isRecord(files) ? own<unknown>(files, path) : files));
  const identify = async ([path, file]: [string, NodeFile]): Promise<InputsOf<K0sFile>> => {
    const { source, content = "" } = file;
    const mode = modeOf(file, (await isSecret(path)) || (source !== undefined && localHoldsCredential(source)));
    if (source !== undefined) return { path, mode, ...(await digestOfLocal(source)) };
    return { path, mode, content: holdsCredential(content) ? pulumi.secret(content) : content };
  };
  return resolved<NodeFiles>(checked).apply((known) => {
    const entries = Object.entries(sortedByKey(known));
    return resolved<readonly K0sFile[] | undefined>(
      entries.length > 0 ? (entries.map(identify) as Promise<K0sFile>[]) : undefined,
    );
  });
}
