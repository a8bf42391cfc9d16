package main

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"
)

func randomHex(length int) string {
	random := make([]byte, length/2)
	must(rand.Read(random))
	return hex.EncodeToString(random)
}

func createToken(a arguments) error {
	current, err := readStatus()
	if err != nil {
		return fmt.Errorf("failed to get k0s status: %w", err)
	}
	if current.SingleNode {
		return errors.New("refusing to create token: cannot join into a single node cluster")
	}
	made := token{ID: randomHex(6), Secret: randomHex(16), Role: "worker"}
	bootstrap := credentials{server: current.ClusterConfig.url("6443"), ca: loadAuthority().Cert, user: "kubelet-bootstrap"}
	if a.flags["role"] == "controller" {
		made.Role, bootstrap.server, bootstrap.user = "controller", current.ClusterConfig.url("9443"), "controller-bootstrap"
	}
	if a.has("expiry") {
		made.Expires = time.Now().Add(must(time.ParseDuration(a.flags["expiry"])))
	} else {
		violation("a join token was made that never expires")
	}
	if _, err := callLocally(operation{Verb: "add-token", Token: made}); err != nil {
		return err
	}
	bootstrap.token = made.ID + "." + made.Secret
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must(writer.Write(bootstrap.kubeconfig()))
	writer.Close()
	fmt.Println(base64.StdEncoding.EncodeToString(packed.Bytes()))
	return nil
}

func readToken(path, user string) (credentials, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return credentials{}, fmt.Errorf("read token file %q: %w", path, err)
	}
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(text)))
	if err != nil {
		return credentials{}, fmt.Errorf("failed to decode join token: %w", err)
	}
	bootstrap, err := parseKubeconfig(must(io.ReadAll(reader)))
	if err == nil && bootstrap.user != user {
		err = fmt.Errorf("wrong token type %s, expected type: %s", bootstrap.user, user)
	}
	return bootstrap, err
}

// An id that names no token is no error, so passing the token itself revokes nothing.
func invalidateToken(a arguments) error {
	for _, id := range a.words {
		if _, err := callLocally(operation{Verb: "remove-token", Name: id}); err != nil {
			return err
		}
		fmt.Printf("token %s deleted successfully\n", id)
	}
	return nil
}

func listTokens(a arguments) error {
	role := a.flags["role"]
	if role != "controller" && role != "worker" {
		return fmt.Errorf(`unsupported role %q; supported roles are "controller" and "worker"`, role)
	}
	current, err := callLocally(operation{Verb: "read"})
	if err == nil && len(current.Tokens) == 0 {
		fmt.Println("No k0s join tokens found")
	}
	for _, found := range current.Tokens {
		if found.Role == role {
			fmt.Println(found.ID, found.Role, found.Expires.Format(time.RFC3339))
		}
	}
	return err
}

func printKubeconfig(arguments) error {
	if !exists(adminConfigFile) {
		return fmt.Errorf("admin config %q not found, check if the control plane is initialized on this node", adminConfigFile)
	}
	settings, err := loadConfig("")
	if err != nil {
		return err
	}
	authority := loadAuthority()
	admin := credentials{server: settings.url("6443"), ca: authority.Cert, user: "user", client: issue(&authority, "admin")}
	_, err = os.Stdout.Write(admin.kubeconfig())
	return err
}

func listMembers(arguments) error {
	current, err := callLocally(operation{Verb: "read"})
	if err != nil {
		return fmt.Errorf("can't list etcd cluster members: %w", err)
	}
	members := map[string]string{}
	for _, m := range current.Members {
		members[m.Name] = "https://" + net.JoinHostPort(m.Address, "2380")
	}
	return printJSON(object{"members": members})
}

func leave(a arguments) error {
	address := a.flags["peer-address"]
	if len(a.words) > 0 || strings.Contains(address, "/") {
		return errors.New(`invalid argument for "--peer-address" flag: neither an IP address nor a DNS name`)
	}
	if address == "" {
		address = must(loadConfig("")).Spec.Storage.Etcd.PeerAddress
	}
	_, err := callLocally(operation{Verb: "remove-member", Name: address})
	return err
}
