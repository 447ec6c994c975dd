// Command speedbench measures a built spanglass. `make bench` runs it.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"example.com/spanglass/dev/speedbench"
)

func main() {
	log.SetFlags(0)
	options := speedbench.Options{Out: os.Stdout}
	flag.StringVar(&options.Program, "program", "bin/spanglass", "the server to measure")
	flag.StringVar(&options.Backend, "backend", "127.0.0.1:18900", "where the canned backend listens; a peer's GRAFANA_URL")
	flag.StringVar(&options.PeerURL, "peer", "", "the MCP URL of a running grafana/mcp-grafana")
	flag.IntVar(&options.PeerPID, "peer-pid", 0, "its process id")
	flag.StringVar(&options.RedisURL, "redis", "", "the URL of a running Redis, for the servers to share their rate limits")
	flag.IntVar(&options.Calls, "calls", 10_000, "calls in one reading of CPU time")
	flag.IntVar(&options.Orgs, "orgs", 10_000, "organisations in the part tenants")
	flag.DurationVar(&options.Phase, "phase", 10*time.Second, "each half of a run of fairness")
	flag.DurationVar(&options.Soak, "soak", 10*time.Minute, "the length of the soak")
	flag.StringVar(&options.Shapes, "shapes", "", "in the part memory, only the shapes whose name holds this")
	parts := flag.String("parts", "cost,size,patterns,teams,tenants,fairness,soak,memory,tunnel,idle", "what to measure")
	flag.Parse()
	options.Parts = strings.FieldsFunc(*parts, func(r rune) bool { return r == ',' || r == ' ' })
	if options.Calls < 100 || options.Orgs < 1 || options.Phase < time.Second || options.Soak < 10*time.Second {
		log.Fatal("bench: it takes at least 100 calls, one organisation, a phase of 1s and a soak of 10s")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := speedbench.Run(ctx, options)
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}
