package browser

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// Leave runs a statement that leads to another page, and waits for that. Unlike Load, it also
// follows the browser to a page that it had kept, or to an error page of its own.
func (t *Tab) Leave(statement string) {
	t.t.Helper()
	mark := t.quote(rand.Text())
	// Run at once, it could replace the page before the browser has answered.
	later := fmt.Sprintf("window.leaving = %s; setTimeout(() => { %s })", mark, statement)
	t.Do(statement, chromedp.Evaluate[chromedp.Void](later))
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	arrived := chromedp.Evaluate[bool](fmt.Sprintf(`window.leaving !== %s && document.readyState === "complete"`, mark))
	for ctx.Err() == nil {
		// An error here means that the page is being replaced.
		if done, err := chromedp.Run(ctx, arrived); err == nil && done {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.t.Fatalf("%s: no page loaded; the page says:\n%s", statement, t.Text())
}

// Reopen hands the tab to another test, at an address, with only these cookies and no history. It is for
// a long table of subtests that run in turn, as a new tab costs more than several pages do.
func (t *Tab) Reopen(test testing.TB, site, path string, cookies []*http.Cookie) {
	test.Helper()
	owner := t.t
	t.t = test
	test.Cleanup(func() {
		t.reportComplaints()
		t.t = owner
	})
	t.command(network.ClearBrowserCookies)
	t.Adopt(site, cookies)
	t.Go(site + path)
	t.command(page.ResetNavigationHistory)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.posts = nil
}

func (t *Tab) command(command cdp.Command[cdp.Empty, cdp.Empty]) {
	t.t.Helper()
	if _, err := chromedp.Call(t.ctx, command, cdp.Empty{}); err != nil {
		t.t.Fatal(err)
	}
}

// Posts counts the forms that the tab has sent to an address, by script or not.
func (t *Tab) Posts(address string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(t.posts), func(to string) bool { return to != address }))
}
