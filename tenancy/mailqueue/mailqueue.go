// Package mailqueue puts mail on the job queue, in the transaction that gives rise to it.
//
// A letter holds only ids. Its text is written, and any link in it made, as it is sent, so no secret
// waits in the queue, and nothing goes out about what has ended meanwhile.
package mailqueue

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/token"
)

// Name is that of the job queue's lane for mail, which housekeeping cannot hold up.
const Name = "mail"

// attempts are spread over about four hours by the queue's growing pauses.
const attempts = 10

// Topic says what a letter is about.
type Topic string

// The topics.
const (
	Invitation   Topic = "invitation"
	Verification Topic = "verification"
	Reset        Topic = "reset"
	Plan         Topic = "plan"
	Tokens       Topic = "tokens"
)

// Letter is one mail to one address.
type Letter struct {
	Topic Topic     `json:"topic"`
	Org   uuid.UUID `json:"org"`
	// Person is who gets it, but for an invitation.
	Person uuid.UUID `json:"person"`
	// About is the invitation or the plan.
	About uuid.UUID `json:"about"`
}

// Kind names the job.
func (Letter) Kind() string { return "mail" }

// Queue takes letters. A nil one is that of a server without mail, and drops them.
type Queue struct {
	db   *db.DB
	jobs *river.Client[pgx.Tx]
}

// New returns a queue on the database.
func New(database *db.DB) (*Queue, error) {
	jobs, err := river.NewClient(database.JobDriver(), &river.Config{})
	return &Queue{db: database, jobs: jobs}, err
}

// Add queues a letter, unless the same one is about to be sent.
func (m *Queue) Add(ctx context.Context, q *queries.Queries, letter Letter) error {
	if m == nil {
		return nil
	}
	_, err := m.jobs.InsertTx(ctx, q.Tx(), letter, &river.InsertOpts{
		Queue: Name, MaxAttempts: attempts,
		// A double click would otherwise send two links at once, of which either might be the live one.
		UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: []rivertype.JobState{
			rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled,
		}},
	})
	return err
}

// Allowance bounds the letters of one sort, so that no tenant can flood a mailbox from the operator's address.
type Allowance struct {
	Name string
	Most int32
	Per  time.Duration
}

// Take counts a letter, and reports whether it is within the allowance.
func (a Allowance) Take(ctx context.Context, q *queries.Queries) (bool, error) {
	counted, err := q.CountAttempt(ctx, token.Hash("mail "+a.Name), time.Now().Add(a.Per))
	return err == nil && counted.Count <= a.Most, err
}
