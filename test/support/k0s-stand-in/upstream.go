package main

import (
	"crypto/tls"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
)

// With a kubeconfig here, a real API server holds all objects but nodes and pods, so that Helm can work on the cluster.
const upstreamFile = "/etc/k0s-stand-in.upstream"

// passUpstream says whether the real API server has answered the request.
func passUpstream(w http.ResponseWriter, r *http.Request) bool {
	path := r.URL.Path
	own := path == "/readyz" || strings.HasPrefix(path, "/stand-in/") || strings.HasPrefix(path, "/api/v1/nodes") ||
		strings.HasSuffix(path, "/pods")
	upstream, err := loadKubeconfig(upstreamFile)
	if own || err != nil || len(r.TLS.VerifiedChains) == 0 {
		return false
	}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(upstream.server)))
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: poolOf(upstream.ca)}, DisableKeepAlives: true}
	r.Header.Set("Authorization", "Bearer "+upstream.token)
	proxy.ServeHTTP(w, r)
	return true
}
