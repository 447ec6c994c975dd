package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/spanglass/connectors/kubernetes"
)

// Rollout is a revision, set against the one before.
type Rollout struct {
	kubernetes.Revision
	// Version and Previous are the tags of the first image that changed. They are empty if none did.
	Version, Previous string
	// Changed says what differs, in words.
	Changed string
}

// Rollouts takes a workload's revisions, oldest first, and returns them newest first.
func Rollouts(revisions []kubernetes.Revision) []Rollout {
	all := make([]Rollout, len(revisions))
	for i, revision := range revisions {
		all[i] = Rollout{Revision: revision}
		switch {
		case i > 0:
			all[i].compareWith(revisions[i-1])
		case len(revision.Containers) > 0:
			all[i].Version = tagOf(revision.Containers[0].Image)
		}
		if revision.Number == 1 {
			all[i].Changed = "its first revision"
		}
	}
	slices.Reverse(all)
	return all
}

func (r *Rollout) compareWith(before kubernetes.Revision) {
	var changes []string
	for _, now := range r.Containers {
		at := slices.IndexFunc(before.Containers, func(other kubernetes.Spec) bool { return other.Name == now.Name })
		if at < 0 {
			changes = append(changes, "the container "+now.Name+" is new")
			continue
		}
		was := before.Containers[at]
		from, to := tagOf(was.Image), tagOf(now.Image)
		if from == to {
			from, to = was.Image, now.Image
		}
		if from != to && r.Version == "" {
			r.Previous, r.Version = from, to
		}
		for _, field := range [][3]string{
			{"image", from, to},
			{"memory limit", was.Limits.Memory, now.Limits.Memory}, {"CPU limit", was.Limits.CPU, now.Limits.CPU},
			{"memory request", was.Requests.Memory, now.Requests.Memory}, {"CPU request", was.Requests.CPU, now.Requests.CPU},
		} {
			if field[1] != field[2] {
				changes = append(changes, fmt.Sprintf("%s's %s from %s to %s", now.Name, field[0], cmp.Or(field[1], "none"), cmp.Or(field[2], "none")))
			}
		}
	}
	for _, was := range before.Containers {
		if !slices.ContainsFunc(r.Containers, func(now kubernetes.Spec) bool { return now.Name == was.Name }) {
			changes = append(changes, "the container "+was.Name+" is gone")
		}
	}
	switch {
	case changes != nil:
		r.Changed = strings.Join(changes, ", ")
	case r.Restarted != before.Restarted:
		r.Changed = "a restart"
	default:
		r.Changed = "settings other than its images and resources"
	}
}

// tagOf is the start of the digest for an image without a tag.
func tagOf(image string) string {
	const shortDigest = len("sha256:") + 12
	name, digest, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	_, tag, _ := strings.Cut(name, ":")
	return cmp.Or(tag, digest[:min(len(digest), shortDigest)], "latest")
}
