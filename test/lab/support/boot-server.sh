#!/bin/sh -e
# boot-server.sh ROOT FOLDER CGROUP NSPAWN-OPTION...: boots an overlay of ROOT, whose changes go to FOLDER/upper.
# It runs in a mount namespace of its own, so its mounts end with it.
root=$1 folder=$2 cgroup=$3
shift 3

# Two systemds in one cgroup would take each other's services for their own.
for hierarchy in /sys/fs/cgroup /sys/fs/cgroup/systemd /sys/fs/cgroup/unified; do
  [ -e "$hierarchy/cgroup.procs" ] || continue
  mkdir -p "$hierarchy/$cgroup"
  echo $$ >"$hierarchy/$cgroup/cgroup.procs"
done

mkdir -p "$folder/work" "$folder/root" /run/systemd
mount -t overlay overlay -o "lowerdir=$root,upperdir=$folder/upper,workdir=$folder/work" "$folder/root"
mount -t tmpfs tmpfs /run/systemd
export SYSTEMD_NSPAWN_LOCK=0 SYSTEMD_SECCOMP=0
exec systemd-nspawn --boot --register=no --keep-unit --console=pipe --directory="$folder/root" \
  --capability=CAP_NET_ADMIN --resolv-conf=off --timezone=off --link-journal=no "$@"
