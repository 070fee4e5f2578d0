// SPDX-License-Identifier: GPL-2.0

// An HTTP server whose pages lean on what Go's runtime needs from a kernel.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"
)

func digest(w http.ResponseWriter, r *http.Request) {
	hash := sha256.New()
	io.Copy(hash, r.Body)
	fmt.Fprintf(w, "%x", hash.Sum(nil))
}

// The runtime takes pages that it gave back with MADV_DONTNEED to be zero.
func reuse(w http.ResponseWriter, r *http.Request) {
	dirty := 0
	for round := 0; round < 4; round++ {
		block := make([]byte, 16<<20)
		dirty += len(block) - bytes.Count(block, []byte{0})
		for i := range block {
			block[i] = 0xff
		}
		debug.FreeOSMemory()
	}
	fmt.Fprint(w, dirty, " dirty bytes")
}

// Only a signal stops a loop without calls for the collector.
func preempt(w http.ResponseWriter, r *http.Request) {
	var state atomic.Int32
	go func() {
		for state.Store(1); state.Load() == 1; {
		}
	}()
	for state.Load() == 0 {
		runtime.Gosched()
	}
	runtime.GC()
	state.Store(2)
	fmt.Fprint(w, "collected")
}

var nowhere *int

func fault(w http.ResponseWriter, r *http.Request) {
	defer func() { fmt.Fprint(w, recover()) }()
	fmt.Fprint(w, *nowhere)
}

// The child is this program again, at the same fixed addresses.
func child(w http.ResponseWriter, r *http.Request) {
	output, err := exec.Command("/proc/self/exe", "child").Output()
	fmt.Fprintf(w, "%s %v", output, err)
}

func main() {
	if len(os.Args) > 1 {
		fmt.Print(os.Args[1])
		return
	}
	http.HandleFunc("/digest", digest)
	http.HandleFunc("/reuse", reuse)
	http.HandleFunc("/preempt", preempt)
	http.HandleFunc("/fault", fault)
	http.HandleFunc("/child", child)
	http.Handle("/", http.FileServer(http.Dir("/srv")))

	listener, err := net.Listen("tcp", ":80")
	if err != nil {
		log.Fatal(err)
	}
	stopped, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	var server http.Server
	go server.Serve(listener)
	fmt.Println("listening")
	<-stopped.Done()
	fmt.Println("shut down:", server.Shutdown(context.Background()))
}
