import { createInterface } from "node:readline";

/** List prices in us-east-1, in dollars for an hour. */
const HOURLY = {
  "the control plane": 0.1,
  "two t3.medium nodes and their disks": 0.09,
  "a NAT gateway": 0.045,
  "a network load balancer": 0.023,
  "three public addresses": 0.015,
};

/** States the cost, and says whether the answer is yes. No answer is a no. */
export async function agreesToCost(account: string, region: string) {
  const total = Object.values(HOURLY).reduce((sum, price) => sum + price);
  const lines = [
    `This makes an EKS cluster in the AWS account ${account}, in ${region}, and then destroys it. For each hour, about:`,
    ...Object.entries(HOURLY).map(([what, price]) => `  $${price.toFixed(3)}  ${what}`),
    `That is $${total.toFixed(2)} an hour. A run should take under an hour, and cost under $1 with its traffic and logs.`,
    `What a failed run leaves behind costs up to $${(total * 24).toFixed(0)} a day until you remove it.`,
  ];
  process.stdout.write(`${lines.join("\n")}\nType yes to go on: `);
  for await (const answer of createInterface({ input: process.stdin, terminal: false })) return answer.trim() === "yes";
  return false;
}
