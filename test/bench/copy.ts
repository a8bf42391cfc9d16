import { loadavg } from "node:os";
import { join } from "node:path";
import { checkout, LabNetwork, Server } from "../lab/support";
import { type Figure, medians, ratio, timed } from "./measure";

const DISK = "/srv/pool/disk.qcow2";

/** A full qcow2 disk goes from one hypervisor through the laptop to another. Both ways log in as root, and flush at the end. */
export async function copy(): Promise<Figure[]> {
  const network = await LabNetwork.create();
  try {
    const start = (name: string, address: string) => Server.start(network, { name, address, kvm: true });
    const [from, to] = await Promise.all([start("old", "192.0.2.2"), start("fresh", "192.0.2.3")]);
    for (const server of [from, to]) {
      await server.write("/root/.ssh/authorized_keys", `${network.publicKey}\n`, "0600");
      await server.run("mkdir -m 700 /srv/pool; virsh pool-create-as pool dir --target /srv/pool");
    }
    const peaks = new Map<number, number>();
    const afresh = async (work: () => Promise<unknown>) => {
      await to.run("rm -f /srv/pool/*; sync -f /srv/pool");
      return timed(work);
    };
    const pipe = () =>
      afresh(() =>
        network.laptop.run(
          `ssh root@${from.address} cat ${DISK} | ssh root@${to.address} 'cat >${DISK} && sync -f ${DISK}'`,
        ),
      );
    const keelson =
      (gib: number, user = "root") =>
      async () => {
        const uris = [from, to].map(({ address }) => `qemu+ssh://${user}@${address}/system`);
        const program = ["-r", join(checkout, "bin/typescript.js"), join(__dirname, "copy-deployer.ts")];
        let answer = "";
        const timing = await afresh(async () => {
          answer = await network.laptop.run([process.execPath, ...program, ...uris, DISK]);
        });
        const { seconds, megabytes } = JSON.parse(answer);
        if (user === "root") peaks.set(gib, Math.max(peaks.get(gib) ?? 0, megabytes));
        // Without the time that Node.js takes to start and to compile the source.
        return { ...timing, elapsed: seconds };
      };
    const fill = (gib: number) =>
      from.run(`rm -f ${DISK}; qemu-img create -f qcow2 ${DISK} ${gib}G
        qemu-img bench -w -t unsafe -d 1 -s 4M -c ${gib * 256} --pattern=7 ${DISK}; virsh pool-refresh pool`);

    await fill(1);
    const small = await medians(3, { pipe, ours: keelson(1), throughLibvirt: keelson(1, "ops") });
    await network.laptop.run("tc qdisc add dev eth0 root tbf rate 1gbit burst 1mb latency 20ms");
    const gigabit = await medians(3, { pipe, ours: keelson(1) });
    await network.laptop.run("tc qdisc delete dev eth0 root");
    await fill(10);
    const large = await medians(1, { pipe, ours: keelson(10) });
    const [least, most] = [peaks.get(1)!, peaks.get(10)!];
    return [
      ratio("1 GiB, verified, against an ssh pipe", small.ours, small.pipe, 1.3),
      ratio("the same through libvirt, for a login that could not run the pipe", small.throughLibvirt, small.pipe),
      ratio("1 GiB, verified, against an ssh pipe, both at 1 Gbit/s", gigabit.ours, gigabit.pipe, 1.3),
      ratio("10 GiB, verified, against an ssh pipe", large.ours, large.pipe, 1.3),
      {
        work: "the deployer's peak memory at 10 GiB against 1 GiB",
        value: most / least,
        unit: "×",
        limit: 1.1,
        detail: `${Math.round(most)} MB against ${Math.round(least)} MB`,
      },
      { work: "this computer's load over the last five minutes", value: loadavg()[1]!, unit: "" },
    ];
  } finally {
    await network.stop();
  }
}
