// Command dist builds a release from the checkout that it is run in. `make dist` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"

	"example.com/spanglass/dev/dist"
)

func main() {
	log.SetFlags(0)
	options := dist.Options{Source: "."}
	flag.StringVar(&options.Out, "out", "dist", "the folder to write to")
	flag.StringVar(&options.Version, "version", "", "a version such as 1.2.3")
	flag.StringVar(&options.Programs, "programs", "", "a list such as spanglass,spanglass-tunnel; by default all")
	flag.StringVar(&options.Platforms, "platforms", "", "a list such as linux/amd64,darwin/arm64; by default all")
	flag.StringVar(&options.BaseURL, "base-url", "", "where Homebrew will find the archives; by default the folder")
	flag.Parse()
	if err := run(context.Background(), options); err != nil {
		log.Fatal("dist: ", err)
	}
}

func run(ctx context.Context, options dist.Options) error {
	release, err := dist.Plan(options)
	if err != nil {
		return err
	}
	executables := map[dist.Target][]byte{}
	// The workers come first, as compiling takes minutes.
	for _, target := range release.Targets {
		worker, needed := target.Worker()
		if !needed {
			continue
		}
		executables[worker], err = release.FetchWorker(ctx, worker)
		if errors.Is(err, dist.ErrNoWorker) {
			defer log.Print("Warning: ", err) // last, where it is seen
		} else if err != nil {
			return err
		}
	}
	for _, target := range release.Targets {
		log.Printf("Building %s %s for %s/%s", target.Program, release.Version, target.OS, target.Arch)
		if executables[target], err = release.Compile(ctx, target); err != nil {
			return err
		}
	}
	paths, err := release.Write(executables)
	for _, path := range paths {
		fmt.Println(path)
	}
	return err
}
