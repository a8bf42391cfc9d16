// Copies one disk between two KVM hosts as the plugin does, and prints the seconds that took and its peak memory.
import { setMaxListeners } from "node:events";
import { copyDisks, type DiskAt } from "../../provider/copy";
import { createContext } from "../../provider/plugin/context";
import { Shells } from "../../provider/ssh/pool";

async function main([from = "", to = "", path = ""]: string[]) {
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  const shells = new Shells(signal);
  const on = (name: string, uri: string): DiskAt => {
    const context = createContext({ project: "bench", stack: "copy", config: { name, uri }, signal, shells, log() {} });
    return { kind: "kvm", context, path };
  };
  const began = performance.now();
  await copyDisks([{ label: "a disk", from: on("from", from), to: on("to", to) }]);
  const seconds = (performance.now() - began) / 1000;
  console.log(JSON.stringify({ seconds, megabytes: (process.resourceUsage().maxRSS * 1024) / 1e6 }));
  shells.disconnect();
}

void main(process.argv.slice(-3));
