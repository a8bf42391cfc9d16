package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const (
	kubeletConfigFile = dataDir + "/kubelet.conf"
	// The API servers that node-local load balancing knows of.
	profileFile = dataDir + "/worker-profile.yaml"
)

func runWorker(a arguments) error {
	if !exists(kubeletConfigFile) {
		if err := bootstrapKubelet(a.flags["token-file"]); err != nil {
			return fmt.Errorf("failed to bootstrap kubelet client configuration: %w", err)
		}
	}
	kubelet, err := loadKubeconfig(kubeletConfigFile)
	if err != nil {
		return err
	}
	route := must(net.Dial("udp", must(url.Parse(kubelet.server)).Host))
	go runKubelet(nodeOf(a, route.LocalAddr().(*net.UDPAddr).IP.String()), kubelet, true)
	serveStatus(status{Role: "worker", Workloads: true})
	return nil
}

func bootstrapKubelet(tokenFile string) error {
	if tokenFile == "" {
		return errors.New("neither regular nor bootstrap kubeconfig files exist and no join token given")
	}
	bootstrap, err := readToken(tokenFile, "kubelet-bootstrap")
	if err != nil {
		return err
	}
	kubelet := credentials{server: bootstrap.server, ca: bootstrap.ca, user: "default-auth"}
	if err := retry(func() error { return bootstrap.request("POST", "/stand-in/bootstrap", nil, &kubelet.client) }); err != nil {
		return err
	}
	writeFile(kubeletConfigFile, kubelet.kubeconfig(), 0o600)
	return nil
}

func nodeOf(a arguments, address string) node {
	own := node{Name: hostname(), Address: address, Version: version(), Labels: map[string]string{}}
	for _, word := range strings.Fields(a.flags["kubelet-extra-args"]) {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "--node-ip":
			addresses := strings.Split(value, ",")
			own.Address, own.OtherAddresses = addresses[0], addresses[1:]
		case "--hostname-override":
			own.Name = value
		}
	}
	own.Labels["kubernetes.io/hostname"] = own.Name
	for _, word := range strings.Fields(strings.ReplaceAll(a.flags["labels"], ",", " ")) {
		key, value, _ := strings.Cut(word, "=")
		own.Labels[key] = value
	}
	for _, word := range strings.Fields(strings.ReplaceAll(a.flags["taints"], ",", " ")) {
		own.Taints = append(own.Taints, parseTaint(word))
	}
	return own
}

// askAnyServer tries the server of the kubeconfig, and then those that load balancing knows of.
func askAnyServer(kubelet credentials, op operation) (state, error) {
	current, err := kubelet.call(op)
	var known []member
	if text, unread := os.ReadFile(profileFile); unread == nil {
		_ = json.Unmarshal(text, &known)
	}
	for index := 0; err != nil && index < len(known); index++ {
		current, err = kubelet.at("https://" + net.JoinHostPort(known[index].Address, "6443")).call(op)
	}
	return current, err
}

// k0s writes containerd's settings unless the user has taken the file over, and `k0s reset` leaves them.
func configureContainerd() {
	const path, header = "/etc/k0s/containerd.toml", "# k0s_managed=true\n"
	if !exists(path) {
		writeFile(path, []byte(header+"version = 2\n"), 0o644)
		_ = os.MkdirAll("/etc/k0s/containerd.d", 0o755)
	}
}

// runKubelet registers the node, and then answers the API server's question of whether it is ready.
// Whether it balances over all controllers is settled at its start, as in k0s.
func runKubelet(own node, kubelet credentials, mayBalance bool) {
	configureContainerd()
	current, err := askAnyServer(kubelet, operation{Verb: "register", Node: own})
	for ; err != nil; current, err = askAnyServer(kubelet, operation{Verb: "register", Node: own}) {
		fmt.Fprintln(os.Stderr, "Unable to register node with API server:", err)
		time.Sleep(time.Second)
	}
	balanced := mayBalance && current.Network.NodeLocalLoadBalancing.Enabled
	remember := func(seen state) {
		if balanced {
			writeFile(profileFile, must(json.Marshal(seen.Members)), 0o600)
		}
	}
	_ = os.Remove(profileFile)
	remember(current)
	go func() {
		for range time.Tick(2 * time.Second) {
			if !balanced {
				return
			}
			if seen, err := askAnyServer(kubelet, operation{Verb: "read"}); err == nil {
				remember(seen)
			}
		}
	}()
	_ = http.ListenAndServe(":10250", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := askAnyServer(kubelet, operation{Verb: "read"}); err != nil || exists(faultFile) || r.URL.Path != "/"+own.Name {
			w.WriteHeader(503)
		}
		broken, _ := os.ReadFile(missingImageFile)
		_, _ = w.Write(broken)
	}))
}
