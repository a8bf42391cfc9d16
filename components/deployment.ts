import { lockFileName } from "../core/paths";
import { recoveryRequest } from "../core/recovery";
import { DEPLOYMENT, type DeploymentInputs, type DeploymentOutputs } from "../core/resources/deployment";
import { type ImageSource, PIN_IMAGE, type PinImageArgs, type PinnedImage } from "../core/resources/image";
import type { KeyPair } from "../core/ssh-keys";
import { Declarations } from "./declarations";
import { declareResource, type InputsOf, invokePlugin, KeelsonProvider } from "./resource";
import * as pulumi from "./sdk";

export interface DeploymentArgs {
  /** Where image and chart pins are kept, relative to the project. @default keelson.<stack>.lock */
  readonly lockFile?: string;
}

/** What every part of a stack shares: its random id, its deploy key and its lock file. A program makes one. */
export class Deployment extends pulumi.ComponentResource {
  /** The provider for work on this computer. */
  readonly provider: pulumi.ProviderResource;
  readonly lockFile: string;
  /** In every owner mark. */
  readonly deploymentId: pulumi.Output<string>;
  readonly deployKey: InputsOf<KeyPair>;
  readonly declarations = new Declarations();
  /** Whether `keelson recover` started this run, which must then change nothing on a machine. */
  readonly recovering = recoveryRequest(process.env) !== undefined;

  constructor(name: string, args: DeploymentArgs = {}, options?: pulumi.ComponentResourceOptions) {
    super("keelson:index:Deployment", name, {}, options);
    this.lockFile = args.lockFile ?? lockFileName(pulumi.getStack());
    this.provider = new KeelsonProvider(name, {}, { parent: this });
    const identity = declareResource<DeploymentInputs, DeploymentOutputs>(
      { type: DEPLOYMENT, name, inputs: {}, outputs: ["deploymentId", "publicKey", "privateKey"] },
      { parent: this, provider: this.provider, additionalSecretOutputs: ["privateKey"] },
    );
    this.deploymentId = identity.deploymentId;
    this.deployKey = { publicKey: identity.publicKey, privateKey: identity.privateKey };
    this.registerOutputs();
  }

  /** Calls a function of our plugin on this computer, in preview too. Programs download nothing themselves. */
  invoke<Args extends object, Result>(token: string, args: Args, provider = this.provider): Promise<Result> {
    return invokePlugin(token, args, provider);
  }

  /** The contents that a source stands for: from the lock file, which gains the pin if it has none. */
  pinImage(source: ImageSource): pulumi.Output<PinnedImage> {
    const pin = this.invoke<PinImageArgs, { digest: string }>(PIN_IMAGE, { source, lockFile: this.lockFile });
    return pulumi.output(pin).apply(({ digest }) => ({ source, digest }));
  }
}
