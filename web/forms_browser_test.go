package web_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/testenv/browser"
)

// fillIn finds a form by its address and a value that it holds, and types into it what a person could.
const fillIn = `((action, about, typed) => {
	window.form = [...document.forms].find(one => one.method === "post" && one.getAttribute("action") === action &&
		(!about || [...new FormData(one).values()].includes(about)));
	for (const [name, values] of Object.entries(typed)) {
		const controls = [...form.elements].filter(one => one.name === name && one.type !== "hidden");
		if (!controls.length) throw new Error("the form has no " + name);
		for (const control of controls) {
			if (["checkbox", "radio"].includes(control.type)) control.checked = values.includes(control.value);
			else control.value = values[0];
			control.dispatchEvent(new Event("change", {bubbles: true}));
		}
	}
	for (const fold of document.querySelectorAll("details")) fold.open ||= fold.contains(form);
	(form.closest("[popover]") ?? form.querySelector("[popover]"))?.showPopover();
	window.button = [...form.elements].findLast(one => one.type === "submit");
	if (!button.checkVisibility() || !form.checkValidity()) throw new Error("a person could not send " + form.outerHTML);
	return form.action;
})(...%s)`

// doubleClick has its second click come before any answer can.
const doubleClick = "button.click(); setTimeout(() => button.click(), 1)"

// inBrowser is sent for a real browser, which also runs the console's scripts and keeps a history.
func (o office) inBrowser(t *testing.T, row formRow, tab *browser.Tab) {
	action, _ := o.open(t, row)
	tab.Reopen(t, o.server.URL, row.under(home(o.Org))+o.fill(row.page), o.owner.Cookies(t))
	opened := tab.URL()
	arguments, err := json.Marshal([]any{action, o.fill(row.about), form(t, o.fill(row.typed))})
	must(t, err)
	address := browser.Eval[string](tab, fmt.Sprintf(fillIn, arguments))

	tab.Leave(doubleClick)
	after, secret := o.changes(t), secretForm.FindString(tab.Text())
	if (secret != "") != row.secret || browser.Eval[bool](tab, `!!document.querySelector(".notice.bad:not([hidden])")`) {
		t.Fatalf("a double click leads to:\n%s", tab.Text())
	}
	step := func(name, statement, wantSecret string) {
		t.Helper()
		if statement != "" {
			tab.Leave(statement)
		}
		switch text := tab.Text(); {
		case !strings.HasPrefix(tab.URL(), o.server.URL):
			t.Fatalf("%s gives an error of the browser's: %s", name, text)
		case tab.Posts(address) != 1 || o.changes(t) != after:
			t.Fatalf("after %s, the form has been sent %d times, or something has changed", name, tab.Posts(address))
		case secretForm.FindString(text) != wantSecret:
			t.Errorf("after %s, want the secret %q in:\n%s", name, wantSecret, text)
		case !row.answers && strings.Contains(text, "What you typed is filled in again"):
			t.Errorf("after %s, what was saved is offered as a draft", name)
		case browser.Eval[bool](tab, `[...document.forms].some(one => one.ariaBusy)`):
			t.Errorf("after %s, a form cannot be sent", name)
		case browser.Eval[bool](tab, `[...document.querySelectorAll("input")].some(one => one.value.endsWith("/hush"))`):
			t.Errorf("after %s, a field holds a secret that was saved", name)
		}
	}
	step("a double click", "", secret)
	step("a reload", "location.reload()", secret)
	// A script that leads to the same address leaves nothing to go back to.
	if browser.Eval[bool](tab, "navigation.canGoBack") {
		step("Back", "history.back()", "")
		step("Forward", "history.forward()", secret)
	} else if tab.URL() != opened {
		t.Errorf("Back does not lead from %s to the form", tab.URL())
	}
}

// alwaysInBrowser holds for the forms with the most to lose, and for one of each other way to send a form: by a button, after
// a question, as a text, and from outside an organisation. make test-forms runs them all.
func (r formRow) alwaysInBrowser() bool {
	return r.secret || r.tunnelled || r.answers ||
		slices.Contains([]string{"/plans/{id}/approve", "/dashboards/{dashboard}/delete", "/commands", "/signup"}, r.route)
}

func TestNoFormLosesAnythingInChromium(t *testing.T) {
	t.Parallel()
	offices, tab := startOffices(t), browser.Start(t).Tab(t)
	all := os.Getenv("SPANGLASS_ALL_FORMS") != ""
	if !all {
		t.Log("only some forms are sent in Chromium: make test-forms sends them all")
	}
	for _, row := range formRows {
		if row.inPlace || (!all && !row.alwaysInBrowser()) {
			continue
		}
		t.Run(strings.TrimPrefix(row.route, "/"), func(t *testing.T) { offices.open(t, row).inBrowser(t, row, tab) })
	}
}
