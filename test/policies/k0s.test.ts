import { describeRule, resource, secret, UNKNOWN } from "./support";

const cluster = (inputs: object) => resource("keelson:k0s:Membership", inputs);
const on = (...hosts: (string | undefined)[]) =>
  cluster({ controllers: hosts.map((host) => ({ host, address: UNKNOWN, login: secret({}) })) });
const install = (create: string, environment?: object) => resource("command:remote:Command", { create, environment });

describeRule("k0s-version-pinned", {
  compliant: {
    "a whole tag": cluster({ version: "v1.36.3+k0s.2" }),
    "the install script with a version": install("curl -sSf https://get.k0s.sh | sh", { K0S_VERSION: "v1.36.3+k0s.2" }),
  },
  broken: {
    latest: { stack: cluster({ version: "latest" }), says: /version is latest/ },
    "half a tag": { stack: cluster({ version: "v1.36" }), says: /whole tag/ },
    "the bare install script": { stack: install("curl -sSf https://get.k0s.sh | sudo sh"), says: /K0S_VERSION/ },
  },
  omitted: {
    "a binary's digest in its place": cluster({ binary: { any: "sha256:ab" } }),
    neither: { stack: cluster({ binary: {} }), says: /version is not set/ },
  },
});

describeRule("k0s-controllers-odd", {
  compliant: { one: on("a"), three: { stack: on("a", "b", "c"), settings: { minimum: 3 } } },
  broken: {
    two: { stack: on("a", "b"), says: /Use 1 or 3/ },
    "too few": { stack: on("a"), settings: { minimum: 3 }, says: /Add 2/ },
  },
  omitted: { none: { stack: cluster({}), says: /lists 0/ } },
});

describeRule("k0s-controllers-spread", {
  compliant: { "one alone": on("a"), "one on each": on("a", "b", "c"), "two of five": on("a", "a", "b", "b", "c") },
  broken: {
    "two of three": { stack: on("a", "b", "a"), says: /has 2 of 3 on the host a[^]*Move 1/ },
    "two of four": { stack: on("a", "a", "b", "c"), says: /2 of 4/ },
  },
  omitted: { "machines that name no host": on(undefined, undefined, undefined) },
});

const member = (role: string, memoryMiB?: number) => [
  resource("keelson:esxi:VirtualMachine", { name: "one", host: "esx", memoryMiB }),
  resource("keelson:k0s:Node", { machine: "one", host: "esx", role }, { name: "home.one" }),
];

describeRule("k0s-memory-for-role", {
  compliant: { "a controller with 1 GiB": member("controller", 1024), "a worker with half": member("worker", 512) },
  broken: {
    "a small controller": { stack: member("controller", 512), says: /has 512MiB where a controller needs 1GiB/ },
    "a worker below the setting": { stack: member("worker", 1024), settings: { worker: "2G" }, says: /memory: 2GiB/ },
  },
  omitted: {
    "the default size": member("controller"),
    "the default size below the setting": { stack: member("worker"), settings: { worker: "1T" }, says: /1024GiB/ },
    "a machine that Keelson did not make": resource("keelson:k0s:Node", { machine: "one", role: "controller" }),
  },
});
