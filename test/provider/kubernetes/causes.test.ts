import assert from "node:assert/strict";
import { formatCause, jobCause, podCause } from "../../../core/kubernetes/causes";
import { redact } from "../../../provider/kubernetes/redact";
import { selects } from "../../../core/kubernetes/selectors";
import { describeCause, summarizeCause } from "../../../provider/kubernetes/describe-cause";

const container = (state: object, more = {}) => ({ name: "app", image: "app:1", ready: false, state, ...more });
const pod = (status: object, metadata = {}): any => ({
  metadata: { name: "p", namespace: "n", ...metadata },
  spec: { nodeName: "w", containers: [{ name: "app" }] },
  status,
});
const waiting = (reason: string, message?: string) => ({ waiting: { reason, message } });
const ended = (exitCode: number, reason = "Error", message?: string) => ({ terminated: { exitCode, reason, message } });
const READY = { conditions: [{ type: "Ready", status: "True" }] };

describe("why a pod is not ready", () => {
  const cases: [string, object, string, failing: boolean][] = [
    [
      "an init container that fails, not the container that waits for it",
      {
        initContainerStatuses: [container(ended(2), { name: "setup" })],
        containerStatuses: [container(waiting("PodInitializing"))],
      },
      "crashed: container setup exited with code 2",
      true,
    ],
    [
      "a lack of memory",
      { containerStatuses: [container(waiting("CrashLoopBackOff"), { lastState: ended(137, "OOMKilled") })] },
      "crashed: container app exited with code 137 (OOMKilled)",
      true,
    ],
    [
      "a server that keeps ending without an error",
      { containerStatuses: [container(waiting("CrashLoopBackOff"), { lastState: ended(0, "Completed") })] },
      "crashed: container app exited with code 0 (Completed)",
      true,
    ],
    [
      "a Secret that is missing",
      { containerStatuses: [container(waiting("CreateContainerConfigError", 'secret "db" not found'))] },
      'cannot start container app: secret "db" not found',
      true,
    ],
    [
      "an eviction",
      { phase: "Failed", message: "The node was low on memory." },
      "failed: The node was low on memory.",
      true,
    ],
    [
      "a probe that has yet to pass",
      { containerStatuses: [container({ running: {} })] },
      "runs, but is not ready",
      false,
    ],
    [
      "a pull that is under way",
      { containerStatuses: [container(waiting("ContainerCreating"))] },
      "has not started",
      false,
    ],
  ];
  for (const [what, status, text, failing] of cases) {
    it(`names ${what}`, () => {
      const cause = podCause(pod(status))!;
      assert.deepEqual([formatCause(cause), Boolean(cause.failing)], [`pod n/p ${text}`, failing]);
    });
  }

  it("is nothing for a pod that is ready or done, or for the failed tries of a Job that then succeeded", () => {
    assert.deepEqual([podCause(pod(READY)), podCause(pod({ phase: "Succeeded" }))], [undefined, undefined]);
    const complete: any = { status: { conditions: [{ type: "Complete", status: "True" }] } };
    assert.equal(jobCause(complete, [pod({ containerStatuses: [container(ended(1))] })]), undefined);
  });

  it("names a Job that still runs, and one that failed and has no pod left", () => {
    assert.equal(formatCause(jobCause({}, [pod(READY)])!), "pod n/p has not finished");
    const conditions = [{ type: "Failed", status: "True", message: "Job was active too long" }];
    const failed: any = { metadata: { name: "j", namespace: "n" }, status: { conditions } };
    assert.equal(formatCause(jobCause(failed, [])!), "Job n/j failed: Job was active too long");
  });

  it("shows neither a log nor a container's last words when the secrets to mask cannot be read", async () => {
    const cause = podCause(pod({ containerStatuses: [container(ended(1, "Error", "bad key\nMARKER"))] }))!;
    const text = async (path: string) =>
      path.includes("/secrets") ? Promise.reject(new Error("forbidden")) : "MARKER";
    assert.match(await describeCause({ text }, cause), /exited with code 1\n {2}Its log is left out[^]*read\.$/);
    assert.doesNotMatch(summarizeCause(cause), /MARKER/);
  });
});

describe("text from a cluster", () => {
  it("loses a known secret in every usual encoding, and each line of one that has several", () => {
    const secret = 'p@ss "word"/1';
    const forms = [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(secret),
      btoa(secret),
      "second line",
    ];
    assert.equal(redact(forms.join("|"), [secret, "first line\nsecond line\n"]), forms.map(() => "[secret]").join("|"));
  });

  it("loses a short secret only as a whole word", () => {
    assert.equal(
      redact("pin 1234, port 61234, a.c abc", ["1234", "a.c", ""]),
      "pin [secret], port 61234, [secret] abc",
    );
  });

  it("loses what looks like a credential, and keeps what only speaks of one", () => {
    assert.equal(
      redact(
        'postgres://app:hunter2@db Bearer abcdefgh1 DB_PASSWORD=x {"token": "y z"} eyJa.b.c secret "db" not found',
        [],
      ),
      'postgres://app:[secret]@db Bearer [secret] DB_PASSWORD=[secret] {"token": [secret]} [secret] secret "db" not found',
    );
  });

  it("gives a terminal no orders, and hides no secret behind them", () => {
    assert.equal(redact("\x1b[31mhun\x1b[0mter\x0022\r", ["hunter22"]), "[secret]");
  });
});

describe("a label selector", () => {
  it("follows Kubernetes' four operators", () => {
    const takes = (operator: string, key: string, values?: string[]) =>
      selects({ matchExpressions: [{ key, operator, values }] }, pod({}, { labels: { app: "db" } }));
    const hold = [
      takes("In", "app", ["db"]),
      takes("NotIn", "tier", ["db"]),
      takes("Exists", "app"),
      takes("DoesNotExist", "tier"),
    ];
    const fail = [
      takes("In", "app", ["web"]),
      takes("NotIn", "app", ["db"]),
      takes("Exists", "tier"),
      takes("DoesNotExist", "app"),
    ];
    assert.deepEqual([hold, fail], [Array(4).fill(true), Array(4).fill(false)]);
    assert.deepEqual([selects({}, pod({})), selects(undefined, pod({}))], [true, false]);
  });
});
