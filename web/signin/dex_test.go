package signin_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/tenancy/sso"
)

const dexConfig = `
issuer: http://%[1]s/dex
storage: {type: memory}
web: {http: "%[1]s"}
oauth2: {skipApprovalScreen: true}
staticClients: [{id: spanglass, name: Spanglass, secret: a-client-secret, redirectURIs: ["%[2]s"]}]
enablePasswordDB: true
staticPasswords:
  - {userID: "1", username: owner, email: "%[3]s", hash: "%[5]s"}
  - {userID: "2", username: employee, email: "%[4]s", hash: "%[5]s", groups: [payments, canteen]}
`

func throughDex(t *testing.T, chromium *browser.Browser) {
	program, err := exec.LookPath("dex")
	if err != nil {
		t.Skip("NOT TESTED AGAINST A REAL PROVIDER: dex is not on PATH. The same steps run against a mock.")
	}
	throughProvider(t, chromium, func(redirectURI, owner, claimed string) outsideProvider {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		address, config := free.Addr().String(), filepath.Join(t.TempDir(), "dex.yaml")
		hash, err := bcrypt.GenerateFromPassword([]byte(testenv.Password), bcrypt.DefaultCost)
		must(t, err)
		must(t, os.WriteFile(config, fmt.Appendf(nil, dexConfig, address, redirectURI, owner, claimed, hash), 0o600))
		must(t, free.Close())
		dex := exec.CommandContext(t.Context(), program, "serve", config) //nolint:gosec // the developer's own program
		dex.Stderr = t.Output()
		must(t, dex.Start())
		t.Cleanup(func() { _ = dex.Wait() })
		testenv.Eventually(t, testenv.Patience, "Dex listens", func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
		settings := sso.Settings{Issuer: "http://" + address + "/dex", ClientID: "spanglass", Secret: "a-client-secret"}
		return outsideProvider{settings, func(tab *browser.Tab, button, email string, _ ...string) {
			tab.Submit(button)
			tab.Fill("Email Address", email)
			tab.Fill("Password", testenv.Password)
			tab.Submit("Login")
		}}
	})
}
