package main

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

func backup(a arguments) error {
	current, err := callLocally(operation{Verb: "read"})
	if err != nil {
		return fmt.Errorf("unable to detect cluster status %w", err)
	}
	out, folder := os.Stdout, a.flags["save-path"]
	if folder != "-" {
		if !exists(folder) {
			return fmt.Errorf("the save-path directory (%s) does not exist", folder)
		}
		out = must(os.Create(filepath.Join(folder, "k0s_backup_"+time.Now().Format("2006-01-02T15_04_05_000Z")+".tar.gz")))
	}
	zipped := gzip.NewWriter(out)
	archive := tar.NewWriter(zipped)
	add := func(name string, content []byte) {
		_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))})
		must(archive.Write(content))
	}
	authority := loadAuthority()
	add("etcd-snapshot.db", must(json.Marshal(current)))
	_ = archive.WriteHeader(&tar.Header{Name: "pki", Typeflag: tar.TypeDir, Mode: 0o751})
	add("pki/ca.crt", authority.Cert)
	add("pki/ca.key", authority.Key)
	add("k0s.yaml", must(os.ReadFile(defaultConfigFile)))
	record("backup", hostname())
	return errors.Join(archive.Close(), zipped.Close(), out.Close())
}

func unpack(input io.Reader) (map[string][]byte, error) {
	zipped, err := gzip.NewReader(input)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for archive := tar.NewReader(zipped); ; {
		header, err := archive.Next()
		if err == io.EOF {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if files[filepath.Clean(header.Name)], err = io.ReadAll(archive); err != nil {
			return nil, err
		}
	}
}

// restore makes this machine the only etcd member, at the peer address of the archive's own k0s.yaml.
func restore(a arguments) error {
	if _, err := readStatus(); err == nil {
		return errors.New("k0s seems to be running! k0s must be down during the restore operation.")
	}
	input := os.Stdin
	if path := a.words[0]; path != "-" {
		if !exists(path) {
			return fmt.Errorf("given file %s does not exist", path)
		}
		input = must(os.Open(path))
	}
	files, err := unpack(input)
	if err != nil {
		return fmt.Errorf("failed to unpack backup archive: %w", err)
	}
	settings, err := parseConfig(files["k0s.yaml"])
	if err != nil {
		return fmt.Errorf("failed to parse backed-up configuration file, check the backup archive: %w", err)
	}
	var restored state
	if err := json.Unmarshal(files["etcd-snapshot.db"], &restored); err != nil {
		return fmt.Errorf("failed to restore on step `etcd`: %w", err)
	}
	if exists(databaseFile) {
		return errors.New("failed to restore on step `etcd`: data-dir \"/var/lib/k0s/etcd\" not empty or could not be read")
	}
	restored.Members = []member{{hostname(), settings.Spec.Storage.Etcd.PeerAddress, restored.Members[0].Version}}
	saveAuthority(keyPair{files["pki/ca.crt"], files["pki/ca.key"]})
	(&store{}).save(restored)
	record("restore", hostname())
	if out := a.flags["config-out"]; out != "" && out != "-" {
		return os.WriteFile(out, files["k0s.yaml"], 0o600)
	}
	_, err = os.Stdout.Write(files["k0s.yaml"])
	return err
}
