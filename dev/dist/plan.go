// Package dist makes the files of a release: archives, npm packages, a Homebrew formula and checksums.
package dist

import (
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	server = "spanglass"
	shim   = "spanglass-mcp"
	tunnel = "spanglass-tunnel"

	allPrograms  = server + " " + shim + " " + tunnel
	allPlatforms = "darwin/amd64 darwin/arm64 linux/amd64 linux/arm64 windows/amd64 windows/arm64"
)

var (
	semanticVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$`)
	bareCommit      = regexp.MustCompile(`^[0-9a-f]{7,40}(-dirty)?$`)
)

// Options are a release's settings, as they are typed.
type Options struct {
	// Source is the root of the checkout, and Out the folder that is written to.
	Source, Out string
	// Version is a semantic version, or what git describe prints.
	Version string
	// Programs and Platforms are split at spaces or commas. None means all.
	Programs, Platforms string
	// BaseURL is where the formula looks for the archives. By default that is Out.
	BaseURL string
}

// Target is one program on one platform, in Go's names.
type Target struct{ Program, OS, Arch string }

func (t Target) executable() string {
	if t.OS == "windows" {
		return t.Program + ".exe"
	}
	return t.Program
}

// Release is what is to be made.
type Release struct {
	Version string
	Targets []Target

	source, out, baseURL string
}

// Plan checks the options, before anything slow is done.
func Plan(options Options) (*Release, error) {
	version, err := parseVersion(options.Version)
	if err != nil {
		return nil, err
	}
	programs, err := choose("program", options.Programs, allPrograms)
	if err != nil {
		return nil, err
	}
	platforms, err := choose("platform", options.Platforms, allPlatforms)
	if err != nil {
		return nil, err
	}
	out, err := filepath.Abs(options.Out)
	if err != nil {
		return nil, err
	}
	base := &url.URL{Scheme: "file", Path: filepath.ToSlash(out)}
	if options.BaseURL != "" {
		if base, err = url.Parse(options.BaseURL); err != nil || !base.IsAbs() {
			return nil, fmt.Errorf("the base URL %q is not a URL such as https://example.com/releases", options.BaseURL)
		}
	}
	release := &Release{Version: version, source: options.Source, out: out, baseURL: strings.TrimRight(base.String(), "/")}
	for _, program := range programs {
		for _, platform := range platforms {
			// The server looks after Postgres and its data folder with Unix signals, accounts and locks.
			if system, arch, _ := strings.Cut(platform, "/"); program != server || system != "windows" {
				release.Targets = append(release.Targets, Target{program, system, arch})
			}
		}
	}
	if len(release.Targets) == 0 {
		return nil, fmt.Errorf("there is nothing to make: %s does not build for Windows", server)
	}
	return release, nil
}

// parseVersion returns a semantic version, as npm takes no other.
func parseVersion(text string) (string, error) {
	switch version := strings.TrimPrefix(text, "v"); {
	case semanticVersion.MatchString(version):
		return version, nil
	case bareCommit.MatchString(text):
		return "0.0.0-g" + text, nil
	default:
		return "", fmt.Errorf("the version %q is not like 1.2.3 or 1.2.3-rc.1; set VERSION", text)
	}
}

func choose(noun, given, all string) ([]string, error) {
	known, chosen := strings.Fields(all), strings.Fields(strings.ReplaceAll(given, ",", " "))
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no %s %q; choose from %s", noun, name, all)
		}
	}
	if len(chosen) == 0 {
		return known, nil
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}
