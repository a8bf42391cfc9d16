import fc from "fast-check";
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { contains, isRoutable, offsetAddress, parseCidr, parseMac, parseSubnet } from "../../core/addresses";
import { digestFromChecksums } from "../../core/checksums";
import { parseLibvirtUri, parseSshDestination } from "../../core/connection";
import { InvalidValue } from "../../core/errors";
import { machineUuid, parseHostname, stableMac, stablePort } from "../../core/names";
import { formatMark, parseMark } from "../../core/owner-mark";
import { shellCommand } from "../../core/quoting";
import { formatMiB, parseSizeMiB } from "../../core/sizes";
import { parsePublicKey } from "../../core/ssh-keys";
import { awkwardText } from "../support/awkward";

const KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIAEUntXT0qM0TEykW3zcKsNnTMTSHTDkTlXyEFUIJUX example";

describe("sizes", () => {
  it("read every spelling of a unit as a power of two", () => {
    for (const size of ["2G", "2GB", "2Gi", "2GiB", "2 GiB", "2g", "2048M", " 2048 MiB "])
      assert.equal(parseSizeMiB(size), 2048);
    assert.equal(parseSizeMiB("1.5T"), 1.5 * 2 ** 20);
  });

  it("need a unit", () => assert.throws(() => parseSizeMiB(2048), /needs a unit.*2048MiB or 2048GiB/));

  it("read back what they print", () =>
    fc.assert(fc.property(fc.integer({ min: 1, max: 2 ** 30 }), (mib) => parseSizeMiB(formatMiB(mib)) === mib)));
});

describe("addresses", () => {
  it("refuse forms that other programs read differently", () => {
    for (const text of ["192.0.2.010/24", "192.0.2/24", "0xc0.0.2.1/24", "192.0.2.1/33", "192.0.2.1"]) {
      assert.throws(() => parseCidr(text), InvalidValue, text);
    }
    assert.throws(() => parseSubnet("10.1.2.3/16"), /Write 10\.1\.0\.0\/16/);
  });

  it("count across byte boundaries, in both families", () => {
    assert.deepEqual(
      [offsetAddress("192.0.2.255", 2), offsetAddress("2001:db8::ffff", 1)],
      ["192.0.3.1", "2001:db8::1:0"],
    );
    assert.equal(contains("192.0.2.0/24", "2001:db8::1"), false);
  });

  it("leave out link-local and loopback ones", () => {
    assert.deepEqual(["169.254.3.4", "fe80::1", "127.0.0.1", "192.0.2.5"].filter(isRoutable), ["192.0.2.5"]);
  });

  it("take a MAC in upper case or with dashes, but no multicast one", () => {
    assert.equal(parseMac("52-54-00-AB-CD-EF"), "52:54:00:ab:cd:ef");
    assert.throws(() => parseMac("01:00:5e:00:00:01"), /multicast/);
  });
});

describe("derived names", () => {
  const owner = { project: "keelson", stack: "kvm-k0s" };

  it("never change, because hosts store them", () => {
    assert.deepEqual(
      [
        stableMac("kvm", owner, "controller", "lan"),
        stablePort(owner, "controller", 22),
        machineUuid("0123456789ab", "web"),
      ],
      ["52:ba:5f:b6:9e:94", 28394, "70a6327b-9f54-8ad8-81fd-64dddbc5a412"],
    );
  });

  it("keep MACs inside the range that ESXi allows", () =>
    fc.assert(
      fc.property(fc.string(), (name) => /^00:50:56:[0-3]\w(:\w\w){2}$/.test(stableMac("esxi", owner, name, "lan"))),
    ));

  it("suggest a hostname that is accepted", () =>
    fc.assert(
      fc.property(fc.string({ maxLength: 90 }), (name) => {
        try {
          parseHostname(name);
        } catch (error: any) {
          parseHostname(/such as (.*)\.$/.exec(error.fix)![1]!);
        }
      }),
    ));
});

