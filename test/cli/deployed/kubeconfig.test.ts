import assert from "node:assert/strict";
import { existsSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { mergeKubeconfig, namedKubeconfig, usersKubeconfig, writeKubeconfig } from "../../../cli/deployed/kubeconfig";
import { temporaryFolder } from "../../support/folders";
import { EXAMPLES } from "../../support/stacks";

const theirs = `# Mine.\n${readFileSync(join(EXAMPLES, "files/kubeconfig.yaml"), "utf8")}`;
const ours = (token: string, name = "dev-home", owner = "lab/dev/home") =>
  namedKubeconfig(theirs.replace("token: example", `token: ${token}`), name, owner);

describe("keelson kubeconfig", () => {
  const folder = temporaryFolder();
  const read = (file: string) => readFileSync(file, "utf8");

  it("writes a file for its owner alone, renews it, and overwrites nothing else", () => {
    const file = join(folder.path, "new");
    writeKubeconfig(file, ours("one"));
    writeKubeconfig(file, ours("two"));
    assert.equal(statSync(file).mode & 0o777, 0o600);
    assert.deepEqual(parse(read(file)).users, [{ name: "dev-home", user: { token: "two" } }]);
    assert.throws(() => writeKubeconfig(folder.write("config", theirs), ours("one")), /--merge/);
  });

  it("merges, and keeps every other context, the current one, comments and a symbolic link", () => {
    const [real, file] = [folder.write("real", theirs), join(folder.path, "config")];
    symlinkSync(real, file);
    mergeKubeconfig(file, ours("one"));
    folder.write("real", read(real).replace(/user: dev-home/, "$&\n    namespace: apps"));
    mergeKubeconfig(file, ours("two"));

    const [before, after] = [parse(theirs), parse(read(real))];
    for (const list of ["clusters", "users", "contexts"]) assert.deepEqual(after[list].slice(0, -1), before[list]);
    assert.deepEqual([after.users.at(-1).user.token, after.contexts.at(-1).context.namespace], ["two", "apps"]);
    assert.equal(after["current-context"], "production");
    assert.match(read(real), /^# Mine/);
    assert.ok(lstatSync(file).isSymbolicLink());
    assert.equal(statSync(real).mode & 0o777, 0o600);
  });

  it("merges into no file, and into the empty one that kubectl leaves", () => {
    const empty = "apiVersion: v1\nkind: Config\nclusters: null\ncontexts: []\ncurrent-context: ''\n";
    for (const file of [join(folder.path, ".kube/config"), folder.write("empty", empty)]) {
      mergeKubeconfig(file, ours("one"));
      assert.deepEqual(parse(read(file)), parse(ours("one")));
    }
  });

  it("leaves the file alone if a name is another's, if it is broken, or while kubectl has it", () => {
    const file = folder.write("config", theirs);
    assert.throws(() => mergeKubeconfig(file, ours("one", "minikube")), /already has minikube.*--context/);
    assert.equal(read(file), theirs);
    mergeKubeconfig(file, ours("one"));
    assert.throws(() => mergeKubeconfig(file, ours("two", "dev-home", "other/dev/home")), /already has/);
    assert.throws(() => mergeKubeconfig(folder.write("broken", "a: ["), ours("one")), /not a kubeconfig/);
    assert.ok(!existsSync(`${file}.lock`));
    folder.write("config.lock", "");
    assert.throws(() => mergeKubeconfig(file, ours("two")), /Another program/);
  });

  it("follows KUBECONFIG", () => {
    process.env.KUBECONFIG = `${folder.path}/missing:${folder.write("second", theirs)}`;
    assert.equal(usersKubeconfig(), join(folder.path, "second"));
  });
});
