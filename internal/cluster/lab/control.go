package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// routes is what the init process serves on the control socket. Add new requests here.
func (h *host) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /kubeconfig", func(w http.ResponseWriter, r *http.Request) {
		if h.await(w, r, h.apiUp) {
			_, _ = w.Write(h.kubeconfig)
		}
	})
	mux.HandleFunc("POST /prepared", func(http.ResponseWriter, *http.Request) { h.prepare() })
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, r *http.Request) { h.await(w, r, h.ready) })
	mux.HandleFunc("GET /failure", func(w http.ResponseWriter, r *http.Request) { h.await(w, r, nil) })
	mux.HandleFunc("GET /usage", h.serveUsage)
	mux.HandleFunc("POST /lagging", h.serveLagging)
	return mux
}

// await holds a request until a stage is reached. If the lab has failed, it answers with the cause.
func (h *host) await(w http.ResponseWriter, r *http.Request, stage <-chan struct{}) bool {
	select {
	case <-stage:
	case <-h.alive.Done():
	case <-r.Context().Done():
		return false
	}
	if err := context.Cause(h.alive); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return false
	}
	return true
}

func (h *host) serveUsage(w http.ResponseWriter, _ *http.Request) {
	cpu, err := h.spec.Cgroup.CPU()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_ = json.NewEncoder(w).Encode(Usage{CPUSeconds: cpu.Seconds(), PeakMemoryBytes: h.peakMemory.Load()})
}

// sampleMemory is needed because the kernel's own peak counts all page cache, which grows to any limit.
func (h *host) sampleMemory() {
	for range time.Tick(time.Second) {
		if now, err := h.spec.Cgroup.WorkingSet(); err == nil && now > h.peakMemory.Load() {
			h.peakMemory.Store(now)
		}
		// At the limit the kernel would kill some container, which would look like its own crash.
		if held, err := h.spec.Cgroup.Unreclaimable(); err == nil && held > h.spec.MemoryBytes/10*9 {
			h.fail(fmt.Errorf("the lab is nearly out of memory: it holds %d of its %d MiB", held>>20, h.spec.MemoryBytes>>20))
		}
	}
}

// socketClient sends every request to one unix socket, whatever host its URL names.
func socketClient(path string) *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}}}
}

func exchange(ctx context.Context, client *http.Client, method, path string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://lab"+path, nil)
	if err != nil {
		return 0, nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		body = bytes.TrimSpace(body)
	}
	return response.StatusCode, body, err
}
