import { UserError } from "../../core/errors";
import { type BackupSettings, withBackupDefaults } from "../../core/k0s/backups";
import { K0S_BACKUP_SCHEDULE, type K0sBackupScheduleInputs } from "../../core/resources/k0s-backups";
import { declareResource, whenKnown } from "../resource";
import * as pulumi from "../sdk";
import { factsOf, type Shared } from "./members";

/** Gives each controller a backup timer. `after` are the members' last steps. */
export function declareBackups({ name, args, members, identity, parent }: Shared, after: pulumi.Resource[]): void {
  if (args.backups === undefined) return;
  const settings = pulumi.output(
    whenKnown<BackupSettings | undefined, Required<BackupSettings>>(args.backups, (known) => {
      if (known) return withBackupDefaults(known);
      throw new UserError(`cluster ${name}: backups is an Output that holds nothing. Leave the argument out instead.`);
    }),
  );
  const { everySeconds, keep, path } = settings;
  for (const member of members.controllers) {
    const { machine, renamedFrom } = member;
    const inputs = {
      ...factsOf(member, "controller"),
      stack: pulumi.getStack(),
      cluster: name,
      clusterId: identity.clusterId,
      everySeconds,
      keep,
      path,
    };
    const aliases = renamedFrom ? [{ name: `${name}.${renamedFrom}` }] : [];
    declareResource<K0sBackupScheduleInputs, object>(
      { type: K0S_BACKUP_SCHEDULE, name: `${name}.${machine.name}`, inputs, outputs: [] },
      { parent, provider: machine.provider, dependsOn: after, aliases, protect: false },
    );
  }
}
