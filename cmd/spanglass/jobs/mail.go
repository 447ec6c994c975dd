package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"example.com/spanglass/connectors/smtp"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/mailqueue"
)

const (
	// mailWorkers stays under the connections that mail services allow one account.
	mailWorkers = 3
	mailTimeout = time.Minute
)

// mailer writes each letter from what holds at that moment, and sends it.
type mailer struct {
	river.WorkerDefaults[mailqueue.Letter]
	config Config
}

func (*mailer) Timeout(*river.Job[mailqueue.Letter]) time.Duration { return mailTimeout }

func (m *mailer) Work(ctx context.Context, job *river.Job[mailqueue.Letter]) error {
	message, err := m.write(ctx, job.Args)
	if db.IsMissing(err) || fault.Is(err, fault.NotFound) || (err == nil && message.To == "") {
		return nil // what it was about has ended
	}
	if err == nil {
		err = m.config.Mail.Send(ctx, message)
	}
	if err == nil {
		return nil
	}
	refused := errors.Is(err, smtp.ErrRefused)
	m.config.Log.Warn("a mail was not sent", "topic", job.Args.Topic, "attempt", job.Attempt,
		"will_retry", !refused && job.Attempt < job.MaxAttempts, "error", err)
	if refused {
		return river.JobCancel(smtp.ErrRefused)
	}
	return errors.New("not sent; the cause is in the log") // the queue would keep the address that it names
}

// write returns a message to nobody if there is nothing to say any more.
func (m *mailer) write(ctx context.Context, letter mailqueue.Letter) (smtp.Message, error) {
	switch letter.Topic {
	case mailqueue.Invitation:
		return m.invitation(ctx, letter)
	case mailqueue.Verification:
		return m.verification(ctx, letter)
	case mailqueue.Reset:
		return m.reset(ctx, letter)
	case mailqueue.Plan:
		return m.plan(ctx, letter)
	case mailqueue.Tokens:
		return m.tokens(ctx, letter)
	}
	return smtp.Message{}, fmt.Errorf("this release cannot write a mail about %q", letter.Topic)
}
