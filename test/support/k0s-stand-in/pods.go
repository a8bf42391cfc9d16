package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// While this file exists, the machine cannot pull the image of the system pod whose k8s-app label it holds.
const missingImageFile = "/etc/k0s-stand-in.no-image"

var networkPlugins = map[string]string{"kuberouter": "kube-router", "calico": "calico-node"}

// systemPods are those that k0s deploys in kube-system: its DaemonSets' on every node, and CoreDNS on the first.
func (s *state) systemPods() (pods []object) {
	for index, name := range slices.Sorted(maps.Keys(s.Nodes)) {
		_, broken := s.Nodes[name].probe()
		apps := []string{"kube-proxy", "konnectivity-agent", networkPlugins[s.Network.Provider]}
		if index == 0 {
			apps = append(apps, "kube-dns")
		}
		for _, app := range keep(apps, func(app string) bool { return app != "" }) {
			pods = append(pods, systemPod(app, name, app != broken))
		}
	}
	return pods
}

func systemPod(app, nodeName string, pulled bool) object {
	image := "quay.io/k0sproject/" + app
	owner := object{"kind": "DaemonSet", "name": app, "controller": true}
	if app == "kube-dns" {
		owner["kind"], owner["name"] = "ReplicaSet", "coredns-5d8f"
	}
	phase, ready, containerState := "Running", "True", object{"running": object{}}
	if !pulled {
		phase, ready = "Pending", "False"
		containerState = object{"waiting": object{"reason": "ImagePullBackOff", "message": fmt.Sprintf("Back-off pulling image %q", image)}}
	}
	return object{
		"metadata": object{
			"name": fmt.Sprintf("%s-%s", owner["name"], nodeName), "namespace": "kube-system",
			"labels": object{"k8s-app": app, "pod-template-hash": "5d8f"}, "ownerReferences": []object{owner},
		},
		"spec": object{"nodeName": nodeName, "hostNetwork": app != "kube-dns" && app != "konnectivity-agent"},
		"status": object{
			"phase": phase, "conditions": []object{{"type": "Ready", "status": ready}},
			"containerStatuses": []object{{"name": app, "image": image, "ready": pulled, "state": containerState}},
		},
	}
}

// matchesFields applies a field selector, such as spec.nodeName=w1,status.phase!=Failed.
func matchesFields(item object, selector string) bool {
	for _, term := range strings.FieldsFunc(selector, func(r rune) bool { return r == ',' }) {
		path, wanted, _ := strings.Cut(term, "=")
		path, negated := strings.CutSuffix(path, "!")
		var value any = item
		for _, key := range strings.Split(path, ".") {
			parent, _ := value.(object)
			value = parent[key]
		}
		if (value == wanted) == negated {
			return false
		}
	}
	return true
}
