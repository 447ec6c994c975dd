package sso

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/connectors/openid"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/team"
)

// An access token lasts an hour, and a grant lapses after 90 days anyway.
const shortestFresh, longestFresh = time.Hour, 90 * 24 * time.Hour

// Settings change a provider. What is empty or nil stays as it is.
type Settings struct {
	Issuer, ClientID, Secret, GroupsClaim string
	// Groups are rules such as sre=admin, staff=member and payments=team:pay.
	Groups   []string
	Required *bool
	// Fresh is a duration such as 7d.
	Fresh string
}

// Set stores an organisation's provider, once a new issuer has answered.
func (s *Store) Set(ctx context.Context, who principal.Principal, settings Settings) (saved Provider, err error) {
	var before, after stored
	var own queries.Org
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) (err error) {
		if before, after, err = s.draft(ctx, q, who, settings); err == nil {
			own, err = q.GetOrg(ctx, who.Org)
		}
		return err
	})
	if err == nil && after.Issuer != before.Issuer {
		_, err = s.client(own, after).Discover(ctx)
	}
	if err != nil {
		return Provider{}, err
	}
	ctx = seen.NewContext(ctx, before.version()) // the one whose issuer was compared
	err = s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) (err error) {
		if before, after, err = s.draft(ctx, q, who, settings); err == nil {
			saved, err = save(ctx, q, who, before, after)
		}
		return err
	})
	return saved, err
}

// draft returns the provider as it is, and as the settings would leave it.
func (s *Store) draft(
	ctx context.Context, q *queries.Queries, who principal.Principal, settings Settings,
) (before, after stored, err error) {
	if before, err = readAsOwner(ctx, q, who); err != nil {
		return before, after, err
	}
	teams, err := team.Read(ctx, q, who.Org)
	if err != nil {
		return before, after, err
	}
	after = before
	if !before.exists() {
		after.OrgID, after.ID = who.Org, db.NewID()
		after.GroupsClaim, after.FreshSeconds = DefaultGroupsClaim, int32(DefaultFresh.Seconds())
	}
	if err := after.apply(settings, teams); err != nil {
		return before, after, err
	}
	if secret := strings.TrimSpace(settings.Secret); secret != "" {
		after.SealedSecret, err = s.seal(after, secret)
	} else if after.Issuer != before.Issuer {
		// Or the stored one could be sent to any server.
		err = fault.Invalid("a new issuer needs its client secret")
	}
	if err != nil || after.isLike(before) {
		return before, after, err // the same change sent twice is no conflict
	}
	after.Version++
	return before, after, before.checkSeen(ctx)
}

func (s stored) isLike(other stored) bool {
	return s.Issuer == other.Issuer && s.ClientID == other.ClientID && s.GroupsClaim == other.GroupsClaim &&
		s.Required == other.Required && s.FreshSeconds == other.FreshSeconds &&
		bytes.Equal(s.SealedSecret, other.SealedSecret) && slices.EqualFunc(s.rules, other.rules, rule.equal)
}

// seal keeps the stored bytes if they hold the same secret.
func (s *Store) seal(provider stored, secret string) ([]byte, error) {
	if s.keys == nil {
		return nil, fault.Invalid("SPANGLASS_MASTER_KEY is not set, and the client secret is stored under it")
	}
	if held, err := s.keys.Open(provider.OrgID, provider.ID, provider.SealedSecret); err == nil && string(held) == secret {
		return provider.SealedSecret, nil
	}
	return s.keys.Seal(provider.OrgID, provider.ID, []byte(secret))
}

