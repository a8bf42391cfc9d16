import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { local } from "./process";
import { checkout, scratch } from "./scratch";

function copyOfCheckout() {
  const copy = scratch("source");
  const isKept = (path: string) => !/^\/(node_modules|dist|\.git|\.keelson)$/.test(path.slice(checkout.length));
  cpSync(checkout, copy, { recursive: true, filter: isKept });
  return copy;
}

/** The file that `npm pack` makes of this checkout. */
export async function packedCheckout() {
  const cwd = copyOfCheckout();
  symlinkSync(join(checkout, "node_modules"), join(cwd, "node_modules"));
  return join(cwd, (await local.run(["npm", "pack", "--loglevel=error"], { cwd })).trim().split("\n").at(-1)!);
}

/** The URL of a git repository that holds this checkout. */
export async function checkoutAsRepository() {
  const cwd = copyOfCheckout();
  await local.run("git init -q; git add -A; git -c user.name=lab -c user.email=lab@lab commit -qm copy", { cwd });
  return `git+file://${cwd}`;
}
