package audit

import (
	"context"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/principal"
)

const csvColumns = "at,actor_kind,actor_name,action,instance,outcome,count,duration_ms,result_bytes,message,arguments," +
	"trace_id,actor_id,id,parent_id,handed_over,mixed,team"

// formula finds where a spreadsheet could see one begin. That is not only at the start of a cell: where the list
// separator is a semicolon or a tab, our quotes do not hold a cell together.
var formula = regexp.MustCompile(`(^|[;\t\r\n])((?:[" ]|\pZ|\p{Cf})*[-=+@＝＋－＠])`)

// Export writes every entry that matches as CSV, newest first. It holds one page in memory at a time, and no
// transaction while it writes. If the first page cannot be read, it writes nothing.
func (s *Store) Export(ctx context.Context, who principal.Principal, filter Filter, out io.Writer) error {
	params, err := filter.params(time.Now())
	if err != nil {
		return err
	}
	records, cursor := [][]string{strings.Split(csvColumns, ",")}, ""
	for {
		page, err := s.page(ctx, who, params, cursor, MaxPage)
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			records = append(records, entry.record())
		}
		if err := csv.NewWriter(out).WriteAll(records); err != nil || page.Next == "" {
			return err
		}
		if err := principal.Recheck(ctx); err != nil {
			return err
		}
		records, cursor = records[:0], page.Next
	}
}

func (e Entry) record() []string {
	return []string{
		e.At.Format("2006-01-02T15:04:05.000Z"), string(e.ActorKind), inert(e.ActorName), inert(e.Action), inert(e.Instance),
		e.Outcome, strconv.Itoa(e.Count), strconv.Itoa(e.DurationMS), strconv.Itoa(e.ResultBytes), inert(e.Message),
		inert(string(e.Arguments)), e.TraceID, idText(e.ActorID), idText(e.ID), idText(e.Parent), strconv.FormatBool(e.HandedOver),
		strconv.FormatBool(e.Mixed), e.Team,
	}
}

// inert puts an apostrophe, which marks text to a spreadsheet, before whatever could be read as a formula.
func inert(text string) string {
	if !strings.ContainsAny(text, "-=+@＝＋－＠") {
		return text
	}
	return formula.ReplaceAllString(text, "$1'$2")
}

func idText(id uuid.UUID) string {
	if id == uuid.Nil {
		return ""
	}
	return id.String()
}
