/** How many of etcd's members must be up for it to work. */
export function quorumOf(members: number): number {
  return Math.floor(members / 2) + 1;
}
