#!/bin/sh
# janitor.sh FOLDER: waits for its standard input to close, then removes what the lab run with that folder made.
# The run's name is the folder's. It marks the run's processes and starts the names of its namespaces and cgroups.
folder=$1
run=$(basename "$folder")
case $run in keelson-??????) ;; *) echo "$folder is not a lab run's folder" >&2 && exit 2 ;; esac
cat >/dev/null

namespaces=$(ls /run/netns 2>/dev/null | grep "^$run-")
processes() {
  grep -lzx "KEELSON_LAB_RUN=$run" /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3
  for namespace in $namespaces; do ip netns pids "$namespace"; done
}
for _ in $(seq 100); do
  pids=$(processes)
  [ -n "$pids" ] || break
  kill -KILL $pids 2>/dev/null
  sleep 0.1
done

for namespace in $namespaces; do ip netns delete "$namespace"; done
grep -s "/$run-" "$folder/cgroups" | while read -r cgroup; do
  for _ in $(seq 50); do
    [ -d "$cgroup" ] || break
    find "$cgroup" -depth -type d -delete 2>/dev/null || sleep 0.1
  done
done
if [ -n "$KEELSON_LAB_KEEP" ]; then echo "Kept $folder" >&2; else rm -rf --one-file-system "$folder"; fi
