//go:build linux

package main

import (
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
)

// With -profile this file is also laid over cmd/redrive, so it must stand alone.
// The profile starts with the process, starts anew on SIGUSR1, and gets its
// name on SIGUSR2.
func init() {
	path := os.Getenv("BENCH_PROFILE")
	if path == "" {
		return
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		if err := writeCPUProfile(path, signals); err != nil {
			log.Fatal(err)
		}
	}()
}

func writeCPUProfile(path string, signals <-chan os.Signal) error {
	for again := true; again; {
		file, err := os.Create(path + ".part")
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		again = <-signals == syscall.SIGUSR1
		pprof.StopCPUProfile()
		if err := file.Close(); err != nil {
			return err
		}
	}
	return os.Rename(path+".part", path)
}
