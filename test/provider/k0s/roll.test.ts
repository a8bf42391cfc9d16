import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ControlPlane } from "../../../provider/k0s/control-plane";
import { whileNoRoll } from "../../../provider/k0s/roll-guard";
import { RollCommand } from "../../../provider/k0s/roll/command";
import { Journal } from "../../../provider/k0s/roll/journal";
import { reboot } from "../../../provider/k0s/roll/reboot";
import { createContext } from "../../../provider/plugin/context";
import { LocalShell } from "../../../provider/ssh/local-shell";
import { CommandError, ConnectionError } from "../../../provider/ssh/shell";
import { temporaryFolder } from "../../support/folders";

const NAME = { cluster: "home", clusterId: "ours" };

describe("a roll, on members that are folders of this computer", () => {
  const folder = temporaryFolder();
  const silent = new Set<string>();
  let runs: AbortController[] = [];
  afterEach(() => (silent.clear(), runs.forEach((run) => run.abort()), (runs = [])));

  /** One deployer's way to the controllers a, b and c. Their commands run here, not as root. */
  function deployer(readyTimeoutSeconds = 0, tamper = (options: any) => options) {
    const run = new AbortController();
    runs.push(run);
    const shellOn = (name: string) => {
      const [shell, root] = [new LocalShell(name, run.signal), join(folder.path, name)];
      mkdirSync(join(root, "etc/k0s"), { recursive: true });
      const local = shell.run.bind(shell);
      shell.run = async (argv, options) => {
        if (silent.has(name)) throw new ConnectionError("unreachable", `${name} is silent`);
        const moved = argv.slice(4).map((word) => word.replace(/\/etc\/k0s|\/var\/lib\/keelson-roll/g, `${root}$&`));
        return local(moved, tamper(options));
      };
      return shell;
    };
    const shells = { get: (_target: unknown, label: string) => shellOn(label) };
    const context = createContext({ project: "p", stack: "s", config: {}, signal: run.signal, shells, log() {} });
    const controllers = ["a", "b", "c"].map((machine): any => ({ machine, login: { host: machine }, running: true }));
    const plane = new ControlPlane(context, { ...NAME, controllers, readyTimeoutSeconds });
    const lines: string[] = [];
    const command = (id = "one") => new RollCommand(plane.controllers[0]!, id, 0, (line) => lines.push(line));
    return { plane, lines, command, kill: () => run.abort(new Error("killed")), journal: new Journal(plane, NAME) };
  }

  describe("runs a command", () => {
    const counted = (rest = "") => `echo >>'${folder.path}/runs'; ${rest}`;
    const count = () => readFileSync(join(folder.path, "runs")).length;

    it("once in a roll if it succeeds, again if it failed, and again in another roll", async () => {
      const { command } = deployer();
      await assert.rejects(command().run(counted("echo why >&2; exit 3")), /it exited with 3.*\n {2}why$/);
      for (const id of ["one", "one", "two"]) await command(id).run(counted());
      assert.equal(count(), 3);
      assert.ok(!existsSync(join(folder.path, "a/var/lib/keelson-roll/command")));
    });

    it("to its end when the deployer is killed, and shows all of its output to the next", async () => {
      const [first, second, hold] = [deployer(), deployer(), folder.write("hold", "")];
      const text = counted(`echo early; while [ -e '${hold}' ]; do sleep 0.1; done; echo late`);
      await assert.rejects(new RollCommand(first.plane.controllers[0]!, "one", 0, first.kill).run(text));
      await new RollCommand(second.plane.controllers[0]!, "one", 0, (line) => {
        second.lines.push(line);
        rmSync(hold, { force: true });
      }).run(text);
      assert.deepEqual([count(), second.lines], [1, ["early", "late"]]);
    });

    it("with no input, and shows much output whole, without a terminal's orders", async () => {
      const { command, lines } = deployer();
      await command().run(String.raw`cat; yes ééé | head -n 100000; printf '1%%\r\033[1m99%%\r\nend'`);
      assert.deepEqual([lines.length, ...new Set(lines)], [100_002, "ééé", "99%", "end"]);
    });

    it("only if all of it arrived", async () => {
      const { command } = deployer(0, (options) => options?.stdin && { stdin: options.stdin.slice(0, -3) });
      await assert.rejects(command().run(counted("true")));
      assert.ok(!existsSync(join(folder.path, "runs")));
    });

    it("and does not take one that was killed for a success", async () => {
      await assert.rejects(deployer().command().run("kill -KILL $PPID"), /it was killed, or the machine went down/);
    });
  });

  describe("holds the controllers", () => {
    const progress = (turn?: object): any => ({ id: "one", action: "x", began: "then", done: [], turn });
    const upOn = (address: string) => whileNoRoll(deployer().plane, [address], async () => "taken down");

    it("against an up, until it ends", async () => {
      const { journal } = deployer();
      await journal.open();
      await assert.rejects(upOn("w1"), /keelson roll is at work on this cluster/);
      await journal.close();
      assert.equal(await upOn("w1"), "taken down");
    });

    it("only while no step of an up does, though those share them", async () => {
      await whileNoRoll(deployer().plane, ["w1"], async () => {
        assert.equal(await upOn("w2"), "taken down");
        await assert.rejects(deployer(30).journal.open(), /Another roll, or an up, is at work on cluster home/);
      });
    });

    it("and after a stop lets an up take down only the member that it left out", async () => {
      const { journal } = deployer();
      await journal.open();
      await journal.save(progress({ machine: "w2", address: "w2" }));
      await journal.close();
      await assert.rejects(upOn("w1"), /a roll stopped with w2 out of service.*keelson roll home --abandon/);
      assert.equal(await upOn("w2"), "taken down");
    });

    it("by a majority, which the next deployer's majority overlaps", async () => {
      const [first, lonely, second] = [deployer().journal, deployer().journal, deployer().journal];
      silent.add("c");
      await first.open();
      await first.save(progress({ machine: "w2" }));
      await first.close();
      silent.add("a");
      await assert.rejects(lonely.open(), /a is silent; c is silent/);
      await lonely.close();
      silent.delete("c");
      await second.open();
      assert.equal(second.progress?.turn?.machine, "w2");
    });

    it("and stops if another roll has written while it had lost them", async () => {
      const [first, second] = [deployer().journal, deployer().journal];
      await first.open();
      await first.close();
      await second.open();
      await second.save(progress());
      await second.close();
      await assert.rejects(first.save(undefined), /another roll took over/);
    });
  });
});

