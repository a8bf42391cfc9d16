import type { ResourceTransform } from "@pulumi/pulumi";
import { Callback } from "@pulumi/pulumi/proto/callback_pb";

/** Stands in for the SDK's callback server, which only an engine can call. It keeps each transform, and runs none. */
export class Transforms {
  private readonly registered: ResourceTransform[] = [];

  async registerTransform(transform: ResourceTransform): Promise<Callback> {
    return new Callback().setToken(String(this.registered.push(transform) - 1));
  }

  async awaitStackRegistrations(): Promise<void> {}

  shutdown(): void {}

  of(callbacks: readonly Callback[]): ResourceTransform[] {
    return callbacks.flatMap((callback) => this.registered[Number(callback.getToken())] ?? []);
  }
}
