//go:build e2e

package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/image"
)

// guests are what this test binary does when it runs in a pod, or as the process that starts a lab.
var guests = map[string]func(args []string) error{
	"serve": serveGuest,
	"dial":  dialGuest,
	"hold":  holdGuest,
	"write": func(args []string) error { return os.WriteFile(args[0], []byte(args[1]), 0o644) },
	"read": func(args []string) error {
		paths, err := filepath.Glob(args[0])
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			fmt.Printf("%s", content)
		}
		return err
	},
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && guests[os.Args[1]] != nil {
		exit(guests[os.Args[1]](os.Args[2:]))
	}
	m.Run()
}

// serveGuest tells each caller its address, on TCP ports 8080 to 8083 and UDP port 8080.
func serveGuest([]string) error {
	for port := 8080; port <= 8083; port++ {
		listener, err := net.Listen("tcp", fmt.Sprint(":", port))
		if err != nil {
			return err
		}
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_, _ = fmt.Fprint(conn, conn.RemoteAddr().(*net.TCPAddr).IP)
				_ = conn.Close()
			}
		}()
	}
	socket, err := net.ListenUDP("udp", &net.UDPAddr{Port: 8080})
	for err == nil {
		var caller *net.UDPAddr
		if _, caller, err = socket.ReadFromUDP(make([]byte, 1)); err == nil {
			_, _ = socket.WriteToUDP([]byte(caller.IP.String()), caller)
		}
	}
	return err
}

// dialGuest takes targets as NETWORK,ADDRESS,TIMEOUT, tries each once, and prints a line for each.
func dialGuest(targets []string) error {
	lines := make([]string, len(targets))
	var group sync.WaitGroup
	for i, target := range targets {
		group.Go(func() {
			answer, err := ask(strings.Split(target, ","))
			var netErr net.Error
			switch {
			case err == nil:
				lines[i] = "seen as " + answer
			case errors.As(err, &netErr) && netErr.Timeout():
				lines[i] = "dropped"
			default:
				lines[i] = err.Error()
			}
		})
	}
	group.Wait()
	_, err := fmt.Println(strings.Join(lines, "\n"))
	return err
}

func ask(target []string) (string, error) {
	timeout, err := time.ParseDuration(target[2])
	if err != nil {
		return "", err
	}
	conn, err := net.DialTimeout(target[0], target[1], timeout)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if target[0] == "udp" {
		_, _ = conn.Write([]byte{0})
	}
	_ = conn.SetReadDeadline(time.Now().Add(timeout))
	answer := make([]byte, 64)
	n, err := conn.Read(answer)
	return string(answer[:n]), err
}

// holdGuest stands for a harness: it starts a lab, says so, and waits to be signalled.
func holdGuest(args []string) error {
	options, err := testOptions(context.Background())
	if err != nil {
		return err
	}
	options.Name, options.Scratch = args[0], args[1]
	l, err := Start(context.Background(), options)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin)
	return errors.Join(err, l.Close())
}

func testOptions(ctx context.Context) (Options, error) {
	tools, err := toolchain.Ensure(ctx, os.Stderr)
	if err != nil {
		return Options{}, err
	}
	store, err := image.Open(tools.Cache)
	return Options{Tools: tools, Store: store, BinDir: "../../../bin"}, err
}
