import { networkInterfaces } from "node:os";
import { isAddress } from "../../core/addresses";
import type { Deployer } from "../../core/eks/preflight";
import { messageOf } from "../../core/errors";
import type { LocateDeployerArgs } from "../../core/resources/eks";
import { fetchText } from "../http";

const DEFAULT_ADDRESS_URL = "https://checkip.amazonaws.com/";

/** This computer's addresses. The public one is asked for through the same proxy, if any, as Kubernetes clients use. */
export async function locateDeployer({ publicAddress }: LocateDeployerArgs): Promise<Deployer> {
  const localAddresses = Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ family, internal }) => family === "IPv4" && !internal)
    .map(({ address }) => address);
  if (!publicAddress) return { localAddresses };
  try {
    const answer = (await fetchText(process.env.KEELSON_ADDRESS_URL || DEFAULT_ADDRESS_URL)).trim();
    if (isAddress(answer)) return { localAddresses, publicAddress: answer };
    return { localAddresses, failure: "the service answered with something other than an address" };
  } catch (error) {
    return { localAddresses, failure: messageOf(error) };
  }
}
