// Command spanglass runs the server, and administers its organisations.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/alecthomas/kong"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/version"
)

type cli struct {
	settings

	Dev        devCommand         `cmd:"" help:"Run on this machine, with a private Postgres and no settings."`
	Serve      serveCommand       `cmd:"" help:"Migrate the database, then serve."`
	Migrate    migrateCommand     `cmd:"" help:"Bring the database's schema up to date."`
	Org        orgCommands        `cmd:"" help:"Manage organisations."`
	Member     memberCommands     `cmd:"" help:"Manage an organisation's people, and make links into their accounts."`
	Team       teamCommands       `cmd:"" help:"Manage the teams that limit what tokens and members see."`
	SSO        ssoCommands        `cmd:"" name:"sso" help:"Manage an organisation's own single sign-on."`
	Instance   instanceCommands   `cmd:"" help:"Manage an organisation's instances."`
	Datasource datasourceCommands `cmd:"" help:"Manage an organisation's datasources."`
	Tunnel     tunnelCommands     `cmd:"" help:"Manage an organisation's tunnels to its private networks."`
	Token      tokenCommands      `cmd:"" help:"Manage an organisation's tokens."`
	Mask       maskCommands       `cmd:"" help:"Manage the patterns that are masked in an organisation's telemetry."`
	DropRules  dropRuleCommands   `cmd:"" help:"Bring drop rules to a collector."`
	Audit      auditCommands      `cmd:"" help:"Read an organisation's audit log."`
	MasterKeys masterKeyCommands  `cmd:"" name:"master-key" help:"Change the key that encrypts stored secrets."`
	SigningKey signingKeyCommands `cmd:"" help:"Manage the keys that sign access tokens."`
	Version    versionCommand     `cmd:"" help:"Print the version."`
}

// env is what every command runs with. A command's result goes to out, and all else to notices.
type env struct {
	*settings
	ctx          context.Context
	in           io.Reader
	out, notices io.Writer
	// devDir is the data folder of the dev that the command acts on, if it does.
	devDir string
}

func main() {
	runtime.MemProfileRate = 4 << 20 // at the default, sampling takes up to 2% of a call
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(&env{ctx: ctx, in: os.Stdin, out: os.Stdout, notices: os.Stderr}, os.Args[1:]))
}

func run(e *env, arguments []string) (exitCode int) {
	var commands cli
	parser := kong.Must(&commands, kong.Name("spanglass"), kong.Writers(e.out, e.notices),
		kong.Description("A multi-tenant MCP server for investigating production."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.WithHyphenPrefixedParameters(true))
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	}
	chosen, err := parser.Parse(arguments)
	if err != nil {
		e.notef("spanglass: %v\nAdd --help to see how a command is used.", err)
		return 2
	}
	e.settings = &commands.settings
	if err := chosen.Run(e); err != nil {
		e.notef("spanglass: %v", err)
		if known, ok := errors.AsType[*fault.Error](err); ok && known.Hint != "" {
			e.notef("%s", known.Hint)
		}
		return 1
	}
	return 0
}

func (e *env) printf(format string, args ...any) { _, _ = fmt.Fprintf(e.out, format+"\n", args...) }

func (e *env) notef(format string, args ...any) { _, _ = fmt.Fprintf(e.notices, format+"\n", args...) }

// table prints rows in aligned columns under a heading, whose columns are split by spaces.
func (e *env) table(heading string, rows [][]string) error {
	writer := tabwriter.NewWriter(e.out, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{strings.Fields(heading)}, rows...) {
		_, _ = fmt.Fprintln(writer, strings.Join(row, "\t")) // Flush reports it
	}
	return writer.Flush()
}

type versionCommand struct{}

func (versionCommand) Run(e *env) error {
	e.printf("spanglass %s", version.String())
	return nil
}
