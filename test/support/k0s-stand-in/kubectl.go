package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

var nodeKinds = []string{"node", "nodes"}

// kubectl has the few verbs that managing nodes takes. `get` always prints JSON.
func kubectl(a arguments) error {
	path := adminConfigFile
	if a.has("kubeconfig") {
		path = a.flags["kubeconfig"]
	}
	client, err := loadKubeconfig(path)
	if err != nil {
		return err
	}
	if err = runKubectl(client, a); isNotFound(err) && a.has("ignore-not-found") {
		return nil
	}
	return err
}

func runKubectl(client credentials, a arguments) (err error) {
	words := append(a.words, "", "")
	verb, kind, name := words[0], words[1], words[2]
	onNode := slices.Contains(nodeKinds, kind)
	switch {
	case verb == "get" && onNode && len(a.words) > 3:
		err = printNodes(client, a.words[2:], a.has("ignore-not-found"))
	case verb == "get" && (a.has("raw") || onNode):
		path := a.flags["raw"]
		if onNode {
			path = strings.TrimSuffix("/api/v1/nodes/"+name, "/")
		}
		var text string
		err = client.request("GET", path, nil, &text)
		fmt.Print(text)
	case verb == "cordon" || verb == "uncordon":
		_, err = client.call(operation{Verb: verb, Name: words[1]})
	case verb == "drain":
		err = drain(client, words[1], a)
	case (verb == "label" || verb == "taint") && onNode:
		_, err = client.call(operation{Verb: verb, Name: name, Words: a.words[3:]})
	case verb == "delete" && onNode:
		for _, each := range a.words[2:] {
			if _, failure := client.call(operation{Verb: "delete-node", Name: each}); err == nil || isNotFound(err) {
				err = failure
			}
		}
	case verb == "delete" && strings.HasPrefix(kind, "controlnode"):
		_, err = client.call(operation{Verb: "delete-controlnode", Name: name})
	default:
		err = fmt.Errorf("the stand-in has no kubectl %s", strings.Join(a.words, " "))
	}
	return err
}

// Several names give a List, even where only one is found.
func printNodes(client credentials, names []string, ignoreMissing bool) error {
	var items []string
	for _, name := range names {
		var text string
		if err := client.request("GET", "/api/v1/nodes/"+name, nil, &text); err == nil {
			items = append(items, text)
		} else if !isNotFound(err) || !ignoreMissing {
			return err
		}
	}
	if len(items) > 0 {
		fmt.Printf(`{"apiVersion":"v1","kind":"List","items":[%s]}`, strings.Join(items, ","))
	}
	return nil
}

func drain(client credentials, name string, a arguments) error {
	if _, err := client.call(operation{Verb: "cordon", Name: name}); err != nil {
		return err
	}
	if !a.has("ignore-daemonsets") {
		return fmt.Errorf("cannot delete DaemonSet-managed Pods (use --ignore-daemonsets to ignore): kube-system/kube-proxy")
	}
	limit, _ := time.ParseDuration(a.flags["timeout"])
	for began := time.Now(); ; time.Sleep(500 * time.Millisecond) {
		_, err := client.call(operation{Verb: "drain", Name: name})
		if err == nil || err.Error() != errBudget.Error() {
			return err
		}
		if limit > 0 && time.Since(began) > limit {
			return fmt.Errorf("error when evicting pods: %w\nunable to drain node %q: global timeout reached: %s", err, name, limit)
		}
	}
}
