package tempo

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
)

// A release is kept long enough to cost nothing, and one that is hidden only briefly, as that may be a passing fault.
const releaseLife, hiddenReleaseLife = 10 * time.Minute, time.Minute

// release is the three numbers of a version. It is nil if Tempo does not say, or is a build between releases.
type release []int

// from reports that the release is known, and is the given one or later.
func (r release) from(numbers ...int) bool { return r != nil && slices.Compare(r, numbers) >= 0 }

// before reports that the release is known, and is earlier than the given one.
func (r release) before(numbers ...int) bool { return r != nil && slices.Compare(r, numbers) < 0 }

var releasePattern = regexp.MustCompile(`^v?(\d+)\.(\d+)\.(\d+)`)

func (c *Client) release(ctx context.Context) release {
	found, _ := c.knownRelease.get(ctx, func() (release, time.Duration, error) {
		parts := releasePattern.FindStringSubmatch(c.version(ctx))
		if parts == nil {
			return nil, hiddenReleaseLife, ctx.Err()
		}
		numbers := make(release, 3)
		for i := range numbers {
			numbers[i], _ = strconv.Atoi(parts[i+1])
		}
		return numbers, releaseLife, nil
	})
	return found
}

// version is empty when Tempo does not say: gateways often hide this route.
func (c *Client) version(ctx context.Context) string {
	c = New(c.http.Past()) // The version tells nothing of any team's data.
	var info struct {
		Version string `json:"version"`
	}
	if err := c.getJSON(ctx, "/api/status/buildinfo", nil, &info); err != nil {
		return ""
	}
	return c.http.Scrub(info.Version)
}

// honoursMostRecent must go by the version, since releases from 2.4 to 2.7 accept the hint and ignore it, and
// the first two of 2.8 get it wrong.
func (c *Client) honoursMostRecent(ctx context.Context) bool { return c.release(ctx).from(2, 8, 2) }

// isFrom28 tries a field that came with 2.8 on a Tempo that hides its version.
func (c *Client) isFrom28(ctx context.Context, window timespec.Range) bool {
	if version := c.release(ctx); version != nil {
		return version.from(2, 8)
	}
	refuses, _ := c.refusesParents.get(ctx, func() (bool, time.Duration, error) {
		_, err := c.searchSeconds(ctx, traceql.NewQuery("{} | select("+traceql.ParentField+")"), window, 1, 1)
		if fault.Is(err, fault.InvalidArgument) {
			return true, releaseLife, nil
		}
		return false, releaseLife, err
	})
	return !refuses
}
