package droprule

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/conceal"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/drop"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/plan/stale"
	"example.com/spanglass/tenancy/principal"
)

const (
	// A collector tries every rule on every record.
	maxActive     = 100
	maxNameLength = 100
	// maxExpired rules stay listed, to explain a gap in older logs.
	maxExpired = 50
)

// ParseSpec reads a rule as a caller wrote it. expires is a duration, a time, or empty for never.
func ParseSpec[JSON ~[]byte](name string, filters []JSON, expires string) (spec Spec, err error) {
	spec.Name = strings.TrimSpace(name)
	if length := utf8.RuneCountInString(spec.Name); length == 0 || length > maxNameLength || strings.ContainsFunc(spec.Name, unicode.IsControl) {
		return spec, fault.Invalid("a rule's name must be one line of 1 to %d characters", maxNameLength)
	}
	if err := conceal.RefuseMark("name", spec.Name); err != nil {
		return spec, err
	}
	if spec.Filters, err = drop.ParseFilters(filters); err != nil {
		return spec, err
	}
	spec.ExpiresAt, err = timespec.ParseOptionalExpiry(expires, time.Now().Truncate(time.Second))
	spec.ExpiresAt = db.InUTC(spec.ExpiresAt)
	return spec, err
}

// Admit says why a rule cannot join those of an instance, or returns nil.
func (all Rules) Admit(spec Spec, now time.Time) error {
	if spec.Expired(now) {
		return fault.Invalid("the expiry, %s, has already passed", spec.ExpiresAt.Format(time.RFC3339))
	}
	active := 0
	for _, rule := range all {
		if rule.Expired(now) {
			continue
		}
		active++
		if strings.EqualFold(rule.written.Name, spec.Name) {
			return fault.New(fault.Conflict, "there is already a drop rule named %q", rule.Name).
				WithHint("Delete it first, or choose another name.")
		}
	}
	if active >= maxActive {
		return fault.New(fault.Conflict, "the instance has %d drop rules, which is the most", active).WithHint("Delete one first.")
	}
	return nil
}

// Add stores a rule within a transaction of db.ChangeOrg, in place of an expired one of its name. The caller has
// checked the right to do so, and audits it.
func (s *Store) Add(
	ctx context.Context, q *queries.Queries, who principal.Principal, instance datasource.Instance,
	spec Spec,
) (Rule, error) {
	rules, err := s.read(ctx, q, who.Org, &instance.ID)
	if err != nil {
		return Rule{}, err
	}
	now := time.Now()
	if err := rules.Admit(spec, now); err != nil {
		return Rule{}, err
	}
	expired := 0
	for i := len(rules) - 1; i >= 0; i-- {
		if !rules[i].Expired(now) {
			continue
		}
		expired++
		if expired > maxExpired || strings.EqualFold(rules[i].written.Name, spec.Name) {
			if err := Remove(ctx, q, who.Org, instance.ID, rules[i].ID); err != nil {
				return Rule{}, err
			}
		}
	}
	filters, err := json.Marshal(spec.Filters)
	if err != nil {
		return Rule{}, err
	}
	row, err := q.CreateDropRule(ctx, queries.CreateDropRuleParams{
		OrgID: who.Org, ID: db.NewID(), InstanceID: instance.ID, Name: spec.Name, Filters: filters,
		CreatedBy: who.Name, ExpiresAt: spec.ExpiresAt,
	})
	if db.IsDuplicate(err) { // Postgres and Go do not fold every letter alike
		err = fault.New(fault.Conflict, "there is already a drop rule of that name")
	}
	if err != nil {
		return Rule{}, err
	}
	pass, err := s.maskers.Begin(ctx, q, who.Org)
	if err != nil {
		return Rule{}, err
	}
	added, err := fromRow(row, instance.Name)
	if err != nil {
		return Rule{}, err
	}
	added.Spec = added.written.Masked(pass)
	type addition struct {
		Name string `json:"name"`
	}
	return added, stale.Overtake(ctx, q, who.Org, instance.ID, []string{"add_drop_rule"}, func(other addition) error {
		return Rules{added}.Admit(Spec{Name: other.Name}, now)
	})
}

// Remove deletes a rule within a transaction. The caller has checked the right to do so, and audits it.
func Remove(ctx context.Context, q *queries.Queries, org, instance, id uuid.UUID) error {
	deleted, err := q.DeleteDropRule(ctx, org, instance, id)
	if err != nil {
		return err
	}
	gone := fault.New(fault.Conflict, "the drop rule has been deleted or replaced meanwhile")
	if deleted == 0 {
		return gone
	}
	type deletion struct {
		ID uuid.UUID `json:"id"`
	}
	return stale.Overtake(ctx, q, org, instance, []string{"delete_drop_rule"}, func(other deletion) error {
		if other.ID == id {
			return gone
		}
		return nil
	})
}

// Create is an admin's way to add a rule to the named instance, with no plan. A rule that nobody has
// measured counts as risky.
func (s *Store) Create(
	ctx context.Context, who principal.Principal, instance string, spec Spec,
) (Rule, error) {
	return s.CreateMeasured(ctx, who, instance, spec, []string{"It has not been measured."})
}

// CreateMeasured is Create for a rule whose risks are known. It refuses what a person must approve.
func (s *Store) CreateMeasured(
	ctx context.Context, who principal.Principal, instance string, spec Spec, risks []string,
) (rule Rule, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return Rule{}, err
	}
	err = s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		instances, err := datasource.ReadInstances(ctx, q, who.Org)
		if err != nil {
			return err
		}
		found, err := instances.Find(instance)
		if err != nil {
			return err
		}
		if err := plan.AdmitUnplanned(ctx, q, who, principal.DropRulesWrite, risks); err != nil {
			return err
		}
		if rule, err = s.Add(ctx, q, who, found, spec); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "drop_rule.create", details(rule))
	})
	return rule, err
}

// Delete is an admin's way to remove a rule. It returns the rule as it was.
func (s *Store) Delete(ctx context.Context, who principal.Principal, id string) (Rule, error) {
	if err := who.Require(principal.Admin); err != nil {
		return Rule{}, err
	}
	rules, err := s.List(ctx, who.Org, nil)
	if err != nil {
		return Rule{}, err
	}
	rule, err := rules.WithID(id)
	if err != nil {
		return Rule{}, err
	}
	return rule, s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		if err := plan.AdmitUnplanned(ctx, q, who, principal.DropRulesWrite, nil); err != nil {
			return err
		}
		if err := Remove(ctx, q, who.Org, rule.InstanceID, rule.ID); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "drop_rule.delete", details(rule))
	})
}

func details(rule Rule) audit.Details {
	return audit.Details{"instance": rule.Instance, "name": rule.Name, "filters": rule.Filters.String()}
}
