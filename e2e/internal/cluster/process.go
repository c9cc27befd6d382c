package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// IOR returns the path of the built command, which the Makefile gives in the variable IOR.
func IOR() string { return os.Getenv("IOR") }

// ServiceAccount is the user that deploy/ grants rights to.
const ServiceAccount = "system:serviceaccount:ior-system:ior"

// User returns the credentials of a user who has no rights but those that are bound to the name.
func (c *Cluster) User(name string) (*rest.Config, error) {
	user, err := c.env.AddUser(envtest.User{Name: name}, &rest.Config{QPS: -1})
	if err != nil {
		return nil, err
	}
	return user.Config(), nil
}

// Kubeconfig writes config to a file, and returns its path.
func (c *Cluster) Kubeconfig(config *rest.Config) (string, error) {
	dir, err := os.MkdirTemp(c.Dir, "user-")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:  map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}}, CurrentContext: "test",
	}, path)
}

// Process is a running controller.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error
}

// Run starts a command with KUBECONFIG set for config, and IOR_COPY_LABELS set to policy.
func (c *Cluster) Run(config *rest.Config, policy string, command ...string) (*Process, error) {
	kubeconfig, err := c.Kubeconfig(config)
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: exec.Command(command[0], command[1:]...), log: kubeconfig + ".log", done: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // the process has its own descriptor
	p.cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "IOR_COPY_LABELS="+policy, "GORACE=atexit_sleep_ms=0")
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.done)
		p.err = p.cmd.Wait()
	}()
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Wait returns nil once the process has exited 0.
func (p *Process) Wait() error {
	select {
	case <-p.done:
		return p.err
	case <-time.After(time.Minute):
		p.Kill()
		return errors.New("the process did not exit")
	}
}

// Stop sends SIGTERM, and waits.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have exited
	return p.Wait()
}

// Pause freezes the process, as a stalled node would, until Resume.
func (p *Process) Pause() error { return p.cmd.Process.Signal(syscall.SIGSTOP) }

// Resume wakes a paused process.
func (p *Process) Resume() error { return p.cmd.Process.Signal(syscall.SIGCONT) }

// Kill ends the process at once.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have exited
	<-p.done
}

// Log returns the output so far.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log) // nothing was logged if it is unreadable
	return string(text)
}

// WaitForLog waits until text has been logged n times.
func (p *Process) WaitForLog(ctx context.Context, text string, n int) error {
	return Eventually(ctx, time.Minute, func() error {
		if log := p.Log(); strings.Count(log, text) < n {
			return fmt.Errorf("%q was not logged %d times in:\n%s", text, n, log)
		}
		return nil
	})
}

var servingAt = regexp.MustCompile(`/readyz" address="(127\.0\.0\.1:\d+)"`)

// Get requests a path of `ior run`'s --metrics-address.
func (p *Process) Get(path string) (status int, body string, err error) {
	address := servingAt.FindStringSubmatch(p.Log())
	if address == nil {
		return 0, "", errors.New("the process has logged no address on loopback")
	}
	response, err := http.Get("http://" + address[1] + path)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// Sum adds up the samples in a /metrics page whose name and labels match a regular expression.
func Sum(metrics, series string) (sum float64) {
	for _, match := range regexp.MustCompile(`(?m)^(?:`+series+`)[^\n]* (\S+)$`).FindAllStringSubmatch(metrics, -1) {
		value, _ := strconv.ParseFloat(match[len(match)-1], 64) // a sample ends in a number
		sum += value
	}
	return sum
}
