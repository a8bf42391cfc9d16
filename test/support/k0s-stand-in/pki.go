package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	caCertFile      = dataDir + "/pki/ca.crt"
	caKeyFile       = dataDir + "/pki/ca.key"
	adminConfigFile = dataDir + "/pki/admin.conf"
	serverCertFile  = dataDir + "/pki/server.crt"
	agedFile        = "/etc/k0s-stand-in.aged"
)

type keyPair struct{ Cert, Key []byte }

func (pair keyPair) tls() tls.Certificate { return must(tls.X509KeyPair(pair.Cert, pair.Key)) }

func loadAuthority() keyPair {
	return keyPair{must(os.ReadFile(caCertFile)), must(os.ReadFile(caKeyFile))}
}

func saveAuthority(authority keyPair) {
	writeFile(caKeyFile, authority.Key, 0o600)
	writeFile(caCertFile, authority.Cert, 0o644)
}

// issue signs a certificate with the authority, or makes an authority when given none.
func issue(authority *keyPair, name string, hosts ...string) keyPair {
	return issueAt(time.Now(), authority, name, hosts...)
}

// issueDate is now, unless a test has left a number of days by which the next start's certificate is to be older.
func issueDate() time.Time {
	text, _ := os.ReadFile(agedFile)
	days, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	_ = os.Remove(agedFile)
	return time.Now().AddDate(0, 0, -days)
}

func issueAt(date time.Time, authority *keyPair, name string, hosts ...string) keyPair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber:          must(rand.Int(rand.Reader, big.NewInt(1<<62))),
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             date.Add(-5 * time.Minute),
		NotAfter:              date.AddDate(1, 0, 0),
		IsCA:                  authority == nil,
		BasicConstraintsValid: true,
	}
	if authority == nil {
		template.NotAfter = date.AddDate(10, 0, 0)
	}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else if host != "" {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	parent, signer := template, any(key)
	if authority != nil {
		parent, signer = must(x509.ParseCertificate(authority.tls().Certificate[0])), authority.tls().PrivateKey
	}
	signed := must(x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, signer))
	return keyPair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))}),
	}
}

func poolOf(cert []byte) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(cert)
	return pool
}

// credentials is what a kubeconfig holds.
type credentials struct {
	server string
	ca     []byte
	user   string
	client keyPair
	token  string
}

const kubeconfigTemplate = `apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: %s
    server: %s
  name: local
contexts:
- context:
    cluster: local
    user: %[3]s
  name: Default
current-context: Default
kind: Config
users:
- name: %[3]s
  user:
    %s
`

func (c credentials) kubeconfig() []byte {
	encode := base64.StdEncoding.EncodeToString
	secret := "token: " + c.token
	if c.token == "" {
		secret = "client-certificate-data: " + encode(c.client.Cert) + "\n    client-key-data: " + encode(c.client.Key)
	}
	return []byte(fmt.Sprintf(kubeconfigTemplate, encode(c.ca), c.server, c.user, secret))
}

func parseKubeconfig(text []byte) (credentials, error) {
	var file struct {
		Clusters []struct {
			Cluster struct {
				Server string
				CA     []byte `json:"certificate-authority-data"`
			}
		}
		Users []struct {
			Name string
			User struct {
				Token string
				Cert  []byte `json:"client-certificate-data"`
				Key   []byte `json:"client-key-data"`
			}
		}
	}
	if err := unmarshalYAML(text, &file); err != nil || len(file.Clusters) == 0 || len(file.Users) == 0 {
		return credentials{}, fmt.Errorf("failed to load kubeconfig: %v", err)
	}
	cluster, user := file.Clusters[0].Cluster, file.Users[0]
	return credentials{cluster.Server, cluster.CA, user.Name, keyPair{user.User.Cert, user.User.Key}, user.User.Token}, nil
}

func loadKubeconfig(path string) (credentials, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return credentials{}, fmt.Errorf("cannot stat k0s kubeconfig, is the server running?: %w", err)
	}
	return parseKubeconfig(text)
}
