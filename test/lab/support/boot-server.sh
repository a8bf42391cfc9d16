#!/bin/sh -e
# boot-server.sh ROOT FOLDER CGROUP NSPAWN-OPTION...: boots an overlay of ROOT, whose changes go to FOLDER/upper.
# It runs in a mount namespace of its own, so its mounts end with it.
root=$1 folder=$2 cgroup=$3
shift 3

# Two systemds or kubelets in one cgroup would take each other's work for their own. Each server's cgroups lie beneath
# the caller's, whose limits therefore still hold. The janitor reads their list.
own=$(cat /proc/self/cgroup)
while IFS=: read -r _ controllers path; do
  hierarchy=/sys/fs/cgroup/${controllers#name=}
  [ -e "$hierarchy/cgroup.procs" ] || hierarchy=$hierarchy/unified
  [ -e "$hierarchy/cgroup.procs" ] || continue
  echo "$hierarchy$path/$cgroup" >>"$folder/../cgroups"
  mkdir -p "$hierarchy$path/$cgroup"
  if [ "$controllers" = cpuset ]; then
    for file in cpuset.cpus cpuset.mems; do cat "$hierarchy$path/$file" >"$hierarchy$path/$cgroup/$file"; done
  fi
  echo $$ >"$hierarchy$path/$cgroup/cgroup.procs"
done <<END
$own
END

mkdir -p "$folder/work" "$folder/root" /run/systemd
mount -t overlay overlay -o "lowerdir=$root,upperdir=$folder/upper,workdir=$folder/work" "$folder/root"
mount -t tmpfs tmpfs /run/systemd
export SYSTEMD_NSPAWN_LOCK=0 SYSTEMD_SECCOMP=0
exec systemd-nspawn --boot --register=no --keep-unit --console=pipe --directory="$folder/root" \
  --capability=CAP_NET_ADMIN --resolv-conf=off --timezone=off --link-journal=no "$@"