describe("connections", () => {
  it("take the SSH part out of a libvirt URI", () => {
    assert.deepEqual(
      JSON.parse(JSON.stringify(parseLibvirtUri("qemu+ssh://o%40ps@[2001:db8::2]:2200/session?keyfile=/k"))),
      {
        scope: "session",
        local: "qemu:///session",
        ssh: { host: "2001:db8::2", port: 2200, user: "o@ps", privateKeyFile: "/k" },
      },
    );
    assert.equal(parseSshDestination("ops@Rack_1").host, "Rack_1");
  });

  it("refuse a URI that would skip the host key, or holds a password", () => {
    assert.throws(() => parseLibvirtUri("qemu+ssh://rack/system?no_verify=1"), /always verified/);
    assert.throws(() => parseLibvirtUri("qemu+ssh://ops:pw@rack/system"), /holds a password/);
    assert.throws(() => parseLibvirtUri("qemu+tcp://rack/system"), /not a libvirt URI/);
  });
});

describe("public keys", () => {
  it("lose a pasted newline, and are refused when cut short or private", () => {
    assert.equal(parsePublicKey(`${KEY}\r\n`), KEY);
    assert.throws(() => parsePublicKey(KEY.replace("JUX", "")), /not a whole/);
    assert.throws(() => parsePublicKey("-----BEGIN OPENSSH PRIVATE KEY-----\nabc"), /a private key where/);
  });
});

describe("checksum lists", () => {
  const [a, b] = ["a".repeat(64), "B".repeat(128)];

  it("are read in GNU and BSD form, by the whole name", () => {
    const list = `# comment\r\n${"c".repeat(64)}  old-disk.img\r\n${a} *disk.img\r\nSHA512 (other.img) = ${b}\n`;
    assert.deepEqual(
      ["disk.img", "other.img", "isk.img"].map((name) => digestFromChecksums(list, name)),
      [`sha256:${a}`, `sha512:${b.toLowerCase()}`, undefined],
    );
  });
});

describe("owner marks", () => {
  const mark = { project: "keelson", stack: "dev", name: "web", deployment: "0123456789ab", nonce: "ff" };

  it("keep their stored form", () => {
    const stored =
      '{"deployment":"0123456789ab","keelson":1,"name":"web","nonce":"ff","project":"keelson","stack":"dev"}';
    assert.deepEqual([formatMark(mark), parseMark(stored)], [stored, mark]);
  });

  it("are never found in other text, and a newer format is refused", () => {
    fc.assert(fc.property(fc.oneof(fc.json(), fc.string()), (text) => parseMark(text) === undefined));
    assert.throws(() => parseMark('{"keelson":2}'), /newer Keelson/);
  });
});

describe("every parser of users' values", () => {
  it("either answers or says what is wrong, whatever it is given", () => {
    const starts = fc.constantFrom("", "qemu+ssh://", "qemu+ssh://%", "ops@", "%zz@", "192.0.2.", "ssh-rsa AAAA", "1");
    const parsers = [
      parseSizeMiB,
      parseCidr,
      parseSubnet,
      parseMac,
      parseLibvirtUri,
      parseSshDestination,
      parsePublicKey,
    ];
    const text = fc.tuple(starts, fc.oneof(awkwardText, fc.string()), fc.constantFrom("", "@h/system", "/24", "G"));
    const property = fc.property(text, fc.constantFrom<(text: string) => unknown>(...parsers), (parts, parse) => {
      try {
        parse(parts.join(""));
      } catch (error) {
        if (!(error instanceof InvalidValue)) throw error;
      }
    });
    fc.assert(property, { numRuns: 5000 });
  });
});

describe("a command line", () => {
  it("brings any arguments through a real shell unchanged", () => {
    const words = fc.sample(awkwardText, 1000);
    const echoed = execFileSync("sh", ["-c", shellCommand(["printf", "%s\\0", ...words])], { encoding: "utf8" });
    assert.deepEqual(echoed.split("\0").slice(0, -1), words);
  });
});
