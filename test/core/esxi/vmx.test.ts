import fc from "fast-check";
import assert from "node:assert/strict";
import { UserError } from "../../../core/errors";
import { Vmx } from "../../../core/esxi/vmx";
import { settings, vmxLines } from "../../support/esxi/state";

const anyText = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: fc.constantFrom(...'"|\n\r#=\\ 27Cé\0') }));

describe("a VMX", () => {
  it("ignores the case of keys, and keeps their spelling and place", () => {
    const vmx = Vmx.parse('memSize = "1"\r\n# note\n\nnumvcpus=2 # two\n').set({ MEMSIZE: "8" });
    assert.equal(vmx.render(), 'memSize = "8"\nnumvcpus = "2"\n');
  });

  it("escapes quotes, pipes and control characters, and passes UTF-8", () => {
    assert.equal(new Vmx().set({ a: 'é"|\n' }).render(), 'a = "é|22|7C|0A"\n');
    assert.equal(Vmx.parse('a = "|C3|A9|7c22"').get("A"), "é|22");
  });

  it("gives the host any text unchanged, and reads any text from it", () => {
    fc.assert(
      fc.property(anyText, (value) => {
        assert.deepEqual(settings(new Vmx().set({ note: value }).render()), { note: value });
        assert.equal(Vmx.parse(vmxLines({ note: value })).get("note"), value);
      }),
    );
  });

  it("refuses a key that would start another line", () => {
    assert.throws(() => new Vmx().set({ 'a = "1"\nb': "2" }), /cannot be a VMX key/);
  });

  it("names a damaged line without showing it", () => {
    assert.throws(() => Vmx.parse('a = "1"\nguestinfo.userdata = "hunter2', "x.vmx"), {
      message: 'x.vmx is damaged: line 2 is not key = "value".',
    });
  });

  it("either refuses noise or reads it to a fixed point", () => {
    fc.assert(
      fc.property(anyText, (noise) => {
        let text;
        try {
          text = Vmx.parse(noise).render();
        } catch (error) {
          return assert.ok(error instanceof UserError);
        }
        assert.equal(Vmx.parse(text).render(), text);
      }),
      { numRuns: 500 },
    );
  });
});
