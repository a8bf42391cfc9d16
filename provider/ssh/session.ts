import { type Duplex, Readable, type Writable } from "node:stream";
import pLimit from "p-limit";
import { CommandError, ConnectionError, type RunOptions, type RunResult, type Shell } from "./shell";

const DEFAULT_TIMEOUT_SECONDS = 120;
/** OpenSSH and ESXi allow ten sessions on a connection, and a closed one takes a moment to be freed. */
const MAX_SESSIONS = 8;

/** One running command. */
export interface Session {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** The exit code, once all output has arrived. */
  readonly exit: Promise<number>;
  kill(): void;
}

/** What SSH and local shells share: the session limit, deadlines, cancellation and collecting output. */
export abstract class BaseShell implements Shell {
  private readonly sessions = pLimit(MAX_SESSIONS);
  /** Each settles when its command ends. */
  protected readonly running = new Set<Promise<RunResult>>();

  constructor(
    readonly label: string,
    protected readonly signal: AbortSignal,
  ) {}

  protected abstract start(argv: readonly string[]): Promise<Session>;
  abstract dial(host: string, port: number): Promise<Duplex>;
  abstract disconnect(): void;

  run(argv: readonly string[], options: RunOptions = {}): Promise<RunResult> {
    // A file can fail to open while its command waits to start. `collect` then finds the error.
    for (const stream of streamsIn(options)) stream.on("error", () => undefined);
    return this.sessions(async () => {
      this.signal.throwIfAborted();
      const result = this.collect(await this.start(argv), options);
      this.running.add(result);
      return result.finally(() => this.running.delete(result));
    });
  }

  async output(argv: readonly string[], options?: RunOptions): Promise<string> {
    const result = await this.run(argv, options);
    if (result.code !== 0) throw new CommandError(argv[0] ?? "the command", result);
    return result.stdout;
  }

  private async collect(session: Session, options: RunOptions): Promise<RunResult> {
    const { stdin = "", timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = options;
    let fail: (error: unknown) => void = () => undefined;
    const failure = new Promise<never>((_resolve, reject) => (fail = reject));
    const cancel = (): void => fail(this.signal.reason);
    const silence = setTimeout(
      () => fail(new ConnectionError("timeout", `timed out: ${this.label} gave no answer for ${timeoutSeconds} s`)),
      timeoutSeconds * 1000,
    );
    const gather = (stream: Readable, sink?: Writable): Buffer[] => {
      const chunks: Buffer[] = [];
      if (sink) stream.pipe(sink.on("error", fail), { end: false });
      stream.on("data", (chunk: Buffer) => (silence.refresh(), sink ?? chunks.push(chunk)));
      return chunks;
    };
    const [stdout, stderr] = [gather(session.stdout, options.stdout), gather(session.stderr)];

    // A command may exit without reading its input. Its exit code tells what happened.
    session.stdin.on("error", () => undefined);
    if (stdin instanceof Readable) {
      stdin.on("error", fail).pipe(session.stdin);
      stdin.on("data", () => silence.refresh());
    } else session.stdin.end(stdin);

    for (const { errored } of streamsIn(options)) if (errored) fail(errored);
    if (this.signal.aborted) cancel();
    this.signal.addEventListener("abort", cancel);
    try {
      const code = await Promise.race([session.exit, failure]);
      return { code, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() };
    } catch (error) {
      session.kill();
      throw error;
    } finally {
      clearTimeout(silence);
      this.signal.removeEventListener("abort", cancel);
      if (stdin instanceof Readable) stdin.destroy();
    }
  }
}

function streamsIn({ stdin, stdout }: RunOptions): (Readable | Writable)[] {
  return [stdin instanceof Readable ? stdin : [], stdout ?? []].flat();
}
