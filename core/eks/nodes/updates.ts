import { InvalidValue } from "../../errors";

/** Reads a number of nodes, or a percentage such as `25%`. EKS takes 1 to 100 of either. */
export function parseMaxUnavailable(value: number | string): number | string {
  const [, digits, percent] = /^(\d{1,3}) ?(%)?$/.exec(String(value).trim()) ?? [];
  const amount = Number(digits);
  if (amount >= 1 && amount <= 100) return percent ? `${amount}%` : amount;
  throw new InvalidValue("not a pace that EKS takes", "Write 1 to 100 nodes, or a percentage such as 25%.");
}

export function updateConfig(maxUnavailable: number | string = "33%"): {
  maxUnavailable?: number;
  maxUnavailablePercentage?: number;
} {
  const pace = parseMaxUnavailable(maxUnavailable);
  return typeof pace === "number" ? { maxUnavailable: pace } : { maxUnavailablePercentage: parseInt(pace) };
}
