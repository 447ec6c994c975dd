package panels

import (
	"context"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

// MaxQueryBytes is the most that the data of one query may take.
const MaxQueryBytes = 40 << 10

// Source answers for one caller in one instance. Its functions are used from several goroutines.
type Source struct {
	Query func(ctx context.Context, asked Request) (Found, error)
	// Values lists those of a label or an attribute. isWhole is false if there are more.
	Values func(ctx context.Context, asked ValuesRequest) (values []string, isWhole bool, err error)
	// Changes lists change events. isCut is set if there are older ones.
	Changes func(ctx context.Context, asked ChangesRequest) (found Changes, isCut bool, err error)
}

func (s Source) query(ctx context.Context, asked Request) (found Found, err error) {
	err = inTime(ctx, func() (err error) {
		found, err = s.Query(ctx, asked)
		return err
	})
	return found, err
}

// ChangesRequest asks for change events. An empty Service or Name chooses all.
type ChangesRequest struct {
	Window        timespec.Range
	Service, Name string
}

// Request asks for the data of one query.
type Request struct {
	Language board.Language
	// Text has the dashboard's variables filled in.
	Text string
	// Shown is Text without its secrets, or empty if it has none.
	Shown  string
	Window timespec.Range
	// IsInstant asks for one value for the whole window.
	IsInstant bool
	// Step, if set, is the time from one value to the next.
	Step     time.Duration
	MaxBytes int
}

// Found is the answer to a Request.
type Found struct {
	Data Data
	// Query is the one that ran, if the source says.
	Query     string
	Truncated bool
	// Hints say why there is no data, if there is none.
	Warnings, Hints []string
}

// ValuesRequest asks for the values that a variable can take.
type ValuesRequest struct {
	Signal insight.Signal
	// Name is that of a label or an attribute.
	Name string
	// Match narrows the series or streams, unless it is empty.
	Match string
	// Shown is Match without its secrets, or empty if it has none.
	Shown  string
	Window timespec.Range
}

// inTime runs a request to the source, and blames the dashboard's deadline if that is what ended it.
func inTime(ctx context.Context, ask func() error) error {
	err := ctx.Err()
	if err == nil {
		err = ask()
	}
	if err != nil && ctx.Err() != nil {
		return fault.New(fault.Timeout, "the dashboard ran out of time before this query finished").
			WithHint("Shorten the window, or narrow the slowest queries.")
	}
	return err
}