describe("a roll's reboot", () => {
  /** A machine that gives these answers in turn when asked for its boot id, and then the last again. */
  function machine(answers: (string | Error)[], refusal?: string) {
    const member: any = { name: "w1", asked: 0, shell: { disconnect() {} }, context: new AbortController() };
    member.run = async (argv: string[]) => {
      if (argv.join(" ").includes("systemctl reboot")) {
        member.asked++;
        return refusal ? Promise.reject(new CommandError("sh", { code: 1, stdout: "", stderr: refusal })) : "";
      }
      const answer = answers.length > 1 ? answers.shift() : answers[0];
      return answer instanceof Error ? Promise.reject(answer) : answer;
    };
    return member;
  }

  it("is asked for once, and is over only with another boot id", async () => {
    const answers = ["old\nrunning", "old\nrunning", "old\nstopping", new Error("no route"), "new\nstarting"];
    const member = machine(answers, "Connection reset by peer");
    await reboot(member, "old", 30);
    assert.deepEqual([member.asked, answers], [1, ["new\nstarting"]]);
    await assert.rejects(reboot(machine(["old\nrunning"]), "old", 0), /its boot id is the same/);
  });

  it("is not repeated on a machine that has been through it", async () => {
    const member = machine(["new\nrunning"]);
    await reboot(member, "old", 0);
    assert.equal(member.asked, 0);
  });
});
