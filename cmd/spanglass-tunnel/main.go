// Command spanglass-tunnel lets a hosted Spanglass reach the backends on a private network. It dials
// out, and opens no port.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"example.com/spanglass/cmd/spanglass-tunnel/client"
	"example.com/spanglass/internal/version"
)

const usage = `Usage: spanglass-tunnel --allow HOST:PORT[,...] [--ca-file FILE] [--check]

Lets Spanglass reach the backends that you allow on this network, and no others.

  SPANGLASS_URL           the server, such as https://spanglass.example.com
  SPANGLASS_TUNNEL_TOKEN  the tunnel's token; it starts with sgt_
  HTTPS_PROXY, NO_PROXY   a proxy to reach the server through

  --allow    a name, *.domain, address or range, and a port or ports: loki.internal:3100,
             10.2.0.0/24:9090-9095. May be repeated. Or set SPANGLASS_TUNNEL_ALLOW
  --ca-file  more CAs to trust for the server, in PEM. Or set SPANGLASS_TUNNEL_CA_FILE
  --check    try the server, the token and each allowed address, and exit
  --version  print the version
`

// misconfigured is the exit code after which starting again cannot help.
const misconfigured = 2

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:]))
}

func run(ctx context.Context, arguments []string) (exitCode int) {
	flags := flag.NewFlagSet("spanglass-tunnel", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	var allowed []string
	flags.Func("allow", "", func(text string) error { allowed = append(allowed, text); return nil })
	caFile := flags.String("ca-file", os.Getenv(client.CAFileVariable), "")
	check, showVersion := flags.Bool("check", false, ""), flags.Bool("version", false, "")
	switch err := flags.Parse(arguments); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
		return 0
	case err != nil:
		return refuse(fmt.Errorf("%w; see --help", err))
	case flags.NArg() > 0: // unquoted, as one may be a token
		return refuse(errors.New("an argument follows no flag; put commas without spaces between the addresses of --allow"))
	case *showVersion:
		fmt.Println("spanglass-tunnel", version.String())
		return 0
	}

	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	tunnel, err := client.New(client.Settings{
		URL: os.Getenv(client.URLVariable), Token: os.Getenv(client.TokenVariable), CAFile: *caFile,
		Allow: cmp.Or(strings.Join(allowed, ","), os.Getenv(client.AllowVariable)),
	}, log)
	switch {
	case err != nil:
		return refuse(err)
	case !*check:
		return refuse(tunnel.Run(ctx))
	case !tunnel.Check(ctx, os.Stdout):
		return 1
	}
	return 0
}

// refuse reports an error, if there is one.
func refuse(err error) (exitCode int) {
	if err == nil {
		return 0
	}
	for problem := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, "spanglass-tunnel:", problem)
	}
	return misconfigured
}
