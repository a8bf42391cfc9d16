#!/bin/bash
# Runs on a hypervisor, and drops QEMU's translated code whenever a guest restarts itself. Otherwise GRUB can spend
# minutes writing over the pages of the kernel before. QEMU's monitor has no command for that, but a debugger's step does it.
monitor() { virsh --quiet qemu-monitor-command "$1" --hmp "$2"; }

stdbuf -oL virsh event --event reboot --loop | while IFS="'" read -r _ _ _ guest _; do
  monitor "$guest" "gdbserver tcp:127.0.0.1:1234" && exec 3<>/dev/tcp/127.0.0.1/1234 || continue
  printf '$s#73' >&3
  while read -r -t 5 -d '#' reply <&3 && [[ $reply != *'$T05'* ]]; do :; done
  printf '+$D#44' >&3
  while read -r -t 5 -d '#' reply <&3 && [[ $reply != *'$OK' ]]; do :; done
  exec 3>&-
  monitor "$guest" "gdbserver none"
done
