package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
)

// apiServer answers what `kubectl get nodes` asks, and stores any other object as JSON under its path.
type apiServer struct {
	store     *store
	authority keyPair
}

var errUnauthorized = &apiError{401, "Unauthorized"}

var discovery = map[string]object{
	"/api":  {"kind": "APIVersions", "versions": []string{"v1"}},
	"/apis": {"kind": "APIGroupList", "apiVersion": "v1", "groups": []object{}},
	"/api/v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": []object{
		{"name": "nodes", "singularName": "node", "kind": "Node", "namespaced": false, "verbs": []string{"get", "list"}},
	}},
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (api *apiServer) routes() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if passUpstream(w, r) {
			return
		}
		switch answer, err := api.answer(r); {
		case err != nil:
			replyError(w, err)
		case r.URL.Path == "/readyz":
			_, _ = io.WriteString(w, "ok")
		default:
			reply(w, 200, answer)
		}
	})
}

func (api *apiServer) answer(r *http.Request) (any, error) {
	current, _, err := api.store.read()
	path := r.URL.Path
	switch {
	case err != nil:
		return nil, err
	case path == "/stand-in/bootstrap" && current.accepts(bearer(r), "worker"):
		return issue(&api.authority, "system:node"), nil
	case len(r.TLS.VerifiedChains) == 0:
		return nil, errUnauthorized
	case path == "/readyz" && exists(faultFile):
		return nil, errors.New("readyz check failed")
	case path == "/readyz":
		return nil, nil
	case path == "/version":
		return object{"major": "1", "gitVersion": strings.Split(version(), "+")[0] + "+k0s"}, nil
	case discovery[path] != nil:
		return discovery[path], nil
	case path == "/stand-in/operation":
		var op operation
		if err := json.NewDecoder(r.Body).Decode(&op); err != nil {
			return nil, err
		}
		return api.store.do(op)
	case path == "/api/v1/nodes":
		return nodeList(current), nil
	}
	if name, ok := strings.CutPrefix(path, "/api/v1/nodes/"); ok {
		name, proxied := strings.CutSuffix(name, "/proxy/healthz")
		if current.Nodes[name] == nil {
			return nil, notFound("nodes", name)
		}
		if proxied {
			return "ok", current.Nodes[name].tunnel()
		}
		return current.Nodes[name].manifest(), nil
	}
	return api.storedObject(r, current)
}

func nodeList(current state) object {
	var names []string
	for name := range current.Nodes {
		names = append(names, name)
	}
	slices.Sort(names)
	items := []object{}
	for _, name := range names {
		items = append(items, current.Nodes[name].manifest())
	}
	return object{"apiVersion": "v1", "kind": "NodeList", "metadata": object{}, "items": items}
}

var collections = strings.Fields("events jobs persistentvolumeclaims poddisruptionbudgets pods secrets services")

// objectList answers for a collection, in one namespace or in all.
func objectList(current state, r *http.Request, plural string) object {
	var all []object
	if plural == "pods" {
		all = current.systemPods()
	}
	for path, body := range current.Objects {
		var item object
		if filepath.Base(filepath.Dir(path)) == plural && json.Unmarshal(body, &item) == nil {
			item["metadata"].(object)["namespace"] = filepath.Base(filepath.Dir(filepath.Dir(path)))
			all = append(all, item)
		}
	}
	selector := r.URL.Query().Get("fieldSelector")
	if strings.Contains(r.URL.Path, "/namespaces/") {
		selector += ",metadata.namespace=" + filepath.Base(filepath.Dir(r.URL.Path))
	}
	return object{"items": keep(all, func(item object) bool { return matchesFields(item, selector) })}
}

func (api *apiServer) storedObject(r *http.Request, current state) (any, error) {
	path := r.URL.Path
	if r.Method == "POST" {
		body, _ := io.ReadAll(r.Body)
		var named struct{ Metadata struct{ Name string } }
		if err := json.Unmarshal(body, &named); err != nil {
			return nil, &apiError{400, err.Error()}
		}
		_, err := api.store.do(operation{Verb: "put", Name: path + "/" + named.Metadata.Name, Body: body})
		return json.RawMessage(body), err
	}
	if plural := filepath.Base(path); r.Method == "GET" && slices.Contains(collections, plural) {
		return objectList(current, r, plural), nil
	}
	found, ok := current.Objects[path]
	if !ok {
		return nil, notFound("object", path)
	}
	if r.Method == "DELETE" {
		_, err := api.store.do(operation{Verb: "delete", Name: path})
		return found, err
	}
	return found, nil
}

func (api *apiServer) joinController(w http.ResponseWriter, r *http.Request) {
	var joiner member
	current := api.store.load()
	if json.NewDecoder(r.Body).Decode(&joiner) != nil || !current.accepts(bearer(r), "controller") {
		replyError(w, errUnauthorized)
		return
	}
	after, err := api.store.do(operation{Verb: "add-member", Member: joiner})
	if err != nil {
		replyError(w, err)
		return
	}
	reply(w, 200, joinAnswer{api.authority, after})
}
