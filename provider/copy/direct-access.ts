/** A login that may open a volume's file, as root may, copies it with dd. That takes far less work than libvirt's streams. */
import type { Range } from "../../core/copy/ranges";
import { script } from "../../core/quoting";
import type { Shell } from "../ssh/shell";

export type DirectAccess = "none" | "read" | "write";

/** It prints nothing where stat or dd lacks GNU's options. */
const PROBE = `[ -f "$1" ] && [ -r "$1" ] || exit 0
dd if=/dev/null of=/dev/null iflag=skip_bytes,count_bytes oflag=seek_bytes conv=nocreat status=none || exit 0
if [ -w "$1" ]; then may=write; else may=read; fi
stat -L -c "$may %s %.9Z" -- "$1"`;

/** The arguments after the file are pairs of an offset and a length. */
const PRINT = `file=$1; shift
while [ $# -gt 0 ]; do
  dd if="$file" bs=1M iflag=skip_bytes,count_bytes skip="$1" count="$2" status=none || exit
  shift 2
done`;

/**
 * libvirt may run on another machine than the login, or in a container, where the same path is another file. So the
 * file must have the length and the time of change, to the nanosecond, that libvirt gives.
 */
export async function directAccessTo(shell: Shell, path: string, length: number, ctime: string): Promise<DirectAccess> {
  const [may, ...seen] = (await shell.run(script(PROBE, path))).stdout.trim().split(" ");
  return seen.join(" ") === `${length} ${ctime}` && (may === "read" || may === "write") ? may : "none";
}

export function printRanges(path: string, ranges: readonly Range[]): string[] {
  return script(PRINT, path, ...ranges.flatMap(({ start, length }) => [String(start), String(length)]));
}

export function writeInputAt(path: string, start: number): string[] {
  return ["dd", `of=${path}`, "bs=1M", "oflag=seek_bytes", `seek=${start}`, "conv=notrunc,nocreat", "status=none"];
}
