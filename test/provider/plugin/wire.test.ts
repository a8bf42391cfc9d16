import { specialSecretSig, specialSigKey, unknownValue } from "@pulumi/pulumi/runtime";
import { Struct } from "google-protobuf/google/protobuf/struct_pb";
import assert from "node:assert/strict";
import { decode, encode } from "../../../provider/plugin/wire";

const secret = (value: any) => ({ [specialSigKey]: specialSecretSig, value });

describe("the engine's properties", () => {
  const sent = { plain: [1], deep: { list: [secret("a")] }, later: { part: unknownValue }, both: secret(unknownValue) };

  it("arrive as plain values, with a key left out while any part of it is unknown", () => {
    assert.deepEqual(decode(Struct.fromJavaScript(sent)), {
      values: { plain: [1], deep: { list: ["a"] } },
      secret: new Set(["deep", "both"]),
      unknown: new Set(["later", "both"]),
    });
  });

  it("go back secret wherever any part was", () => {
    assert.deepEqual(encode(decode(Struct.fromJavaScript(sent))).toJavaScript(), {
      ...sent,
      deep: secret({ list: ["a"] }),
      later: unknownValue,
    });
  });
});
