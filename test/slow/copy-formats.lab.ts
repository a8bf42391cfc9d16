// lab: about 40 s
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, rmSync, statSync, truncateSync, writeFileSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HEAD, type Range } from "../../core/copy/ranges";
import { Qcow2Layout } from "../../core/copy/write-qcow2";
import { script } from "../../core/quoting";
import { MIB } from "../../core/sizes";
import { HostFile } from "../../provider/copy/host-file";
import { openChain } from "../../provider/copy/kvm-source";
import { Transfer } from "../../provider/copy/transfer";
import { LocalShell } from "../../provider/ssh/local-shell";
import { debian, guestImage } from "../lab/support";

const PRINT = `file=$1; shift
while [ $# != 0 ]; do dd if="$file" bs=1M iflag=skip_bytes,count_bytes skip=$1 count=$2 status=none || exit; shift 2; done`;

// QEMU's own tools make the sources and judge the copies.
describe("a disk's copy", () => {
  const shell = new LocalShell("here", new AbortController().signal);
  let folder: string;
  let fetched: number;
  before(() => debian(["qemu-utils", "zstd"]));
  beforeEach(() => (folder = mkdtempSync(join(tmpdir(), "keelson-copy-"))));
  afterEach(() => rmSync(folder, { recursive: true }));

  const at = (name: string) => join(folder, name);
  const image = (line: string) => execFileSync("qemu-img", line.split(" "), { cwd: folder, encoding: "utf8" });
  const io = (name: string, ...commands: string[]) => {
    const format = name.endsWith(".raw") ? "raw" : "qcow2";
    execFileSync("qemu-io", ["-f", format, "-t", "unsafe", ...commands.flatMap((each) => ["-c", each]), at(name)]);
  };
  const room = (name: string) => statSync(at(name)).blocks * 512;

  function fileAt(path: string) {
    const print = (ranges: readonly Range[]) =>
      script(PRINT, path, ...ranges.flatMap(({ start, length }) => [String(start), String(length)]));
    const file = new HostFile(shell, path, statSync(path).size, print);
    const read = file.read.bind(file);
    file.read = (reads) => ((fetched += reads.reduce((sum, { into }) => sum + into.length, 0)), read(reads));
    return file;
  }

  function chainOf(name: string) {
    const inspect = async (path: string) => {
      const format = path.slice(path.lastIndexOf(".") + 1);
      return { file: fileAt(path), format, bytes: statSync(path).blocks * 512, modified: "" };
    };
    return openChain(async (path) => ({ inspect: () => inspect(path) }), at(name));
  }

  /** Gives the bytes that were sent. `disturb` sees each write first. */
  async function copy(from: string, to: string, disturb = (_start: number, data: Buffer) => data) {
    fetched = 0;
    const source = await chainOf(from);
    const format = to.endsWith(".raw") ? "raw" : "qcow2";
    const resumed = statSync(at(to), { throwIfNoEntry: false }) !== undefined;
    if (!resumed) writeFileSync(at(to), "");
    if (!resumed)
      truncateSync(at(to), format === "raw" ? source.capacity : new Qcow2Layout(source.capacity).fileLength);
    const file = openSync(at(to), "r+");
    const put = (start: number, data: Buffer) => writeSync(file, data, 0, data.length, start);
    let sent = 0;
    if (resumed) put(0, Buffer.alloc(HEAD));
    const transfer = new Transfer(
      source,
      {
        file: fileAt(at(to)),
        format,
        resumed,
        write: async (start, data) => void (sent += put(start, disturb(start, data))),
        writeZeros: async ({ start, length }) => void put(start, Buffer.alloc(length)),
        flush: async () => {},
      },
      () => {},
    );
    try {
      await transfer.copyBody();
      await transfer.copyHead();
    } finally {
      closeSync(file);
    }
    assert.match(image(`compare -F ${format} ${from} ${to}`), /identical/);
    if (format === "qcow2") assert.match(image(`check ${to}`), /No errors were found/);
    return sent;
  }

  it("flattens a chain on a compressed base, whatever the size of each layer and its clusters", async () => {
    image("create -f raw plain.raw 70M");
    io("plain.raw", "write -P 1 0 3M", "write -P 2 63M 3M");
    image("convert -c -O qcow2 plain.raw base.qcow2");
    image("create -f qcow2 -o cluster_size=4k,compat=0.10 -b base.qcow2 -F qcow2 middle.qcow2 100M");
    io("middle.qcow2", "write -P 3 68k 4k", "write -P 4 90M 12k");
    image("create -f qcow2 -b middle.qcow2 -F qcow2 top.qcow2 3G");
    io("top.qcow2", "write -P 5 2G 1M", "write -z 1M 1M", "write -P 6 64M 64k", "write -P 7 3071M 1M");
    const { bytes, capacity } = await chainOf("top.qcow2");
    assert.equal(capacity, 3072 * MIB);
    assert.ok(bytes > 8 * MIB && bytes < 10 * MIB, `${bytes}`);

    await copy("top.qcow2", "copy.qcow2");
    assert.doesNotMatch(image("info copy.qcow2"), /backing/);
    assert.ok(room("copy.qcow2") < 9 * MIB);
    await copy("middle.qcow2", "copy.raw");
  });

  it("flattens a disk on an image that Keelson built, which is compressed with zstd", async () => {
    image(`create -f qcow2 -b ${await guestImage()} -F qcow2 top.qcow2 2G`);
    io("top.qcow2", "write -P 5 40M 1M");
    await copy("top.qcow2", "copy.qcow2");
  });

  it("makes a file that QEMU can write to, snapshot and grow, and that can be copied again", async () => {
    image("create -f qcow2 disk.qcow2 40G");
    io("disk.qcow2", "write -P 1 0 1M", "write -P 2 35G 1M");
    await copy("disk.qcow2", "copy.qcow2");
    image("snapshot -c before copy.qcow2");
    image("resize copy.qcow2 50G");
    io("copy.qcow2", "write -P 3 512k 20M", "write -P 4 45G 1M", "read -P 1 0 512k", "read -P 2 35G 1M");
    assert.match(image("check copy.qcow2"), /No errors were found/);
    await copy("copy.qcow2", "again.qcow2");
  });

  it("reads clusters that lie in the file in any order", async () => {
    image("create -f qcow2 disk.qcow2 64M");
    const writes = Array.from({ length: 300 }, (_, n) => `write -P ${(n % 255) + 1} ${((n * 389) % 1024) * 64}k 64k`);
    io("disk.qcow2", ...writes);
    await copy("disk.qcow2", "copy.qcow2");
    assert.ok((await copy("disk.qcow2", "copy.qcow2")) < MIB);
  });

  it("does not fetch the long holes of a raw disk, and copies an end that is no whole cluster", async () => {
    image(`create -f raw disk.raw ${640 * MIB + 512}`);
    io("disk.raw", "write -P 1 0 1M", `write -P 2 ${640 * MIB} 512`);
    await copy("disk.raw", "copy.qcow2");
    assert.ok(fetched <= 321 * MIB, `${fetched}`);
    assert.ok(room("copy.qcow2") < 2 * MIB);
  });

  for (const to of ["copy.qcow2", "copy.raw"]) {
    it(`resumes ${to}, which is no disk meanwhile, and takes what the source wrote or trimmed since`, async () => {
      image("create -f qcow2 disk.qcow2 320M");
      io("disk.qcow2", ...[0, 64, 128, 192, 256].map((start, n) => `write -P ${n + 1} ${start}M 4M`));
      const cut = (start: number, data: Buffer) => (start >= 256 * MIB ? assert.fail("cut off") : data);
      await assert.rejects(copy("disk.qcow2", to, cut), /cut off/);
      assert.equal(spawnSync("cmp", ["-n", String(HEAD), at(to), "/dev/zero"]).status, 0);

      io("disk.qcow2", "write -P 9 65M 512", "discard 128M 2M");
      const sent = await copy("disk.qcow2", to);
      assert.ok(sent >= 8 * MIB && sent <= 9 * MIB, `${sent}`);
    });
  }

  it("leaves none of a raw volume's old bytes", async () => {
    image("create -f qcow2 disk.qcow2 10M");
    io("disk.qcow2", "write -P 1 5M 64k");
    writeFileSync(at("copy.raw"), Buffer.alloc(12 * MIB, 0xee));
    assert.equal(await copy("disk.qcow2", "copy.raw"), 64 * 1024);
  });

  it("fails if one bit does not read back, and leaves no header", async () => {
    image("create -f qcow2 disk.qcow2 10M");
    io("disk.qcow2", "write -P 2 5M 64k");
    const flip = (_start: number, data: Buffer) => Buffer.concat([Buffer.of(3), data.subarray(1)]);
    await assert.rejects(copy("disk.qcow2", "copy.qcow2", flip), /does not read back as it was written/);
    assert.match(image("info copy.qcow2"), /file format: raw/);
  });

  it("refuses a source that has lost its end, and does not take that for zeros", async () => {
    image("create -f qcow2 disk.qcow2 10M");
    io("disk.qcow2", "write -P 2 0 4M");
    truncateSync(at("disk.qcow2"), 2 * MIB);
    await assert.rejects(copy("disk.qcow2", "copy.qcow2"), /disk.qcow2 has lost its end/);
  });

  for (const [options, reason] of [
    ["-o extended_l2=on", /has subclusters/],
    ["-o data_file=data.raw", /keeps its data in another file/],
    ["-u -F raw -b nbd://example.invalid/disk", /is built on something that is not a file/],
  ] as const) {
    it(`refuses a file made with ${options}, and says how to convert it`, async () => {
      image(`create -f qcow2 ${options} disk.qcow2 10M`);
      await assert.rejects(chainOf("disk.qcow2"), reason);
      await assert.rejects(chainOf("disk.qcow2"), /qemu-img convert/);
    });
  }
});
