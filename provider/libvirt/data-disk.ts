import { basename } from "node:path/posix";
import { UserError } from "../../core/errors";
import { markOf } from "../../core/libvirt/mark";
import { claimVolume, dataVolume, diskSerial } from "../../core/libvirt/volumes";
import type { KvmPlacement } from "../../core/resources/kvm";
import type { DiskInputs } from "../../core/resources/machine";
import { MIB } from "../../core/sizes";
import { type DiskDriver, diskResource } from "../machines/disk";
import type { Context } from "../plugin/context";
import { allDomains, usesPath } from "./domains";
import { locked } from "./lock";
import { Pool } from "./pool";
import { onPool } from "./pool-claim";
import { Virsh } from "./virsh";

type Inputs = DiskInputs<KvmPlacement>;

/** Lets the pool's sweep delete a disk that a killed run never recorded. Without it, a disk is retained. */
function discardClaim({ deploymentId }: Inputs, volume: string): string {
  return claimVolume({ deployment: deploymentId, kind: "discard", subject: volume, holder: "0" });
}

/** Throws if a VM other than the disk's own machine has it attached. */
async function refuseIfShared(context: Context, inputs: Inputs, path: string): Promise<void> {
  const users = (await allDomains(new Virsh(context))).filter((domain) => usesPath(domain, path));
  const other = users.find(({ definition }) => {
    const mark = markOf(definition);
    // After a lost state, the machine that is about to be adopted has the same name under another deployment.
    return mark?.name !== inputs.machine || (mark.deployment !== inputs.deploymentId && inputs.adopt === undefined);
  });
  if (other) throw new UserError(`${path} is attached to the VM ${other.name}.`);
}

const driver: DiskDriver<KvmPlacement> = {
  locked,

  locate({ deploymentId, machine, name, adopt, placement }) {
    const volume = adopt ? basename(adopt) : dataVolume(deploymentId, machine, name);
    return { path: `${placement.folder}/${volume}`, device: `/dev/disk/by-id/virtio-${diskSerial(volume)}` };
  },

  ensure: (context, inputs, { path }) =>
    context.step(`make the data disk ${inputs.name} of ${inputs.machine}`, async () => {
      const pool = await Pool.open(context, inputs.placement.folder);
      const [volume, volumes] = [basename(path), await pool.volumes()];
      const exists = volumes.includes(volume);
      if (inputs.adopt && !exists) throw new UserError(`there is no ${path} to adopt.`);
      if (inputs.adopt && (await pool.describe([volume]))[0]?.format !== "qcow2") {
        throw new UserError(`${path} is not a qcow2 disk.`);
      }
      if (exists) await refuseIfShared(context, inputs, path);

      const claim = discardClaim(inputs, volume);
      const claimed = volumes.includes(claim);
      await new Virsh(context).sequence([
        inputs.retain ? pool.deletions(claimed ? [claim] : []) : { commands: claimed ? [] : [pool.createEmpty(claim)] },
        ...(exists ? [] : [pool.createDisk(volume, inputs.sizeMiB * MIB)]),
      ]);
    }),

  exists: (context, { name, machine, placement }, { path }) =>
    context.step(`read the data disk ${name} of ${machine}`, async () => {
      const pool = await Pool.find(context, placement.folder);
      // A pool that does not run cannot say, and a disk must never be forgotten on a guess.
      return !pool?.facts.active || (await pool.volumes()).includes(basename(path));
    }),

  erase: (context, inputs, { path }) =>
    context.step(`delete the data disk ${inputs.name} of ${inputs.machine}`, async () => {
      const pool = await Pool.open(context, inputs.placement.folder);
      const [volume, volumes] = [basename(path), await pool.volumes()];
      if (volumes.includes(volume)) await refuseIfShared(context, { ...inputs, adopt: undefined }, path);
      const doomed = [volume, discardClaim(inputs, volume)].filter((name) => volumes.includes(name));
      await new Virsh(context).sequence(doomed.map((name) => pool.deletions([name])));
    }),
};

export const dataDisk = onPool(diskResource(driver));
