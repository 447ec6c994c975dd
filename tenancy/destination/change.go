package destination

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"example.com/spanglass/connectors/webhook"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/tunnel/via"
)

const (
	mostDestinations = 50
	longestName      = 64
)

// Settings are a destination as a person or a script wrote it. What is nil keeps its value, or has its default.
type Settings struct {
	Name    *string `json:"name,omitempty"`
	Kind    *string `json:"kind,omitempty" doc:"slack or webhook. It cannot be changed"`
	URL     *string `json:"url,omitempty" doc:"Never shown again"`
	Secret  *string `json:"secret,omitempty" doc:"For a webhook: whsec_ and base64. If empty, or left out of a new one, one is made and shown once"`
	Tunnel  *string `json:"tunnel,omitempty" doc:"The name of the tunnel to post through; empty for none. A change needs the URL again"`
	Default *bool   `json:"default,omitempty" doc:"Whether it hears of the alerts that name no destination. True unless given"`
}

// Saved is a destination that was just stored.
type Saved struct {
	Destination
	// Secret is set if a signing secret was made. It cannot be had again.
	Secret string
}

// Version differs between destinations, and after each change to one.
func (d Destination) Version() string {
	return seen.Of(d.ID, d.Name, d.Default, d.Tunnel.Stored(), d.sealed)
}

// SignsWith reports whether a secret that was made for a destination is still the one in force.
func (s *Store) SignsWith(d Destination, secret string) bool {
	endpoint, err := d.Open(s.keys, d.sealed)
	return err == nil && endpoint.Secret == secret
}

// Create stores a destination.
func (s *Store) Create(ctx context.Context, who principal.Principal, settings Settings) (saved Saved, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return Saved{}, err
	}
	err = s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		all, err := Read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		if len(all) >= mostDestinations {
			return fault.New(fault.Conflict, "the organisation has %d destinations, which is the most", len(all)).WithHint("Remove one first.")
		}
		blank := Destination{Ref: outbox.Ref{Org: who.Org, ID: db.NewID()}, Default: true}
		saved, err = s.save(ctx, q, who, "destination.create", blank, settings)
		return err
	})
	return saved, err
}

// Update changes the destination of a name or an id. What was waiting goes to a corrected URL at once.
func (s *Store) Update(ctx context.Context, who principal.Principal, name string, settings Settings) (saved Saved, err error) {
	err = s.managing(ctx, who, name, func(q *queries.Queries, current Destination) error {
		if err := seen.Check(ctx, "the destination", current.Version()); err != nil {
			return err
		}
		saved, err = s.save(ctx, q, who, "destination.update", current, settings)
		return err
	})
	return saved, err
}

func (s *Store) save(
	ctx context.Context, q *queries.Queries, who principal.Principal, action string, before Destination, settings Settings,
) (saved Saved, err error) {
	if saved.Destination, err = settings.applyTo(before); err != nil {
		return Saved{}, err
	}
	keepsURL := before.sealed != nil && settings.URL == nil
	if saved.Tunnel, err = via.ChooseForWebhook(ctx, q, who.Org, settings.Tunnel, before.Tunnel, keepsURL); err != nil {
		return Saved{}, err
	}
	said := saved.details()
	if settings.URL != nil || settings.Secret != nil || before.sealed == nil {
		if saved.sealed, saved.Secret, err = s.reseal(saved.Destination, settings); err != nil {
			return Saved{}, err
		}
		said["endpoint"] = "set"
	}
	if saved.Destination, err = write(ctx, q, saved.Destination); db.IsDuplicate(err) {
		err = fault.New(fault.Conflict, "there is already a destination named %q", said["name"]).WithHint("Choose another name.")
	}
	if err != nil {
		return Saved{}, err
	}
	if _, err := hasten(ctx, q, saved.Ref); err != nil {
		return Saved{}, err
	}
	return saved, audit.Change(ctx, q, who, action, said)
}

func write(ctx context.Context, q *queries.Queries, d Destination) (Destination, error) {
	row, err := q.SaveDestination(ctx, queries.SaveDestinationParams{
		OrgID: d.Org, ID: d.ID, Name: d.Name, Kind: string(d.Kind), IsDefault: d.Default, SealedEndpoint: d.sealed,
		TunnelID: d.Tunnel.Stored(),
	})
	return fromRow(row, d.Tunnel.Name), err
}

