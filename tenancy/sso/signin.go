package sso

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/connectors/openid"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/team"
)

// Door is an organisation's provider, ready for one step of a sign-in.
type Door struct {
	store    *Store
	settings stored
	provider *openid.Provider
}

// client reaches the issuer, and each endpoint that it names, only through the egress guard.
func (s *Store) client(org queries.Org, provider stored) openid.Client {
	client := openid.Client{
		Issuer: provider.Issuer, ID: provider.ClientID, Scopes: []string{"profile"},
		HTTP: egress.NewHTTPClient("the identity provider", s.guard.With(org.EgressAllow).DialContext, openid.Timeout),
	}
	if provider.rules.needGroups() {
		client.Scopes = append(client.Scopes, "groups")
	}
	return client
}

// Open finds an organisation's provider. An organisation that has none gets the same error as one that
// does not exist.
func (s *Store) Open(ctx context.Context, public *url.URL, slug string) (Door, error) {
	door := Door{store: s}
	var org queries.Org
	err := s.db.Global(ctx, func(q *queries.Queries) (err error) {
		if org, err = q.GetOrgBySlug(ctx, strings.ToLower(slug)); err != nil {
			return err
		}
		if err := q.EnterOrg(ctx, org.ID); err != nil {
			return err
		}
		door.settings, err = read(ctx, q, org.ID)
		return err
	})
	if db.IsMissing(err) || db.IsBadData(err) || (err == nil && !door.settings.exists()) {
		return Door{}, fault.New(fault.NotFound, "no organisation with this name has single sign-on").
			WithHint("Check the name, or sign in another way.")
	} else if err != nil {
		return Door{}, err
	}
	secret, err := s.keys.Open(org.ID, door.settings.ID, door.settings.SealedSecret)
	if err != nil {
		return Door{}, err
	}
	client := s.client(org, door.settings)
	client.Secret, client.RedirectURL = string(secret), public.String()+CallbackPath(org.Slug)
	door.provider, err = client.Discover(ctx)
	return door, err
}

// Address is where the browser goes to sign in.
func (d Door) Address(challenge openid.Challenge) string { return d.provider.Address(challenge) }

// Return is a browser that has come back from the provider.
type Return struct {
	Challenge openid.Challenge
	Code      string
	// Present, Offer and Agreed are as in person.Arrival.
	Present person.Person
	Offer   person.Offer
	Agreed  string
}

// Enter completes a sign-in. The session has no secret if the browser is to keep the one that it has.
func (d Door) Enter(ctx context.Context, back Return) (session person.Session, err error) {
	arrival, groups, err := d.identify(ctx, back)
	if err != nil {
		return person.Session{}, err
	}
	var refusal error
	err = d.store.db.InOrg(ctx, arrival.Org, func(q *queries.Queries) error {
		// Not ChangeOrg, or each sign-in would drop the organisation's cached settings.
		if _, err := q.LockOrg(ctx, arrival.Org); err != nil {
			return err
		}
		now, err := read(ctx, q, arrival.Org)
		if err != nil {
			return err
		}
		if now.version() != d.settings.version() {
			return fault.New(fault.Conflict, "single sign-on has just been changed").WithHint("Start again.")
		}
		teams, err := team.Read(ctx, q, arrival.Org)
		if err != nil {
			return err
		}
		arrival.Ruled, arrival.Given = len(now.rules) > 0, now.rules.standing(groups, teams)
		session, refusal, err = person.Arrive(ctx, q, arrival)
		return err
	})
	if err != nil {
		return person.Session{}, err
	}
	return session, refusal
}

func (d Door) identify(ctx context.Context, back Return) (arrival person.Arrival, groups []string, err error) {
	wanted, claim := []string{"email"}, d.settings.GroupsClaim
	if d.settings.rules.needGroups() {
		wanted = append(wanted, claim)
	}
	claims, err := d.provider.Identify(ctx, back.Challenge, back.Code, wanted...)
	switch {
	case err != nil:
		return arrival, nil, err
	case !isPlain(claims.Subject):
		return arrival, nil, fault.New(fault.Upstream, "the ID token's subject is not one short line")
	case d.settings.rules.needGroups() && claims.Withholds(claim):
		return arrival, nil, fault.New(fault.Forbidden, "you are in too many groups for the identity provider to list").
			WithHint("Its admin can have it send only the groups that are assigned to this application.")
	}
	arrival = person.Arrival{
		Org: d.settings.OrgID, Subject: claims.Subject, Required: d.settings.Required,
		Present: back.Present, Offer: back.Offer, Agreed: back.Agreed,
	}
	// Microsoft Entra has no email for a user without a mailbox, but their user name is an address.
	for _, text := range slices.Concat(claims.Texts("email"), claims.Texts("preferred_username"), claims.Texts("upn")) {
		if arrival.Email, err = person.ParseEmail(text); err == nil {
			return arrival, claims.Texts(claim), nil
		}
	}
	return arrival, nil, fault.New(fault.Forbidden, "the identity provider gave no email address for you").
		WithHint("Its admin must let this application read the claim email.")
}
