import assert from "node:assert/strict";
import { architectureOf, binaryDigests, binaryUrl, K0S_RELEASES } from "../../../core/k0s/release";
import { parseK0sVersion, upgradeRefusal } from "../../../core/k0s/versions";

describe("k0s versions", () => {
  it("are read with or without their v", () => {
    assert.equal(parseK0sVersion(" 1.36.3+k0s.2"), "v1.36.3+k0s.2");
    assert.equal(parseK0sVersion("v1.37.0-rc.1+k0s.0"), "v1.37.0-rc.1+k0s.0");
  });

  it("must be whole tags", () => {
    assert.throws(() => parseK0sVersion("1.36.3"), /v1\.36\.3\+k0s\.0/);
    for (const text of ["latest", "1.36", "v1.36.3+k0s.2/../x"])
      assert.throws(() => parseK0sVersion(text), /not the tag/);
  });

  for (const [from, to, refusal] of [
    ["v1.35.9+k0s.0", "v1.35.10+k0s.0", undefined],
    ["v1.35.9+k0s.1", "v1.36.0+k0s.0", undefined],
    ["v1.36.0-rc.1+k0s.0", "v1.36.0+k0s.0", undefined],
    ["", "v1.36.0+k0s.0", undefined],
    ["v1.36.3+k0s.2", "v1.36.3+k0s.1", /downgraded/],
    ["v1.36.0+k0s.0", "v1.36.0-rc.1+k0s.0", /downgraded/],
    ["v1.36.0+k0s.0", "v1.9.0+k0s.0", /downgraded/],
    ["v1.34.3+k0s.0", "v1.36.0+k0s.0", /Upgrade to v1\.35 first/],
  ] as const) {
    it(`${refusal ? "refuse" : "allow"} going from ${from || "nothing"} to ${to}`, () => {
      if (refusal) assert.match(upgradeRefusal(from, to)!, refusal);
      else assert.equal(upgradeRefusal(from, to), undefined);
    });
  }
});

describe("a k0s release", () => {
  const version = "v1.36.3+k0s.2";

  it("has its binaries' digests among those of other files", () => {
    const names = [
      `k0s-airgap-bundle-${version}-amd64`,
      `k0s-${version}-amd64.exe`,
      `k0s-${version}-amd64`,
      `k0s-${version}-arm64`,
    ];
    const checksums = names.map((name, index) => `${String(index).repeat(64)} *${name}\r\n`).join("");
    assert.deepEqual(binaryDigests(checksums, version), {
      amd64: `sha256:${"2".repeat(64)}`,
      arm64: `sha256:${"3".repeat(64)}`,
    });
  });

  it("is found under its tag", () => {
    assert.equal(
      binaryUrl(K0S_RELEASES, version, architectureOf("aarch64")),
      "https://github.com/k0sproject/k0s/releases/download/v1.36.3%2Bk0s.2/k0s-v1.36.3%2Bk0s.2-arm64",
    );
  });
});