func (s Settings) applyTo(d Destination) (Destination, error) {
	if s.Name != nil {
		d.Name = strings.TrimSpace(*s.Name)
	}
	// A name goes in paths and in lists with commas. One with a slash is more likely a misplaced URL.
	isOdd := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(",/", r) }
	if length := utf8.RuneCountInString(d.Name); length == 0 || length > longestName || !utf8.ValidString(d.Name) ||
		strings.ContainsFunc(d.Name, isOdd) || uuid.Validate(d.Name) == nil {
		return d, fault.Invalid("a destination's name must be one line of 1 to %d characters, without a comma or a slash", longestName)
	}
	if s.Kind != nil {
		kind := Kind(strings.ToLower(strings.TrimSpace(*s.Kind)))
		if d.Kind != "" && kind != d.Kind {
			return d, fault.Invalid("a destination's kind cannot be changed").WithHint("Add another destination.")
		}
		d.Kind = kind
	}
	if d.Kind != Slack && d.Kind != Webhook {
		return d, fault.Invalid("kind must be slack or webhook")
	}
	if s.Default != nil {
		d.Default = *s.Default
	}
	return d, nil
}

// reseal returns the endpoint to store, and a secret if it made one.
func (s *Store) reseal(d Destination, settings Settings) (sealed []byte, made string, err error) {
	// One that was sealed with a lost key can still be replaced.
	endpoint, err := d.Open(s.keys, d.sealed)
	if err != nil && settings.URL == nil {
		return nil, "", err
	}
	if settings.URL != nil {
		endpoint.URL = strings.TrimSpace(*settings.URL)
	}
	if settings.Secret != nil {
		endpoint.Secret = strings.TrimSpace(*settings.Secret)
	}
	if endpoint.URL == "" {
		return nil, "", fault.Invalid("url is required")
	}
	if endpoint.URL, err = webhook.ParseURL(endpoint.URL); err != nil {
		return nil, "", fault.Invalid("url: %v", err)
	}
	switch {
	case d.Kind == Slack && endpoint.Secret != "":
		return nil, "", fault.Invalid("Slack takes no signing secret").WithHint("Leave it out: the URL is the credential.")
	case d.Kind == Slack:
	case strings.HasPrefix(endpoint.URL, "https://hooks.slack.com/services/"):
		return nil, "", fault.Invalid("that is a Slack URL, and Slack refuses a webhook's body").WithHint("Set kind to slack.")
	case endpoint.Secret == "":
		made = webhook.NewSecret()
		endpoint.Secret = made
	default:
		if endpoint.Secret, err = webhook.ParseSecret(endpoint.Secret); err != nil {
			return nil, "", err
		}
	}
	sealed, err = d.Seal(s.keys, endpoint)
	return sealed, made, err
}

// Delete removes a destination, and whatever it has not been sent yet. It returns the destination as it was.
func (s *Store) Delete(ctx context.Context, who principal.Principal, name string) (deleted Destination, err error) {
	err = s.managing(ctx, who, name, func(q *queries.Queries, current Destination) error {
		if err := seen.Check(ctx, "the destination", current.Version()); err != nil {
			return err
		}
		deleted = current
		watches, err := q.CountWatchesOfDestination(ctx, current.Org, current.ID)
		if err != nil {
			return err
		}
		if watches > 0 {
			return fault.New(fault.Conflict, "%d of the watches post to %q", watches, current.Name).WithHint("Take it off them first.")
		}
		if err := q.DeleteDestination(ctx, current.Org, current.ID); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "destination.delete", current.details())
	})
	return deleted, err
}

func (d Destination) details() audit.Details {
	details := audit.Details{"name": d.Name, "kind": string(d.Kind), "default": strconv.FormatBool(d.Default)}
	if !d.Tunnel.IsZero() {
		details["tunnel"] = d.Tunnel.Label()
	}
	return details
}

// Reseal brings an organisation's destinations under the first master key, and returns how many were not.
func (s *Store) Reseal(ctx context.Context, q *queries.Queries, org uuid.UUID) (count int, err error) {
	// Messages are queued for several destinations at once, under this lock.
	if err := q.LockInvestigations(ctx, org); err != nil {
		return 0, err
	}
	all, err := Read(ctx, q, org)
	if err != nil {
		return 0, err
	}
	for _, listed := range all {
		one, err := hold(ctx, q, listed.Ref)
		if err != nil {
			return 0, err
		}
		if s.keys.IsCurrent(one.sealed) {
			continue
		}
		if one.sealed, err = s.keys.Reseal(org, one.ID, one.sealed); err != nil {
			return 0, fmt.Errorf("the destination %q: %w", one.Name, err)
		}
		if _, err := write(ctx, q, one); err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}
