package logs

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/logdata"
)

func randomLines(random *rand.Rand, pieces []string) Lines {
	some := func(names ...string) (set logdata.Fields) {
		for _, name := range names[:random.IntN(len(names)+1)] {
			set = append(set, logdata.Field{Name: name, Value: strings.Repeat("v", 1+30*random.IntN(2))})
		}
		return set
	}
	drafts, numbers := make([]draft, 1+random.IntN(40)), streamNumbers{byKey: map[string]int{}}
	for i := range drafts {
		entry := logdata.Entry{Labels: some("app", "pod"), Metadata: some("host", "user")}
		entry.UnixNano = int64(1_800_000_000*time.Second + time.Duration(random.Int64N(1e9)).Round(time.Millisecond>>random.IntN(20)))
		for range random.IntN(6) {
			entry.Line += pieces[random.IntN(len(pieces))]
		}
		drafts[i] = newDraft(entry, entry.BodyIn(nil), 200)
		drafts[i].stream = numbers.of(entry.Labels)
	}
	return newLines(drafts)
}

// A bound above the size would cut a page that fits, and one far below would save nothing.
func TestTheLeastSizeOfLinesIsCloseBelowTheirSize(t *testing.T) {
	t.Parallel()
	usual := []string{"level=error ", `msg="no\thope" `, "trace_id=4bf92f3577b34da6a3ce929d0e0e4736 ", "\n\tat Main ", "<é> "}
	random := rand.New(rand.NewPCG(21, 5))
	for i := range 500 {
		pieces, isUsual := usual, i%2 == 0
		if !isUsual {
			pieces = append([]string{"\x1b[31m", "\xff", "\r"}, usual...)
		}
		lines := randomLines(random, pieces)
		encoded, err := json.Marshal(lines, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			t.Fatal(err)
		}
		if gap := len(encoded) - lines.LeastBytes(); gap < 0 || isUsual && gap > 40*(1+len(lines.StreamMetadata)) {
			t.Fatalf("the bound is %d for these %d bytes: %s", lines.LeastBytes(), len(encoded), encoded)
		}
	}
}
