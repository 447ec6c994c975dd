package members_test

import (
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/person"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m.Run)) }

func TestTheMembersPageFollowsTheViewersRole(t *testing.T) {
	org := testenv.Start(t).NewOrg(t)
	owner, admin, member := org.Member(t, person.RoleOwner), org.Member(t, person.RoleAdmin), org.Member(t, person.RoleMember)
	page, guest := "/o/"+org.Slug+"/members", "guest@example.test"
	post := func(who *testenv.Visitor, action, email, role string, want int) string {
		t.Helper()
		reply := who.Post(t, page+"/"+action, url.Values{"email": {email}, "role": {role}})
		if reply.Status != want {
			t.Fatalf("%s: %s %s as %s: status %d, want %d", who.Role, action, email, role, reply.Status, want)
		}
		return reply.Location
	}
	shows := func(who *testenv.Visitor, text string, want bool) {
		t.Helper()
		if reply := who.Get(t, page); reply.Status != http.StatusOK || strings.Contains(reply.Body, text) != want {
			t.Errorf("%s: status %d; should the page show %q? %v", who.Role, reply.Status, text, want)
		}
	}

	if !strings.Contains(admin.Get(t, post(admin, "invite", guest, "admin", http.StatusSeeOther)).Body, admin.URL+"/invite/sgi_") {
		t.Error("the new link is not shown")
	}
	shows(admin, "sgi_", false)
	shows(admin, guest, true)
	shows(member, guest, false)
	shows(member, owner.Person.Email, true)
	shows(admin, `value="owner"`, false)
	shows(owner, `value="owner"`, true)

	post(member, "invite", guest, "member", http.StatusForbidden)
	post(member, "role", member.Person.Email, "admin", http.StatusForbidden)
	post(admin, "role", admin.Person.Email, "owner", http.StatusForbidden)
	post(admin, "role", member.Person.Email, "boss", http.StatusBadRequest)
	post(owner, "remove", owner.Person.Email, "", http.StatusConflict)
	post(admin, "withdraw", guest, "", http.StatusSeeOther)
	post(admin, "withdraw", guest, "", http.StatusNotFound)

	post(owner, "role", admin.Person.Email, "member", http.StatusSeeOther)
	shows(admin, "Create invitation", false)
	post(member, "remove", member.Person.Email, "", http.StatusSeeOther)
	if status := member.Get(t, page).Status; status != http.StatusNotFound {
		t.Errorf("after leaving, the page has the status %d", status)
	}
}
