package admin

import (
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"example.com/spanglass/internal/download"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/principal"
)

// AuditFilter is the part of a request that chooses audit entries.
type AuditFilter struct {
	Since    string `query:"since" example:"24h" doc:"A time, or a duration back from now"`
	Until    string `query:"until" doc:"The same; exclusive"`
	Type     string `query:"type" doc:"call or change"`
	Actor    string `query:"actor" doc:"The name or id of a token, app or member"`
	Team     string `query:"team" doc:"The team that was acted as"`
	Action   string `query:"action" doc:"A tool, a change such as token.create, or a noun such as token"`
	Instance string `query:"instance"`
	Outcome  string `query:"outcome" doc:"ok, error, refused, or one kind of error"`
	Search   string `query:"search" doc:"Text in the arguments or the message, or a trace id"`
}

type auditRequest struct {
	InOrg
	AuditFilter
	Paging
}

type exportRequest struct {
	InOrg
	AuditFilter
}

type usageRequest struct {
	InOrg
	Since string `query:"since" example:"7d" doc:"A time, or a duration back from now. By default a day before until"`
	Until string `query:"until" doc:"By default now"`
	Actor string `query:"actor" doc:"Only the calls of this token, app or member, by name or id"`
	Tool  string `query:"tool" doc:"Only the calls of this tool"`
}

func (s *service) addAudit() {
	answer(s, route{"GET /audit", "list-audit", "Search the audit log, newest first", 0}, s.listAudit)
	answer(s, route{"GET /usage", "get-usage", "Sum the tool calls by time, tool and caller", 0},
		func(ctx context.Context, who principal.Principal, in *usageRequest) (audit.Usage, error) {
			return s.Audit.Usage(ctx, who, audit.UsageFilter{Since: in.Since, Until: in.Until, Actor: in.Actor, Tool: in.Tool})
		})

	export := route{"GET /audit.csv", "export-audit", "Download every entry that matches, as CSV", 0}.operation()
	export.Responses = map[string]*huma.Response{
		"200": {Description: "OK", Content: map[string]*huma.MediaType{"text/csv": {Schema: &huma.Schema{Type: huma.TypeString}}}},
	}
	register(s, export, s.exportAudit)
}

func (s *service) listAudit(ctx context.Context, who principal.Principal, in *auditRequest) (list[audit.Entry], error) {
	page, err := s.Audit.Search(ctx, who, audit.Filter(in.AuditFilter), in.Cursor, in.Limit)
	found := list[audit.Entry]{Items: page.Entries}
	if page.Next != "" {
		found.Next = &page.Next
	}
	return found, err
}

func (s *service) exportAudit(ctx context.Context, who principal.Principal, in *exportRequest) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(exchange huma.Context) {
		r, w := humachi.Unwrap(exchange)
		err := download.Stream(w, in.Org+"-audit.csv", download.CSV, func(out io.Writer) error {
			return s.Audit.Export(ctx, who, audit.Filter(in.AuditFilter), out)
		})
		if err != nil {
			s.refuse(w, r, err)
		}
	}}, nil
}
