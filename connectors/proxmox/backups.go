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
	filter := url.Values{"typefilter": {"vzdump"}, "statusfilter": {"error"}, "limit": {strconv.Itoa(mostTasks)}}
	if err := v.getFromNode(ctx, guest.Node, "/tasks", filter, &jobs); err != nil {
		return task{}, false, err
	}
	read := 0
	for _, job := range newestFirst(jobs) {
		if job.GuestID.known || !job.End.time().After(after) {
			continue
		}
		if read++; read > mostJobsRead {
			break
		}
		if job.Status, err = v.failureIn(ctx, guest, job); err != nil || job.Status != "" {
			return job, err == nil, err
		}
	}
	return task{}, false, nil
}

// failureIn returns what a job's log says of a guest's failure, or nothing.
func (v *View) failureIn(ctx context.Context, guest resource, job task) (string, error) {
	if !taskID.MatchString(job.ID) {
		return "", fault.New(fault.Upstream, "Proxmox lists a backup job under an id that no task can have, so it is not asked")
	}
	ctx, drop := memory.Droppable(ctx)
	defer drop()
	var lines []struct {
		Text string `json:"t"`
	}
	err := v.getFromNode(ctx, guest.Node, "/tasks/"+job.ID+"/log", url.Values{"limit": {strconv.Itoa(mostLogLines)}}, &lines)
	start := "ERROR: Backup of VM " + strconv.Itoa(guest.ID.whole()) + " failed"
	for _, line := range lines {
		if strings.HasPrefix(line.Text, start) {
			return strings.TrimPrefix(line.Text, "ERROR: "), nil
		}
	}
	return "", err
}
