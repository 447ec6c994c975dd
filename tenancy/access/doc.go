// Package access is the only way to a backend or to stored telemetry.
//
// A Directory opens an Access for a principal, and In binds it to one of the instances that the
// principal may use:
//
//	caller, err := directory.Open(ctx, who)
//	caller, err = caller.In("prod")
//	labels, err := caller.Loki().Labels(ctx, ...)
//	rules, err := caller.DropRules().List(ctx)
//
// An Access hands out connectors, and views of the stores. Taking one never fails: it is each
// request that says why it is refused. Nothing is given by default. The zero Access has no caller,
// an Access that was only opened has no instance, and every method of a view checks the scope and
// the instance before it does anything else.
//
// A caller with a team gets only the team's part of each connector and store. A method of a view
// refuses teams unless it is written for them, which it says by calling permitTeams.
//
// Whatever is cached or signed for a caller is named by CacheKey or Fingerprint. A rule that lets
// two callers of one instance see different data therefore changes this package alone.
//
// An organisation's settings (datasources, tokens, people, limits, the audit log, the deciding of
// plans) are not here. Their stores take the principal and require the scope admin.
package access
