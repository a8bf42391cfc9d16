// Runs against the AWS account that KEELSON_EKS_ACCOUNT names, and only through `npm run test:eks`. See docs/testing.md.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { locateDeployer } from "../../provider/aws/locate-deployer";
import { poll } from "../../provider/concurrency";
import { fetchText } from "../../provider/http";
import { agreesToCost } from "./eks/consent";
import { leftovers } from "./eks/leftovers";
import { AccountProject } from "./eks/project";
import { NAMESPACE, workloads } from "./eks/workloads";

const optional = (name: string) => process.env[`KEELSON_EKS_${name}`] || undefined;
const needed = (name: string) => optional(name) ?? assert.fail(`Set KEELSON_EKS_${name}: see docs/testing.md.`);

const TAG = "keelson-test";

describe("a real AWS account", () => {
  const name = `keelson-${randomBytes(5).toString("hex")}`;
  const text = randomBytes(16).toString("hex");
  const interrupted = new AbortController();
  const made = { bucket: false, stack: false, workloads: false };
  let project: AccountProject, cluster: any, address: string, partition: string;
  let isClean = false;

  const kubectl = (...args: string[]) => project.kubectl([`--namespace=${NAMESPACE}`, ...args]);
  const get = async (...args: string[]) => JSON.parse(await kubectl("get", ...args, "--output=json"));
  const until = (what: string, probe: () => Promise<boolean>) =>
    poll({ what, timeoutSeconds: 600, signal: interrupted.signal }, probe);
  const up = () => (project.configure({ [name]: cluster }), project.pulumi("up", "--yes"));

  /** Each group with its launch template's version, and each node. */
  async function nodes() {
    const inCluster = `--cluster-name=${name}`;
    const { nodegroups } = await project.aws("eks", "list-nodegroups", inCluster);
    const { nodegroup } = await project.aws(
      "eks",
      "describe-nodegroup",
      inCluster,
      `--nodegroup-name=${nodegroups[0]}`,
    );
    const ids = (await get("nodes")).items.map(({ metadata }: any) => metadata.uid).sort();
    return { tags: nodegroup.tags, identity: { nodegroups, template: nodegroup.launchTemplate, ids } };
  }

  /** The load balancer is left to the teardown. A volume outlives its cluster, so its claim goes first. */
  async function destroy() {
    const { bucket, stack, workloads } = made;
    Object.assign(made, { bucket: false, stack: false, workloads: false });
    const failures: unknown[] = [];
    const attempt = (work: Promise<unknown>) => work.catch((error) => failures.push(error));
    if (workloads) await attempt(deleteVolumes());
    if (stack) await attempt(project.pulumi("destroy", "--yes", "--skip-preview"));
    if (bucket) {
      await attempt(project.aws("s3api", "delete-object", `--bucket=${name}`, "--key=text"));
      await attempt(project.aws("s3api", "delete-bucket", `--bucket=${name}`));
    }
    if (failures.length > 0) throw new Error(failures.join("\n"));
  }

  async function deleteVolumes() {
    await kubectl("delete", "pods,persistentvolumeclaims", "--all", "--timeout=5m");
    const isGone = async () => (await get("persistentvolumes")).items.length === 0;
    await poll({ what: "the volume's deletion", timeoutSeconds: 300, signal: new AbortController().signal }, isGone);
  }

  const listLeftovers = () => leftovers((...args) => project.aws(...args), name, TAG);

  before(async () => {
    const [account, region] = [needed("ACCOUNT"), needed("REGION")];
    assert.ok(await agreesToCost(account, region), "The answer was not yes, so AWS was not called.");
    const fresh = new AccountProject(region);
    const caller = await fresh.aws("sts", "get-caller-identity");
    assert.equal(caller.Account, account, "Your credentials are for another account. Nothing was made.");
    await fresh.kubectl(["version", "--client"]);
    const deployer = await locateDeployer({ publicAddress: true });
    address = deployer.publicAddress ?? assert.fail(`This computer's address is not known: ${deployer.failure}`);
    partition = caller.Arn.split(":")[1];
    await fresh.init();
    project = fresh;
    console.log(
      `The cluster is ${name}. If this run is killed, remove its bucket, and run:\n  ${project.destroyCommand}`,
    );
    // The step that is cancelled fails, and the clean-up follows.
    process.removeAllListeners("SIGINT").on("SIGINT", () => interrupted.abort());
  });

  beforeEach(() => interrupted.signal.throwIfAborted());

  after(async () => {
    if (!project) return;
    if (isClean) return rmSync(project.dir, { recursive: true });
    await destroy().catch((error) => console.error(`${error.message}\nTo try again:\n  ${project.destroyCommand}`));
    console.log(["Left in the account:", ...(await listLeftovers())].join("\n  "));
  });

  it("makes a bucket with one object", async () => {
    const region = needed("REGION");
    const location = region === "us-east-1" ? [] : [`--create-bucket-configuration=LocationConstraint=${region}`];
    await project.aws("s3api", "create-bucket", `--bucket=${name}`, ...location);
    made.bucket = true;
    const tagging = JSON.stringify({ TagSet: [{ Key: TAG, Value: name }] });
    await project.aws("s3api", "put-bucket-tagging", `--bucket=${name}`, `--tagging=${tagging}`);
    writeFileSync(join(project.dir, "text"), text);
    await project.aws("s3api", "put-object", `--bucket=${name}`, "--key=text", "--body=text");
  });

  it("brings up a small cluster, whose next preview is empty", async () => {
    const read = { Action: "s3:GetObject", Resource: `arn:${partition}:s3:::${name}/*` };
    cluster = {
      kind: "eks",
      version: optional("VERSION") ?? "1.35",
      vpc: { cidr: "10.42.0.0/16", zones: 2, nat: "single" },
      endpoint: { publicCidrs: [`${address}/32`] },
      nodeGroups: { small: { instanceTypes: ["t3.medium"], min: 2, max: 2, disk: "20GiB" } },
      identities: { reader: { namespace: NAMESPACE, policies: { read: [read] } } },
      addons: { "aws-load-balancer-controller": {} },
      chartMirror: optional("CHART_MIRROR"),
      tags: { [TAG]: name, edit: "before" },
    };
    made.stack = true;
    await up();
    await project.pulumi("preview", "--expect-no-changes");
    assert.match((await listLeftovers()).join(), /:key\//, "the search by tag does not find the cluster's key");
  });

  it("takes two pods, a claim and a Service", async () => {
    await project.saveKubeconfig(name);
    made.workloads = true;
    await project.kubectl(["create", "--filename=-"], workloads({ bucket: name, text, from: address }));
  });

  describe("on its nodes,", () => {
    it("a pod reads S3 through IRSA", async () => {
      await until("the pod reader", async () => (await get("pod", "reader")).status.phase === "Succeeded");
      const log = await kubectl("logs", "reader");
      assert.match(log, new RegExp(`assumed-role/${name}-id-reader`));
      assert.ok(log.includes(text), log);
    });

    it("a volume binds", async () => {
      await until("the claim pages", async () => (await get("pvc", "pages")).status.phase === "Bound");
      const { spec } = await get("pv", (await get("pvc", "pages")).spec.volumeName);
      const { Volumes } = await project.aws("ec2", "describe-volumes", `--volume-ids=${spec.csi.volumeHandle}`);
      assert.deepEqual([Volumes[0].VolumeType, Volumes[0].Encrypted], ["gp3", true]);
    });

    it("a load balancer answers with a page from that volume", async () => {
      await until("the load balancer's answer", async () => {
        const host = (await get("service", "web")).status.loadBalancer.ingress?.[0]?.hostname;
        return Boolean(host) && (await fetchText(`http://${host}/`).catch(() => "")).includes(text);
      });
      assert.equal((await nodes()).identity.ids.length, 2);
    });
  });

  // Mocha runs a suite's own tests before those of the suites in it.
  describe("and then", () => {
    it("edits a tag with no node replaced", async () => {
      const before = await nodes();
      cluster.tags.edit = "after";
      await up();
      const after = await nodes();
      assert.equal(after.tags.edit, "after");
      assert.deepEqual(after.identity, before.identity);
    });

    it("destroys it all", destroy);

    it("finds nothing left by tag", async () => {
      assert.deepEqual(await listLeftovers(), []);
      isClean = true;
    });
  });
});
