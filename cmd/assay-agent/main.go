// Command assay-agent is what the harness runs inside a cluster.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/miekg/dns"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/agent/cniplugin"
	"github.com/assay/assay/internal/agent/lostnode"
	"github.com/assay/assay/internal/agent/pullserver"
	"github.com/assay/assay/internal/agent/s3gate"
	"github.com/assay/assay/internal/agent/standin"
	"github.com/assay/assay/internal/agent/tunnel"
	"github.com/assay/assay/internal/fault/node"
	"github.com/assay/assay/internal/shared/dnszone/zoneserver"
)

var commands = map[string]func(ctx context.Context, args []string) error{
	"application": application.Main,
	"cni":         func(context.Context, []string) error { return cniplugin.Run() },
	"dns":         zoneserver.Main,
	"domain":      printDomain,
	"lost-node":   lostnode.Main,
	"node":        node.Main,
	"pause":       pause,
	"proxy":       apiproxy.Main,
	"registry":    pullserver.Main,
	"s3-gate":     s3gate.Main,
	"stand-ins":   standin.Main,
	"succeed":     func(context.Context, []string) error { return nil },
	"tunnel":      tunnel.Main,
}

func main() {
	if filepath.Base(os.Args[0]) == cniplugin.Name {
		os.Args = []string{os.Args[0], "cni"} // a runtime gives a plugin no arguments
	}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprintf(os.Stderr, "usage: assay-agent %s\n", strings.Join(slices.Sorted(maps.Keys(commands)), "|"))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := commands[os.Args[1]](ctx, os.Args[2:])
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "assay-agent %s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

// pause holds a pod open. As the first process of a shared PID namespace it inherits orphans, which
// the kernel reaps once SIGCHLD is ignored.
func pause(ctx context.Context, _ []string) error { //nolint:unparam // a command's signature
	signal.Ignore(syscall.SIGCHLD)
	<-ctx.Done()
	return nil
}

// printDomain prints the cluster's DNS domain, which a kubelet tells only to pods.
func printDomain(context.Context, []string) error {
	resolver, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil {
		return err
	}
	for _, suffix := range resolver.Search {
		if domain, ok := strings.CutPrefix(suffix, "svc."); ok {
			_, err := fmt.Print(strings.TrimSuffix(domain, "."))
			return err
		}
	}
	return fmt.Errorf("the pod's DNS search path %v has no entry for Services", resolver.Search)
}
