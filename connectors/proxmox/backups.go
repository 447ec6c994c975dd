package proxmox

import (
	"context"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memory"
)

const (
	// mostJobsRead bounds the logs that are read for one guest.
	mostJobsRead = 3
	// A job logs up to about 130 lines a guest, most of them its progress.
	mostLogLines = 50_000
	// someFailed is the status of a job that ran to its end.
	someFailed = "job errors"
)

// A task's id holds its node, numbers, type, guest and user. This admits nothing that could end its part of a path.
var taskID = regexp.MustCompile(`^UPID:[\w:.@!+-]+$`)

// failedBackup finds the guest's last failure in a job that ended after a time. A job of several
// guests is a task of none, and only its log says which of them failed.
func (v *View) failedBackup(ctx context.Context, guest resource, after time.Time) (failure task, found bool, err error) {
	if !v.isUp(ctx, guest.Node) {
		return task{}, false, nil // the history has said so
	}
	var jobs []task
	// A job that was killed has an unknown status.
	filter := url.Values{"typefilter": {"vzdump"}, "statusfilter": {"error,unknown"}, "limit": {strconv.Itoa(mostTasks)}}
	if err := v.getFromNode(ctx, guest.Node, "/tasks", filter, &jobs); err != nil {
		return task{}, false, err
	}
	read := 0
	for _, job := range newestFirst(jobs) {
		if job.GuestID.known || !job.End.time().After(after) {
			continue
		}
		if read++; read > mostJobsRead {
			v.warn("Only the last %d failed backup jobs of the guest's node were read, so an older failure may be missing.", mostJobsRead)
			break
		}
		said, isBackedUp, err := v.failureIn(ctx, guest, job)
		if err != nil || said != "" {
			job.Status = said
			return job, err == nil, err
		}
		// Such a job may end before its log names a guest.
		if job.Status != someFailed && !isBackedUp {
			v.warn("A backup job of the guest's node failed as a whole at %s, and may have been meant to cover it: %s",
				job.End.time().Format(time.RFC3339), v.text(ctx, job.Status))
		}
	}
	return task{}, false, nil
}

// failureIn returns what a job's log says of a guest's failure, or else whether it backed the guest up.
func (v *View) failureIn(ctx context.Context, guest resource, job task) (said string, isBackedUp bool, err error) {
	if !taskID.MatchString(job.ID) {
		return "", false, fault.New(fault.Upstream, "Proxmox lists a backup job under an id that no task can have, so it is not asked")
	}
	ctx, drop := memory.Droppable(ctx)
	defer drop()
	var lines []struct {
		Text string `json:"t"`
	}
	err = v.getFromNode(ctx, job.Node, "/tasks/"+job.ID+"/log", url.Values{"limit": {strconv.Itoa(mostLogLines)}}, &lines)
	backup := "Backup of VM " + strconv.Itoa(guest.ID.whole()) + " "
	for _, line := range lines {
		if strings.HasPrefix(line.Text, "ERROR: "+backup+"failed") {
			return strings.TrimPrefix(line.Text, "ERROR: "), false, nil
		}
		isBackedUp = isBackedUp || strings.HasPrefix(line.Text, "INFO: Finished "+backup)
	}
	return "", isBackedUp, err
}
