// Package browser drives the console in headless Chromium, as a person would: by labels and the text of buttons.
//
//	tab := browser.Start(t).Tab(t)
//	tab.Go(server.URL + "/signin")
//	tab.Fill("Email", "ada@example.test")
//	tab.Submit("Sign in")
//	tab.Want("Overview")
//
// Starting Chromium is slow, so start it in one test of a package, and open a tab in each subtest.
package browser

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// patience bounds each step. It is only ever used up by a failing test.
const patience = time.Minute

// Browser is a running Chromium that can reach only loopback.
type Browser struct {
	ctx context.Context
}

// Start runs Chromium until the test ends.
func Start(t testing.TB) *Browser {
	t.Helper()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program(t)), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
		chromedp.Flag("allow-pre-commit-input", true),  // or a click is dropped on a page that has loaded but not yet painted
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it starts in no other way
	})
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("Chromium did not start: %v", err)
	}
	return &Browser{ctx: ctx}
}

func program(t testing.TB) string {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"}
	if chosen := os.Getenv("SPANGLASS_CHROMIUM"); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("Chromium is missing: run dev/scripts/need chromium, or set SPANGLASS_CHROMIUM to its path")
	return ""
}

// Tab is a page with cookies of its own. Any step that fails ends its test.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mu         sync.Mutex
	complaints []string
	// posts are the addresses that it has posted to.
	posts []string
}

// Tab opens a tab at desktop size. The test fails if a page breaks its security policy or a script throws,
// unless it takes those with Complaints.
func (b *Browser) Tab(t testing.TB) *Tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	tab := &Tab{t: t, ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		tab.reportComplaints()
	})
	if err := chromedp.Listen(ctx, tab.hear); err != nil {
		t.Fatalf("no tab opened: %v", err)
	}
	tab.Look(Light)
	return tab
}

func (t *Tab) hear(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		t.complaints = append(t.complaints, event.ExceptionDetails.Text)
		if thrown := event.ExceptionDetails.Exception; thrown != nil {
			t.complaints = append(t.complaints, thrown.Description)
		}
	case *network.EventRequestWillBeSent:
		if event.Request.Method == http.MethodPost {
			t.posts = append(t.posts, event.Request.URL)
		}
	case *log.EventEntryAdded:
		// An error page counts as a network error, and is the test's own to judge.
		if event.Entry.Level == log.EntryLevelError && event.Entry.Source != log.EntrySourceNetwork {
			t.complaints = append(t.complaints, event.Entry.Text)
		}
	}
}

func (t *Tab) reportComplaints() {
	if complaints := t.Complaints(); len(complaints) > 0 {
		t.t.Errorf("the browser complained:\n%s", strings.Join(complaints, "\n"))
	}
}

// Complaints returns, and forgets, the policy violations and script errors so far.
func (t *Tab) Complaints() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := t.complaints
	t.complaints = nil
	return taken
}

// Do runs any chromedp actions. what names them in a failure.
func (t *Tab) Do(what string, actions ...chromedp.Action[chromedp.Void]) {
	t.t.Helper()
	run(t, what, chromedp.Steps(actions...))
}

func run[T any](t *Tab, what string, action chromedp.Action[T]) T {
	t.t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		t.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// Eval returns the value of a JavaScript expression in the page.
func Eval[T any](t *Tab, expression string) T {
	t.t.Helper()
	return run(t, expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}
