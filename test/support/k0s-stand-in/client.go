package main

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

const dialTimeout = time.Second

// request sends JSON to the server that the credentials name, and reads JSON, or raw text, back.
func (c credentials) request(method, path string, body, into any) error {
	settings := &tls.Config{RootCAs: poolOf(c.ca)}
	if c.token == "" {
		settings.Certificates = []tls.Certificate{c.client.tls()}
	}
	client := &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
		TLSClientConfig:   settings,
		DisableKeepAlives: true,
		DialContext:       (&net.Dialer{Timeout: dialTimeout}).DialContext,
	}}
	request := must(http.NewRequest(method, c.server+path, bytes.NewReader(must(json.Marshal(body)))))
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode >= 300 {
		failure := &apiError{Code: response.StatusCode}
		_ = json.Unmarshal(text, failure)
		return failure
	}
	if raw, ok := into.(*string); ok {
		*raw = string(text)
		return nil
	}
	return json.Unmarshal(text, into)
}

func (c credentials) at(server string) credentials {
	c.server = server
	return c
}

// call has the cluster carry out an operation, and returns the state that follows.
func (c credentials) call(op operation) (after state, err error) {
	err = c.request("POST", "/stand-in/operation", op, &after)
	return after, err
}

// callLocally is call through this controller.
func callLocally(op operation) (state, error) {
	admin, err := loadKubeconfig(adminConfigFile)
	if err != nil {
		return state{}, err
	}
	return admin.call(op)
}

type apiError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *apiError) Error() string { return e.Message }

func notFound(kind, name string) error { return &apiError{404, kind + ` "` + name + `" not found`} }

func isNotFound(err error) bool {
	var failure *apiError
	return errors.As(err, &failure) && failure.Code == 404
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func replyError(w http.ResponseWriter, err error) {
	failure := &apiError{500, err.Error()}
	errors.As(err, &failure)
	reply(w, failure.Code, object{
		"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": failure.Code, "message": failure.Message,
	})
}

func listens(address, port string) bool {
	connection, err := net.DialTimeout("tcp", net.JoinHostPort(address, port), dialTimeout)
	if err == nil {
		connection.Close()
	}
	return err == nil
}

func keep[T any](items []T, test func(T) bool) (kept []T) {
	for _, item := range items {
		if test(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// retry makes ten attempts, as k0s does when it joins.
func retry(attempt func() error) (err error) {
	for tries := 0; tries < 10; tries++ {
		if err = attempt(); err == nil {
			return nil
		}
		time.Sleep(time.Second)
	}
	return err
}
