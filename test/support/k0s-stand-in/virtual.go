package main

import (
	"net"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// virtualAddress plays keepalived: the first controller that answers holds the address.
type virtualAddress struct {
	cidr, device string
	address      net.IP
}

func virtualAddressOf(settings *config) *virtualAddress {
	balancing := settings.Spec.Network.ControlPlaneLoadBalancing
	if !balancing.Enabled {
		return nil
	}
	instance := balancing.Keepalived.VRRPInstances[0]
	address, _, _ := net.ParseCIDR(instance.VirtualIPs[0])
	return &virtualAddress{instance.VirtualIPs[0], instance.Interface, address}
}

func (v *virtualAddress) follow(st *store) {
	for held := false; ; time.Sleep(time.Second) {
		_, alive, err := st.read()
		mine := err == nil && alive[0] == st.address
		if mine && !held {
			_ = exec.Command("ip", "address", "replace", v.cidr, "dev", v.device).Run()
			v.announce()
		} else if held && !mine {
			v.release()
		}
		held = mine
	}
}

func (v *virtualAddress) release() {
	_ = exec.Command("ip", "address", "del", v.cidr, "dev", v.device).Run()
}

// announce sends a gratuitous ARP request, so that neighbours forget the last holder.
func (v *virtualAddress) announce() {
	const arpBigEndian = 0x0608
	device := must(net.InterfaceByName(v.device))
	socket := must(syscall.Socket(syscall.AF_PACKET, syscall.SOCK_DGRAM, 0))
	defer syscall.Close(socket)
	header := []byte{0, 1, 8, 0, 6, 4, 0, 1}
	packet := slices.Concat(header, []byte(device.HardwareAddr), []byte(v.address.To4()), make([]byte, 6), []byte(v.address.To4()))
	everyone := [8]byte{255, 255, 255, 255, 255, 255}
	_ = syscall.Sendto(socket, packet, 0, &syscall.SockaddrLinklayer{Protocol: arpBigEndian, Ifindex: device.Index, Halen: 6, Addr: everyone})
}
