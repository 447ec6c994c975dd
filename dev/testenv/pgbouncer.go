package testenv

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"example.com/spanglass/internal/child"
)

// PgBouncer is a real one before one database, on a socket of its own.
type PgBouncer struct {
	// URL leads to the same database through it.
	URL string

	adminURL string
}

// StartPgBouncer runs one until the test ends. Each setting is a line of its file, such as pool_mode=session.
// exceptions are the settings of this database alone.
func StartPgBouncer(t testing.TB, databaseURL, exceptions string, settings ...string) *PgBouncer {
	t.Helper()
	target, err := pgx.ParseConfig(databaseURL)
	must(t, err)
	dir, account := OpenDir(t), ""
	if os.Geteuid() == 0 { // it does not run as root, and must reach Postgres's socket
		info, err := os.Stat(target.Host)
		must(t, err)
		owner := info.Sys().(*syscall.Stat_t)
		must(t, os.Chown(dir, int(owner.Uid), int(owner.Gid)))
		account = "user=" + userName(t, owner.Uid)
	}
	file := filepath.Join(dir, "pgbouncer.ini")
	text := fmt.Sprintf("[databases]\n%s = host=%s user=%s %s\n[pgbouncer]\nunix_socket_dir=%s\nauth_type=any\nadmin_users=%s\n%s\n%s\n",
		target.Database, target.Host, target.User, exceptions, dir, target.User, account, strings.Join(settings, "\n"))
	must(t, os.WriteFile(file, []byte(text), 0o644))                              //nolint:gosec // it holds no secret
	process, err := child.Spawn(exec.Command("pgbouncer", file), syscall.SIGKILL) //nolint:gosec // the test's own file
	if err != nil {
		t.Fatalf("%v; make test installs it", err)
	}
	t.Cleanup(func() { process.Stop(0) })
	Eventually(t, Patience, "PgBouncer listens", func() bool {
		conn, err := net.Dial("unix", filepath.Join(dir, ".s.PGSQL.6432"))
		return err == nil && conn.Close() == nil
	})
	urlOf := func(database string) string {
		return "postgres://" + target.User + "@/" + database + "?port=6432&sslmode=disable&host=" + url.QueryEscape(dir)
	}
	return &PgBouncer{URL: urlOf(target.Database), adminURL: urlOf("pgbouncer")}
}

// Command runs a command of its admin console, such as SET pool_mode=transaction.
func (p *PgBouncer) Command(t testing.TB, command string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), p.adminURL)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), command)
	must(t, err)
}

func userName(t testing.TB, uid uint32) string {
	t.Helper()
	account, err := user.LookupId(fmt.Sprint(uid))
	must(t, err)
	return account.Username
}