func (s *stored) apply(settings Settings, teams team.Teams) (err error) {
	s.Issuer = cmp.Or(strings.TrimSpace(settings.Issuer), s.Issuer)
	s.ClientID = cmp.Or(strings.TrimSpace(settings.ClientID), s.ClientID)
	s.GroupsClaim = cmp.Or(strings.TrimSpace(settings.GroupsClaim), s.GroupsClaim)
	s.Required = *cmp.Or(settings.Required, &s.Required)
	switch {
	case s.Issuer == "" || s.ClientID == "":
		return fault.Invalid("single sign-on needs an issuer and a client id")
	case !isPlain(s.Issuer) || !isPlain(s.ClientID) || !isPlain(s.GroupsClaim):
		return fault.Invalid("the issuer, client id and groups claim must each be one line of at most %d bytes", longestText)
	}
	if s.Issuer, err = openid.ParseIssuer(s.Issuer); err != nil {
		return err
	}
	if text := strings.TrimSpace(settings.Fresh); text != "" {
		fresh, err := timespec.ParseDuration(text)
		if err != nil || fresh < shortestFresh || fresh > longestFresh {
			return fault.Invalid("%.40q is not a period from 1h to 90d, such as 12h or 7d", text)
		}
		s.FreshSeconds = int32(fresh.Seconds())
	}
	if settings.Groups != nil {
		if s.rules, err = parseRules(settings.Groups, teams); err != nil {
			return err
		}
	}
	s.Rules, err = json.Marshal(s.rules)
	return err
}

func save(ctx context.Context, q *queries.Queries, who principal.Principal, before, after stored) (Provider, error) {
	if err := startAfresh(ctx, q, who, before, after); err != nil {
		return Provider{}, err
	}
	shown, err := after.describe(ctx, q, who)
	if err != nil || after.Version == before.Version {
		return shown, err
	}
	if after.Required && !before.Required && !shown.Proven {
		return Provider{}, fault.New(fault.Conflict, "single sign-on cannot be required until it has worked for the owner").
			WithHint("Save it without the requirement, sign in through it, and then require it.")
	}
	if err := q.PutProvider(ctx, queries.PutProviderParams(after.SsoProvider)); err != nil {
		return Provider{}, err
	}
	return shown, audit.Change(ctx, q, who, "sso.set", audit.Details{
		"issuer": shown.Issuer, "client_id": shown.ClientID, "groups_claim": shown.GroupsClaim,
		"groups": strings.Join(shown.Groups, "\n"), "required": strconv.FormatBool(shown.Required),
		"fresh": timespec.FormatDuration(shown.Fresh),
	})
}

// startAfresh forgets what held only for an earlier issuer or client.
func startAfresh(ctx context.Context, q *queries.Queries, who principal.Principal, before, after stored) error {
	if !before.exists() || (after.Issuer == before.Issuer && after.ClientID == before.ClientID) {
		return nil
	}
	was, err := before.describe(ctx, q, who)
	switch {
	case err != nil:
		return err
	case after.Required:
		return fault.New(fault.Conflict, "a new issuer or client id cannot be required until it has worked for the owner").
			WithHint("Save it without the requirement, sign in through it, and then require it.")
	case after.Issuer == before.Issuer:
		return q.ForgetSignIns(ctx, who.Org)
	case was.Provided > 0:
		return fault.New(fault.Conflict, "some members have no other way in than the present issuer").
			WithHint("To change it, first remove single sign-on, which removes them. They can join again through the new one.")
	}
	_, err = person.ForgetProvider(ctx, q, who)
	return err
}

// Remove ends single sign-on, and removes the members who have no other way in. It returns how many
// those were.
func (s *Store) Remove(ctx context.Context, who principal.Principal) (members int, err error) {
	err = s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		found, err := readAsOwner(ctx, q, who)
		if err != nil {
			return err
		}
		if !found.exists() {
			return fault.New(fault.NotFound, "this organisation has no single sign-on")
		}
		if err := found.checkSeen(ctx); err != nil {
			return err
		}
		if members, err = person.ForgetProvider(ctx, q, who); err != nil {
			return err
		}
		if err := q.DeleteProvider(ctx, who.Org); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "sso.remove", audit.Details{"issuer": found.Issuer})
	})
	return members, err
}
