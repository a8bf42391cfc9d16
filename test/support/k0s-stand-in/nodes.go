package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

type node struct {
	Name, Address, Version string
	OtherAddresses         []string
	Labels                 map[string]string
	Taints                 []taint
	Unschedulable, Drained bool
	Heartbeat              time.Time
}

type taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

func parseTaint(text string) taint {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	return taint{key, value, effect}
}

// probe says whether the kubelet answers and can itself reach an API server, and which system pod it cannot start.
func (n *node) probe() (answers bool, broken string) {
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
	}}
	response, err := client.Get("http://" + net.JoinHostPort(n.Address, "10250") + "/" + n.Name)
	if err != nil {
		return false, ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode == 200, strings.TrimSpace(string(body))
}

func (n *node) ready() bool {
	answers, broken := n.probe()
	return answers && !isNetworkPlugin(broken)
}

func isNetworkPlugin(app string) bool { return app == "kube-router" || app == "calico-node" }

// tunnel is the API server's way to a kubelet, which leads through konnectivity's agent.
func (n *node) tunnel() error {
	if answers, broken := n.probe(); !answers || broken == "konnectivity-agent" {
		return &apiError{503, "error trying to reach service: No agent available"}
	}
	return nil
}

func (n *node) manifest() object {
	condition := object{"type": "Ready", "status": "True", "lastHeartbeatTime": n.Heartbeat.UTC().Format(time.RFC3339)}
	if answers, broken := n.probe(); !answers {
		condition["status"], condition["message"] = "Unknown", "Kubelet stopped posting node status."
	} else if isNetworkPlugin(broken) {
		condition["status"], condition["message"] = "False", "container runtime network not ready: cni plugin not initialized"
	}
	var addresses []object
	for _, address := range append([]string{n.Address}, n.OtherAddresses...) {
		addresses = append(addresses, object{"type": "InternalIP", "address": address})
	}
	release, _, _ := strings.Cut(n.Version, "+")
	return object{
		"apiVersion": "v1", "kind": "Node",
		"metadata": object{"name": n.Name, "labels": n.Labels},
		"spec":     object{"unschedulable": n.Unschedulable, "taints": append([]taint{}, n.Taints...)},
		"status": object{
			"conditions": []object{condition},
			"addresses":  addresses,
			"nodeInfo":   object{"kubeletVersion": release + "+k0s"},
		},
	}
}

// register is a kubelet's start. Its labels and taints count only when the node is new.
func (s *state) register(started node) {
	started.Heartbeat = time.Now()
	for _, controller := range s.Members {
		if s.memberAt(started.Address) < 0 && controller.Version != "" && compareVersions(started.Version, controller.Version) > 0 {
			violation("worker %s runs %s, newer than controller %s", started.Name, started.Version, controller.Name)
		}
	}
	known := s.Nodes[started.Name]
	if known == nil {
		s.Nodes[started.Name] = &started
		record("register", started.Name)
		return
	}
	if compareVersions(started.Version, known.Version) > 0 && !known.Drained && s.hasRoomBeside(known) {
		violation("%s was upgraded without a drain", started.Name)
	}
	if next := known.Heartbeat.Add(time.Second); started.Heartbeat.Before(next) {
		started.Heartbeat = next // A real kubelet takes longer than a second to restart.
	}
	known.Address, known.Version, known.Heartbeat = started.Address, started.Version, started.Heartbeat
	known.OtherAddresses = started.OtherAddresses
}

func (s *state) hasRoomBeside(leaving *node) bool {
	for _, other := range s.Nodes {
		if other != leaving && !other.Unschedulable && other.ready() {
			return true
		}
	}
	return false
}

var errBudget = errors.New("Cannot evict pod as it would violate the pod's disruption budget.")

// Every node counts as running a pod under each budget, so one that allows no disruption blocks all drains.
func (s *state) budgetBlocks() bool {
	for path, body := range s.Objects {
		var budget struct{ Spec struct{ MaxUnavailable *int } }
		if strings.Contains(path, "/poddisruptionbudgets/") && json.Unmarshal(body, &budget) == nil &&
			budget.Spec.MaxUnavailable != nil && *budget.Spec.MaxUnavailable == 0 {
			return true
		}
	}
	return false
}

func (s *state) changeNode(op operation) error {
	n := s.Nodes[op.Name]
	if n == nil {
		return notFound("nodes", op.Name)
	}
	switch op.Verb {
	case "cordon":
		n.Unschedulable = true
	case "uncordon":
		n.Unschedulable, n.Drained = false, false
	case "drain":
		if s.budgetBlocks() {
			return errBudget
		}
		n.Drained = true
	case "delete-node":
		if !n.Drained && n.ready() {
			violation("node %s was deleted without a drain", n.Name)
		}
		delete(s.Nodes, op.Name)
	case "label":
		for _, word := range op.Words {
			if key, value, set := strings.Cut(word, "="); set {
				n.Labels[key] = value
			} else {
				delete(n.Labels, strings.TrimSuffix(word, "-"))
			}
		}
	case "taint":
		if err := n.changeTaints(op.Words); err != nil {
			return err
		}
	default:
		return fmt.Errorf("unknown operation %q", op.Verb)
	}
	record(op.Verb, n.Name)
	return nil
}

func (n *node) changeTaints(words []string) error {
	for _, word := range words {
		text, remove := strings.CutSuffix(word, "-")
		given := parseTaint(text)
		same := func(t taint) bool { return t.Key == given.Key && t.Effect == given.Effect }
		if remove && !slices.ContainsFunc(n.Taints, same) {
			return fmt.Errorf("taint %q not found", text)
		}
		if n.Taints = slices.DeleteFunc(n.Taints, same); !remove {
			n.Taints = append(n.Taints, given)
		}
	}
	return nil
}
