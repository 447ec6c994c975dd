// Package jobs runs background work, and has Postgres hand each piece of it to one replica.
//
// Mail and housekeeping come from global queues, and housekeeping enters each organisation in turn. Work on
// watches and alerts comes straight from their schedules: it waits on tenants' servers, and a queue would serve it in
// order of arrival, whoever it was for.
package jobs

import (
	"context"
	"log/slog"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"example.com/spanglass/connectors/smtp"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/mailqueue"
)

const (
	workers      = 2
	pollEvery    = 2 * time.Second
	restartPause = 5 * time.Second
)

// Config is what the jobs work with.
type Config struct {
	Stores tenancy.Stores
	Log    *slog.Logger
	// AuditRetention is how long audit entries are kept.
	AuditRetention time.Duration
	// Mail is nil if the server sends none.
	Mail *smtp.Sender

	// The rest is for watches and alerts. Now is the clock that their windows count from.
	Tools       *tool.Runner
	Tenants     *access.Directory
	Network     datasource.Network
	PublicURL   *url.URL
	Now         func() time.Time
	WatchPeriod time.Duration
}

// Runner is one replica's part in the work.
type Runner struct {
	client *river.Client[pgx.Tx]
	config Config
}

// NewRunner returns a runner on a database that has been migrated.
func NewRunner(config Config) (*Runner, error) {
	kinds := river.NewWorkers()
	river.AddWorker(kinds, &retention{config: config})
	river.AddWorker(kinds, &removal{config: config})
	queues := map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}}
	if config.Mail != nil {
		river.AddWorker(kinds, &mailer{config: config})
		queues[mailqueue.Name] = river.QueueConfig{MaxWorkers: mailWorkers}
	}
	client, err := river.NewClient(config.Stores.DB.JobDriver(), &river.Config{
		Workers:      kinds,
		PeriodicJobs: []*river.PeriodicJob{retentionSchedule(), removalSchedule()},
		Queues:       queues,
		// Each minute leaves a row.
		CompletedJobRetentionPeriod: time.Hour,
		// Listening would take a second direct connection from each replica, and no job minds two seconds.
		PollOnly: true, FetchPollInterval: pollEvery,
		// During an upgrade, a job of a new kind waits for a replica that knows it.
		FetchOnlyKnownKinds: true,
		Logger:              slog.New(warningsOnly{config.Log.Handler()}),
	})
	return &Runner{client: client, config: config}, err
}

// Run works until ctx ends. Jobs that are running then are cancelled, and tried again later.
func (r *Runner) Run(ctx context.Context) {
	for {
		err := r.client.Start(ctx)
		if err == nil {
			newWatcher(r.config).run(ctx)
			<-r.client.Stopped()
			return
		}
		if ctx.Err() == nil {
			r.config.Log.Warn("cannot start the background jobs; trying again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(restartPause):
		}
	}
}

// warningsOnly keeps the queue's routine chatter out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
