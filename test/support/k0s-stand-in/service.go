package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

const unitTemplate = `[Unit]
Description=k0s - Zero Friction Kubernetes
After=network-online.target
Wants=network-online.target

[Service]
StartLimitInterval=5
StartLimitBurst=10
ExecStart=%s
RestartSec=10
KillMode=process
Restart=always

[Install]
WantedBy=multi-user.target
`

func unitFile(role string) string { return "/etc/systemd/system/k0s" + role + ".service" }

func systemctl(words ...string) error {
	if output, err := exec.Command("systemctl", words...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func install(role string, a arguments) error {
	if role == "controller" {
		if _, err := loadConfig(a.flags["config"]); err != nil {
			return err
		}
	}
	if exists(unitFile(role)) && !a.has("force") {
		return fmt.Errorf("failed to install %s service: Init already exists: %s", role, unitFile(role))
	}
	command := []string{must(os.Executable()), role}
	for _, name := range a.given {
		if name != "force" {
			command = append(command, "--"+name+"="+strings.ReplaceAll(a.flags[name], " ", `\x20`))
		}
	}
	writeFile(unitFile(role), []byte(fmt.Sprintf(unitTemplate, strings.Join(command, " "))), 0o644)
	return systemctl("enable", "k0s"+role)
}

func installedUnit() (string, error) {
	for _, role := range []string{"controller", "worker"} {
		if exists(unitFile(role)) {
			return "k0s" + role, nil
		}
	}
	return "", errors.New("k0s has not been installed as a service")
}

func start(arguments) error {
	unit, err := installedUnit()
	if err != nil {
		return err
	}
	if systemctl("is-active", unit) == nil {
		return errors.New("already running")
	}
	return systemctl("start", unit)
}

func stop(arguments) error {
	unit, err := installedUnit()
	if err != nil {
		return err
	}
	if systemctl("is-active", unit) != nil {
		return errors.New("already stopped")
	}
	return systemctl("stop", unit)
}

func reset(arguments) error {
	if _, err := readStatus(); err == nil {
		return errors.New("k0s seems to be running, please stop k0s before reset")
	}
	if unit, err := installedUnit(); err == nil {
		_ = systemctl("disable", unit)
		_ = os.Remove(unitFile(strings.TrimPrefix(unit, "k0s")))
	}
	record("reset", hostname())
	return errors.Join(os.RemoveAll(dataDir), os.RemoveAll(filepath.Dir(statusSocket)))
}

type status struct {
	Version                     string
	Pid                         int
	Role                        string
	Workloads                   bool
	SingleNode                  bool
	Args                        []string
	WorkerToAPIConnectionStatus struct{ Success bool }
	ClusterConfig               *config
	K0sVars                     struct{ DataDir string }
}

// serveStatus answers on the status socket until the service is told to stop.
func serveStatus(current status) {
	current.Version, current.Pid, current.Args = version(), os.Getpid(), os.Args
	current.K0sVars.DataDir = dataDir
	current.WorkerToAPIConnectionStatus.Success = current.Workloads
	_ = os.MkdirAll(filepath.Dir(statusSocket), 0o755)
	_ = os.Remove(statusSocket)
	listener := must(net.Listen("unix", statusSocket))
	defer listener.Close()
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, current) }))

	stopped := make(chan os.Signal, 1)
	signal.Notify(stopped, syscall.SIGTERM)
	record("start", hostname())
	<-stopped
	record("stop", hostname())
}

func readStatus() (current status, err error) {
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", statusSocket) }
	response, err := (&http.Client{Transport: &http.Transport{DialContext: dial}}).Get("http://localhost/status")
	if err != nil {
		return current, fmt.Errorf("status: can't get \"status\" via %q: %w", statusSocket, err)
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&current)
	return current, err
}

func printStatus(arguments) error {
	current, err := readStatus()
	if err != nil {
		return err
	}
	return printJSON(current)
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "   ")
	return encoder.Encode(value)
}

func hostname() string { return strings.ToLower(must(os.Hostname())) }

func writeFile(path string, content []byte, mode os.FileMode) {
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path+"~", content, mode), os.Rename(path+"~", path))
	if err != nil {
		panic(err)
	}
}
