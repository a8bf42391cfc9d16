import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { LARGEST_STATE_BYTES, readStateFile } from "../../../cli/import/state-file";
import { temporaryFolder } from "../../support/folders";
import { terraformState } from "../../support/import";

describe("a Terraform state file", () => {
  const folder = temporaryFolder();
  const state = terraformState(["libvirt_domain", "web", [{ id: "U", name: "wéb" }]]);
  const read = (content: string | Buffer) => readStateFile(folder.write("terraform.tfstate", content));

  it("reads the same with a byte-order mark, with CRLF, as UTF-16, and by its folder", async () => {
    const plain = await read(state);
    assert.deepEqual(plain[0]?.vm, { name: "wéb", id: "u" });
    const windows = `\uFEFF${state.replaceAll("\n", "\r\n")}`;
    for (const saved of [windows, Buffer.from(windows, "utf16le")]) assert.deepEqual(await read(saved), plain);
    assert.deepEqual(await readStateFile(folder.path), plain);
  });

  const refusals: [string, string | Buffer, RegExp][] = [
    ["cut short", '{"version": 4, "password": hunter2', /not a whole Terraform state/],
    ["empty", "", /not a whole Terraform state/],
    ["not text", Buffer.from([0x50, 0x4b, 0xff, 0xc0]), /not text/],
    ["some other JSON", '{"password": "hunter2"}', /not a Terraform state/],
    ["encrypted", '{"serial": 1, "encrypted_data": "hunter2"}', /encrypted.*tofu show -json/],
    ["a plan", '{"format_version": "1.2", "planned_values": {}}', /a plan/],
    ["a note of the backend", '{"version": 3, "backend": {"config": {"secret_key": "hunter2"}}}', /state pull/],
    ["from the future", '{"version": 5}', /version 5/],
    [
      "of other providers",
      terraformState(["aws_instance", "a", [{ id: "hunter2" }]]),
      /no resource of the libvirt or esxi/,
    ],
    [
      "malformed within",
      '{"version": 4, "resources": [null, 7, {"mode": "managed", "instances": "x"}]}',
      /no resource/,
    ],
  ];
  for (const [what, content, message] of refusals) {
    it(`is refused, and never quoted, if it is ${what}`, async () => {
      const error = await read(content).then(
        () => assert.fail("it was read"),
        (thrown: Error) => thrown,
      );
      assert.match(error.message, message);
      assert.match(error.message, /terraform\.tfstate: /);
      assert.doesNotMatch(String(error.stack), /hunter2|\n\s+at /);
    });
  }

  it("is refused if it is missing, or past the limit", async () => {
    await assert.rejects(readStateFile(`${folder.path}/none`), /cannot be read \(ENOENT\).*terraform state pull/);
    const file = folder.write("huge", state);
    truncateSync(file, 100 * LARGEST_STATE_BYTES);
    await assert.rejects(readStateFile(file), /larger than 64 MiB/);
  });
});
