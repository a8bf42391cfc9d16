package main

import (
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

type joinAnswer struct {
	Authority keyPair
	State     state
}

func runController(a arguments) error {
	settings, err := loadConfig(a.flags["config"])
	if err != nil {
		return err
	}
	self := member{hostname(), settings.Spec.Storage.Etcd.PeerAddress, version()}
	st := &store{address: self.Address}
	if !exists(databaseFile) {
		if !a.has("token-file") {
			found(st, self, settings)
		} else if err := join(st, self, a.flags["token-file"]); err != nil {
			return fmt.Errorf("failed to join controller: %w", err)
		}
	}

	authority := loadAuthority()
	hosts := append([]string{"localhost", "127.0.0.1", self.Address, settings.Spec.API.Address}, settings.Spec.API.SANs...)
	hosts = append(hosts, settings.Spec.API.ExternalAddress)
	virtual := virtualAddressOf(settings)
	if virtual != nil {
		hosts = append(hosts, virtual.address.String())
	}
	identity := issueAt(issueDate(), &authority, "kubernetes", hosts...)
	writeFile(serverCertFile, identity.Cert, 0o644)
	admin := credentials{server: "https://localhost:6443", ca: authority.Cert, user: "user", client: issue(&authority, "admin")}
	writeFile(adminConfigFile, admin.kubeconfig(), 0o600)
	st.peer = admin

	api := &apiServer{st, authority}
	serveTLS("2380", identity, authority, tls.RequireAndVerifyClientCert, st)
	go func() {
		// Like a real API server, this one opens a while after etcd has a quorum.
		for {
			time.Sleep(200 * time.Millisecond)
			if _, err := st.do(operation{Verb: "announce", Member: self, Network: settings.Spec.Network}); err == nil {
				break
			}
		}
		serveTLS("6443", identity, authority, tls.VerifyClientCertIfGiven, api.routes())
		serveTLS("9443", identity, authority, tls.NoClientCert, http.HandlerFunc(api.joinController))
		if a.has("enable-worker") || a.has("single") {
			embedWorker(a, admin, settings)
		}
	}()
	if virtual != nil {
		go virtual.follow(st)
		defer virtual.release()
	}
	serveStatus(status{
		Role: "controller", Workloads: a.has("enable-worker") || a.has("single"),
		SingleNode: a.has("single"), ClusterConfig: settings,
	})
	return nil
}

// A controller with neither etcd data nor a token starts a cluster, whatever its neighbours do.
func found(st *store, self member, settings *config) {
	for _, other := range settings.Spec.API.SANs {
		if net.ParseIP(other) != nil && listens(other, "2380") {
			violation("%s started a second cluster beside %s", self.Name, other)
		}
	}
	saveAuthority(issue(nil, "kubernetes-ca"))
	first := newState()
	first.Members = []member{self}
	st.save(first)
	record("found", self.Name)
}

func join(st *store, self member, tokenFile string) error {
	bootstrap, err := readToken(tokenFile, "controller-bootstrap")
	if err != nil {
		return err
	}
	var answer joinAnswer
	if err := retry(func() error { return bootstrap.request("POST", "/join", self, &answer) }); err != nil {
		return fmt.Errorf("failed to join existing cluster via %s: %w", bootstrap.server, err)
	}
	saveAuthority(answer.Authority)
	st.save(answer.State)
	return nil
}

func embedWorker(a arguments, admin credentials, settings *config) {
	writeFile(kubeletConfigFile, admin.at(settings.url("6443")).kubeconfig(), 0o600)
	own := nodeOf(a, settings.Spec.API.Address)
	own.Labels["node.k0sproject.io/role"] = "control-plane"
	if !a.has("no-taints") && !a.has("single") {
		own.Taints = append(own.Taints, parseTaint("node-role.kubernetes.io/control-plane:NoSchedule"))
	}
	runKubelet(own, admin, false)
}

func serveTLS(port string, identity, authority keyPair, clients tls.ClientAuthType, handler http.Handler) {
	listener := must(tls.Listen("tcp", ":"+port, &tls.Config{
		Certificates: []tls.Certificate{identity.tls()}, ClientCAs: poolOf(authority.Cert), ClientAuth: clients,
	}))
	silent := log.New(must(os.OpenFile(os.DevNull, os.O_WRONLY, 0)), "", 0)
	go (&http.Server{Handler: handler, ErrorLog: silent}).Serve(listener)
}
