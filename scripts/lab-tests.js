const { existsSync, readdirSync, readFileSync } = require("node:fs");
const { dirname, join, relative, resolve } = require("node:path");
const { root } = require("./dependencies");
const { runJob } = require("./jobs");

const labFolder = join(root, "test", "lab");
const filesAtOnce = Number(process.env.KEELSON_LAB_JOBS ?? 2);
const minutesPerFile = Number(process.env.KEELSON_LAB_MINUTES ?? 30);

/** The tools that take long to install, by the calls that need them. */
const slowTools = {
  pulumiCli: /\b(LabProject\.create|pulumiCli)\(/,
  serverRoot: /\b(Server|PodCluster)\.start\(/,
  guestImage: /\bguestImage\(/,
  etcd: /\b((KubeApi|PodCluster)\.start|etcd)\(/,
  kubernetesProvider: /\bkubernetesProvider\(/,
};

/** The text of a test and of the helpers under test/ that it imports, short of the lab's own index. */
function sourceOf(
  file,
  seen = new Set([join(labFolder, "support", "index.ts"), join(labFolder, "support", "tools.ts")]),
) {
  if (seen.has(file) || !file.startsWith(join(root, "test")) || !existsSync(file)) return "";
  seen.add(file);
  const text = readFileSync(file, "utf8").replace(/^\s*\/\*\*.*$/gm, "");
  const imports = [...text.matchAll(/from "(\.[^"]*)"/g)].map(([, path]) => resolve(dirname(file), path));
  return text + imports.map((path) => sourceOf(`${path}.ts`, seen) + sourceOf(join(path, "index.ts"), seen)).join("");
}

function describeFile(file) {
  const source = sourceOf(file);
  const seconds = Number(/^\/\/ lab: about (\d+) s/m.exec(source)?.[1] ?? 120);
  return { file, seconds, tools: Object.keys(slowTools).filter((name) => slowTools[name].test(source)) };
}

/**
 * Starts to install the tools that `tests` need, outside any test's time limit. Go builds use every core, so they go
 * one after another, and the last and longest runs at low priority beside the first tests. If an install fails, the
 * tests that need it try again, and fail.
 */
function installTools(tests) {
  const install = async (name, priority = []) => {
    if (!tests.some((test) => test.tools.includes(name))) return;
    const code = `require("./test/lab/support").${name}()`;
    await runJob(
      `install ${name}`,
      [...priority, process.execPath, "--require", "./bin/typescript.js", "--eval", code],
      {
        minutes: 60,
      },
    );
  };
  const pulumiCli = install("pulumiCli");
  const etcd = pulumiCli.then(() => install("etcd"));
  const serverRoot = install("serverRoot");
  return {
    pulumiCli,
    etcd,
    serverRoot,
    guestImage: serverRoot.then(() => install("guestImage")),
    kubernetesProvider: etcd.then(() => install("kubernetesProvider", ["nice", "-n", "15"])),
  };
}

/** Runs each lab file in a process of its own: of those whose tools are there, the longest first. */
module.exports = async function labTests(tally, args) {
  if (process.getuid() !== 0) {
    tally.failures.push("The lab makes network namespaces and containers, so it must run as root.");
    return;
  }
  const named = args.filter((arg) => arg.endsWith(".ts"));
  const options = args.filter((arg) => !named.includes(arg));
  const all = () =>
    readdirSync(labFolder)
      .filter((name) => name.endsWith(".lab.ts"))
      .map((name) => join(labFolder, name));
  const waiting = (named.length > 0 ? named.map((file) => resolve(file)) : all()).map(describeFile);
  waiting.sort((a, b) => b.seconds - a.seconds);
  const live = waiting.length === 1;

  const tools = installTools(waiting);
  for (const test of waiting) test.ready = Promise.all(test.tools.map((name) => tools[name])).then(() => test);

  async function work() {
    while (waiting.length > 0) {
      // Of promises that have all settled, a race gives the first.
      const test = await Promise.race(waiting.map(({ ready }) => ready));
      if (!waiting.includes(test)) continue;
      waiting.splice(waiting.indexOf(test), 1);
      const title = relative(root, test.file);
      await tally.mocha(title, ["--timeout", "0", ...options, test.file], { live, minutes: minutesPerFile });
    }
  }
  // Tests do not share the cores with the first builds, which would only make their deadlines harder to meet.
  await Promise.all([tools.etcd, tools.guestImage]);
  await Promise.all(Array.from({ length: filesAtOnce }, work));
};
